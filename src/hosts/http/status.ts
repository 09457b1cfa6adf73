// The routes that show an operator the policy in force and the shadow policy's report.
import type { FastifyInstance } from "fastify";
import { hasExpired } from "../../core/policy/toggles/scopes";
import type { ReloadError } from "../../runtime/planner/load/policy-store";
import type { Planner } from "../../runtime/planner/planner";
import { firstDiagnostics } from "./problems";

export const STATUS_ROUTES = ["/v1/policy", "/v1/shadow"];

const withFirstDiagnostics = (error: ReloadError | null): object | null =>
  error && { ...error, ...firstDiagnostics(error.diagnostics) };

/** @param extraFields Returns the host's own fields for the response of `/v1/policy`. */
export function addStatusRoutes(app: FastifyInstance, planner: Planner, extraFields: () => object): void {
  app.get("/v1/policy", () => {
    const [status, now] = [planner.status(), planner.now()];
    return {
      ...status,
      lastError: withFirstDiagnostics(status.lastError),
      runOut: (status.toggles.scoped ?? []).flatMap((entry) => (hasExpired(entry, now) ? entry.name : [])),
      hasShadow: planner.shadowError !== undefined,
      ...extraFields(),
    };
  });
  app.get("/v1/shadow", async () => {
    const report = await planner.shadowReport();
    return { ...report, lastError: withFirstDiagnostics(report.lastError) };
  });
}
