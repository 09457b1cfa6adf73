import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { FastifyInstance, FastifyRequest } from "fastify";
import get from "lodash/get";
import { describeProblem, SpecplanError } from "../common/errors";
import type { JsonObject } from "../common/json";
import { quote } from "../common/text";
import { validator } from "../common/validate";
import type { Planner } from "../plan/planner";
import { fileAndLine } from "../policy/report";
import { isSwitchedOn } from "../policy/toggles";
import type { Step } from "../step/types";
import type { NamedCatalogs } from "./catalogs";
import { PROBES } from "./listen";
import { OPENAPI } from "./openapi";
import { fieldsOf, PlanWriter } from "./plan-fields";
import { firstDiagnostics, HttpError } from "./problems";
import { QUESTIONS, type Planned } from "./questions";
import type { Telemetry } from "./telemetry";

export interface Service {
  readonly planner: Planner;
  readonly catalogs: NamedCatalogs;
  readonly telemetry: Telemetry;
}

const PAGE_FILES = {
  "/": ["index.html", "text/html"],
  "/inspector.css": ["inspector.css", "text/css"],
  ...Object.fromEntries(
    ["main", "api", "dom", "examples", "tools", "details"].map((name) => [
      `/${name}.js`,
      [`${name}.js`, "text/javascript"],
    ]),
  ),
} as Record<string, [file: string, type: string]>;

/** Probes and the inspector's own files hold nothing of the policy, so they need no token. */
export const PUBLIC_ROUTES = new Set([...PROBES, ...Object.keys(PAGE_FILES)]);

async function planFor(
  { planner, catalogs, telemetry }: Service,
  request: FastifyRequest,
  given: unknown,
  inBody?: unknown,
): Promise<Planned> {
  const { release } = planner;
  const { revision } = release;
  const route = request.routeOptions.url!;
  const expected = [
    inBody,
    (request.query as JsonObject).revision,
    request.headers["if-match"]?.replace(/^"(.*)"$/, "$1"),
  ];
  const other = expected.find((wanted) => wanted !== undefined && wanted !== revision);
  if (other !== undefined)
    throw new HttpError(409, "revision_mismatch", `The revision in force is ${revision}, not ${quote(other)}.`, {
      revision,
    });

  const start = performance.now();
  try {
    const step = catalogs.fillIn(given, planner);
    const plan = await planner.plan(step as Step);
    telemetry.planned(route, plan, performance.now() - start);
    return { planner, plan, release, step, telemetry };
  } catch (error) {
    telemetry.planFailed(route, revision, error);
    throw error;
  }
}

export function addPlanningRoutes(app: FastifyInstance, service: Service): void {
  const writer = new PlanWriter();
  app.post<{ Querystring: { fields?: string | string[] } }>("/v1/plan", async (request, reply) => {
    const fields = fieldsOf(request.query.fields);
    const { plan } = await planFor(service, request, request.body);
    return reply.type("application/json; charset=utf-8").send(writer.write(plan, fields));
  });
  for (const [path, question] of Object.entries(QUESTIONS)) {
    const validate = validator(question.body);
    app.post(path, async (request) => {
      const [problem] = validate(request.body);
      if (problem) throw new SpecplanError("invalid_call", `Invalid body: ${describeProblem(problem)}`);
      const body = request.body as JsonObject;
      const planned = await planFor(service, request, body.step, body.revision);
      return { revision: planned.plan.revision, ...(await question.answer(planned, body)) };
    });
  }
}

export function addStatusRoutes(app: FastifyInstance, { planner, catalogs }: Service): void {
  app.get("/v1/policy", () => {
    const sizes = Object.fromEntries([...catalogs.current].map(([name, { tools }]) => [name, { tools: tools.length }]));
    const status = planner.status();
    const lastError = status.lastError && { ...status.lastError, ...firstDiagnostics(status.lastError.diagnostics) };
    return { ...status, lastError, catalogs: sizes, catalogsError: catalogs.lastError };
  });
  app.get("/v1/rules", () => {
    const { revision, policy, toggles } = planner.release;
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
          source: get(place.document.value, place.path) as unknown,
        };
      });
    return { revision, rules };
  });
  app.get("/openapi.json", () => OPENAPI);
}

export function addInspector(app: FastifyInstance): void {
  const policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
  for (const [path, [file, type]] of Object.entries(PAGE_FILES)) {
    const content = readFileSync(join(__dirname, "inspector", file));
    app.get(path, (_, reply) =>
      reply.type(`${type}; charset=utf-8`).header("content-security-policy", policy).send(content),
    );
  }
}
