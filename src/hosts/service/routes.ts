import { readdirSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { describeProblem, SpecplanError } from "../../util/errors";
import type { JsonObject } from "../../util/json";
import { quote } from "../../util/text";
import { validator } from "../../util/validate";
import type { Plan } from "../../runtime/planner/plan";
import type { Planner } from "../../runtime/planner/planner";
import { fileAndLine, sourceAt } from "../../core/policy/report";
import { isSwitchedOn } from "../../core/policy/toggles";
import type { Step } from "../../core/step/types";
import type { NamedCatalogs } from "./catalogs";
import { inspect, INSPECTION, type Inspection } from "./inspect";
import { PROBES } from "../http/listen";
import { OPENAPI } from "./openapi";
import { fieldsOf, PlanWriter } from "./plan-fields";
import { HttpError } from "../http/problems";
import { QUESTIONS, type Asked } from "./questions";
import { addStatusRoutes } from "../http/status";
import type { Telemetry } from "../http/telemetry";

export interface Service {
  readonly planner: Planner;
  readonly catalogs: NamedCatalogs;
  readonly telemetry: Telemetry;
}

const PAGE = join(__dirname, "../inspector");
const TYPES: Readonly<Record<string, string>> = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript" };
const PAGE_FILES = new Map(
  readdirSync(PAGE).flatMap((file) => (extname(file) in TYPES ? [[`/${file.replace("index.html", "")}`, file]] : [])),
);

/** Probes and the inspector's own files hold nothing of the policy, so they need no token. */
export const PUBLIC_ROUTES = new Set([...PROBES, ...PAGE_FILES.keys()]);

function checkRevision({ query, headers }: FastifyRequest, inBody: unknown, revision: string): void {
  const tags = headers["if-match"]?.split(",").map((tag) => tag.trim().replace(/^"(.*)"$/, "$1"));
  const ofHeader = headers["if-match"]?.trim() === "*" || tags?.includes(revision) ? undefined : tags?.join(", ");
  const other = [inBody, (query as JsonObject).revision, ofHeader].find(
    (each) => each !== undefined && each !== revision,
  );
  if (other !== undefined)
    throw new HttpError(409, "revision_mismatch", `The revision in force is ${revision}, not ${quote(other)}.`, {
      revision,
    });
}

/** It starts the plan at once, under the revision that it has checked. */
function ask(service: Service, request: FastifyRequest, body: JsonObject, isReal = true): Asked {
  const { planner, catalogs, telemetry } = service;
  const [{ release }, now, start] = [planner, planner.now(), performance.now()];
  const origin = { requestId: request.id, route: request.routeOptions.url };
  const failed = (error: unknown): never => {
    telemetry.planFailed(origin, release.revision, error);
    throw error;
  };
  const planned = (plan: Plan): Plan => {
    telemetry.planned(origin, plan, performance.now() - start);
    return plan;
  };
  checkRevision(request, body.revision, release.revision);
  try {
    const step = catalogs.fillIn(body.step, planner);
    const plan = isReal ? planner.plan(step as Step) : planner.preview(release, step, now);
    const record: Asked["record"] = (call, verdict) => telemetry.decided(origin, release.revision, call, verdict);
    return { planner, release, step, now, plan: plan.then(planned, failed), record };
  } catch (error) {
    return failed(error);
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

export function addPlanningRoutes(app: FastifyInstance, service: Service): void {
  const writer = new PlanWriter();
  app.post<{ Querystring: { fields?: string | string[] } }>("/v1/plan", async (request, reply) => {
    const fields = fieldsOf(request.query.fields);
    const plan = await ask(service, request, { step: request.body }).plan;
    return reply.type("application/json; charset=utf-8").send(writer.write(plan, fields));
  });
  for (const [path, question] of Object.entries(QUESTIONS)) {
    const bodyOf = bodyReader(question.body);
    app.post(path, async (request) => {
      const body = bodyOf(request);
      const asked = ask(service, request, body, !question.isInquiry);
      return { revision: asked.release.revision, ...(await question.answer(asked, body)) };
    });
  }
}

export function addPolicyRoutes(app: FastifyInstance, { planner, catalogs }: Service): void {
  addStatusRoutes(app, planner, () => ({
    catalogs: Object.fromEntries(
      [...catalogs.current].map(([name, { catalog }]) => [name, { tools: catalog.tools.length }]),
    ),
    catalogsRevision: catalogs.revision,
    catalogsError: catalogs.lastError,
  }));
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
          source: sourceAt(place),
        };
      });
    return { revision, rules };
  });
  app.get("/openapi.json", () => OPENAPI);
}

export function addInspector(app: FastifyInstance, { planner, catalogs }: Service): void {
  const bodyOf = bodyReader(INSPECTION);
  app.post("/inspect", (request) => inspect(bodyOf(request) as unknown as Inspection, planner, catalogs));
  const policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
  for (const [path, file] of PAGE_FILES) {
    const [content, type] = [readFileSync(join(PAGE, file)), TYPES[extname(file)]];
    app.get(path, (_, reply) =>
      reply.type(`${type}; charset=utf-8`).header("content-security-policy", policy).send(content),
    );
  }
}
