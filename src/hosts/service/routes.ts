import { readdirSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { fileAndLine, sourceAt } from "../../core/policy/report";
import { isSwitchedOn } from "../../core/policy/toggles";
import type { Step } from "../../core/step/types";
import type { Plan } from "../../runtime/planner/plan";
import type { Planner } from "../../runtime/planner/planner";
import { describeProblem, SpecplanError } from "../../util/errors";
import type { JsonObject } from "../../util/json";
import { quote } from "../../util/text";
import { validator } from "../../util/validate";
import { PROBE_ROUTES } from "../http/listen";
import { HttpError } from "../http/problems";
import { addStatusRoutes } from "../http/status";
import type { Telemetry } from "../http/telemetry";
import type { NamedCatalogs } from "./catalogs";
import { inspect, INSPECT_REQUEST_SCHEMA, type InspectRequest } from "./inspect";
import { OPENAPI } from "./openapi";
import { fieldsOf, PlanWriter } from "./plan-fields";
import { PLAN_ROUTES, type PlannedRequest } from "./plan-routes";

export interface ServiceContext {
  readonly planner: Planner;
  readonly catalogs: NamedCatalogs;
  readonly telemetry: Telemetry;
}

const INSPECTOR_FOLDER = join(__dirname, "../inspector");
const CONTENT_TYPES: Readonly<Record<string, string>> = {
  ".html": "text/html",
  ".css": "text/css",
  ".js": "text/javascript",
};
const INSPECTOR_FILES = new Map(
  readdirSync(INSPECTOR_FOLDER).flatMap((file) =>
    extname(file) in CONTENT_TYPES ? [[`/${file.replace("index.html", "")}`, file]] : [],
  ),
);

/** The health probes and the inspector's static files reveal nothing of the policy, so they need no token. */
export const PUBLIC_ROUTES = new Set([...PROBE_ROUTES, ...INSPECTOR_FILES.keys()]);

/** Throws a 409 if the body, the query or If-Match names a revision other than the one in force. */
function checkRevision({ query, headers }: FastifyRequest, inBody: unknown, revision: string): void {
  const tags = headers["if-match"]?.split(",").map((tag) => tag.trim().replace(/^"(.*)"$/, "$1"));
  const inHeader = headers["if-match"]?.trim() === "*" || tags?.includes(revision) ? undefined : tags?.join(", ");
  const mismatch = [inBody, (query as JsonObject).revision, inHeader].find(
    (each) => each !== undefined && each !== revision,
  );
  if (mismatch !== undefined)
    throw new HttpError(409, "revision_mismatch", `The revision in force is ${revision}, not ${quote(mismatch)}.`, {
      revision,
    });
}

/** Checks the revision and starts planning in the same tick, so that no reload can come between the two. */
function startPlan(
  service: ServiceContext,
  request: FastifyRequest,
  body: JsonObject,
  isRealTraffic = true,
): PlannedRequest {
  const { planner, catalogs, telemetry } = service;
  const [snapshot, now, start] = [planner.snapshot, planner.now(), performance.now()];
  const logFields = { requestId: request.id, route: request.routeOptions.url };
  const onFailure = (error: unknown): never => {
    telemetry.recordPlanFailure(logFields, snapshot.revision, error);
    throw error;
  };
  const onPlan = (plan: Plan): Plan => {
    telemetry.recordPlan(logFields, plan, performance.now() - start);
    return plan;
  };
  checkRevision(request, body.revision, snapshot.revision);
  try {
    const step = catalogs.resolveIn(body.step, planner);
    const plan = isRealTraffic ? planner.plan(step as Step) : planner.preview(snapshot, step, now);
    const recordCall: PlannedRequest["recordCall"] = (call, verdict) =>
      telemetry.recordCall(logFields, snapshot.revision, call, verdict);
    return { planner, snapshot, step, now, plan: plan.then(onPlan, onFailure), recordCall };
  } catch (error) {
    return onFailure(error);
  }
}

function bodyReader(schema: JsonObject): (request: FastifyRequest) => JsonObject {
  const validate = validator(schema);
  return ({ body }) => {
    const [problem] = validate(body);
    if (problem) throw new SpecplanError("invalid_call", `Invalid body: ${describeProblem(problem)}`);
    return body as JsonObject;
  };
}

export function addPlanningRoutes(app: FastifyInstance, service: ServiceContext): void {
  const writer = new PlanWriter();
  app.post<{ Querystring: { fields?: string | string[] } }>("/v1/plan", async (request, reply) => {
    const fields = fieldsOf(request.query.fields);
    const plan = await startPlan(service, request, { step: request.body }).plan;
    return reply.type("application/json; charset=utf-8").send(writer.write(plan, fields));
  });
  for (const [path, route] of Object.entries(PLAN_ROUTES)) {
    const bodyOf = bodyReader(route.bodySchema);
    app.post(path, async (request) => {
      const body = bodyOf(request);
      const planned = startPlan(service, request, body, !route.isDiagnostic);
      return { revision: planned.snapshot.revision, ...(await route.handle(planned, body)) };
    });
  }
}

export function addPolicyRoutes(app: FastifyInstance, { planner, catalogs }: ServiceContext): void {
  addStatusRoutes(app, planner, () => ({
    catalogs: Object.fromEntries(
      [...catalogs.current].map(([name, { catalog }]) => [name, { tools: catalog.tools.length }]),
    ),
    catalogsRevision: catalogs.revision,
    catalogsError: catalogs.lastError,
  }));
  app.get("/v1/rules", () => {
    const { revision, policy, toggles } = planner.snapshot;
    const rules = policy.phases
      .flatMap((phase) => phase.rules)
      .map((rule) => {
        const { name, phase, locked, place } = rule;
        return {
          name,
          phase,
          locked,
          enabled: isSwitchedOn(rule, toggles),
          place: fileAndLine(place),
          source: sourceAt(place),
        };
      });
    return { revision, rules };
  });
  app.get("/openapi.json", () => OPENAPI);
}

export function addInspector(app: FastifyInstance, { planner, catalogs }: ServiceContext): void {
  const bodyOf = bodyReader(INSPECT_REQUEST_SCHEMA);
  app.post("/inspect", (request) => inspect(bodyOf(request) as unknown as InspectRequest, planner, catalogs));
  const policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
  for (const [path, file] of INSPECTOR_FILES) {
    const [content, type] = [readFileSync(join(INSPECTOR_FOLDER, file)), CONTENT_TYPES[extname(file)]];
    app.get(path, (_, reply) =>
      reply.type(`${type}; charset=utf-8`).header("content-security-policy", policy).send(content),
    );
  }
}
