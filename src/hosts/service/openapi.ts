import mapValues from "lodash/mapValues";
import type { JsonObject } from "../../util/json";
import { BOOLEAN, OBJECT, STRING, STRINGS } from "../../util/validate";
import { VERSION } from "../../util/version";
import { TOOL_KINDS } from "../../core/policy/terms";
import { STEP_SCHEMA } from "../../core/step/schema";
import { APIS, EXPOSURES, SOURCES } from "../../core/step/types";
import { QUESTIONS } from "./questions";

const ref = (name: string): JsonObject => ({ $ref: `#/components/schemas/${name}` });
const object = (properties: JsonObject): JsonObject => ({ type: "object", properties });
const listOf = (items: JsonObject): JsonObject => ({ type: "array", items });
const NULLABLE = { type: ["string", "null"] };
const INTEGER = { type: "integer" };
const shadowChange = (...kinds: string[]): JsonObject =>
  object({ tool: STRING, change: { enum: kinds }, rule: STRING, count: INTEGER });

const SCHEMAS = {
  Step: {
    ...STEP_SCHEMA,
    description: "A step context. A server in mcp may be the name of a catalog that the server was started with.",
  },
  Entry: object({
    ...Object.fromEntries(
      ["id", "key", "namespace", "name", "rawName", "wireName", "server", "description"].map((key) => [key, STRING]),
    ),
    ...Object.fromEntries(["registered", "denied", "listed", "searchable", "loaded"].map((key) => [key, BOOLEAN])),
    wireNamespace: NULLABLE,
    source: { enum: SOURCES },
    kind: { enum: TOOL_KINDS },
    exposure: { enum: [...EXPOSURES, null] },
    nestedAs: NULLABLE,
    reason: ref("Reason"),
  }),
  Reason: object({ rule: STRING, text: STRING }),
  Warning: object({ rule: NULLABLE, tool: NULLABLE, message: STRING }),
  Plan: object({
    revision: STRING,
    scoped: { ...STRINGS, description: "The names of the scoped toggles that applied." },
    api: { enum: APIS },
    request: { ...OBJECT, description: "The keys to merge into the provider's request." },
    entries: listOf(ref("Entry")),
    nested: listOf(object({ name: STRING, key: STRING, description: STRING, declaration: STRING })),
    loadedTools: STRINGS,
    servers: listOf(object({ name: STRING, status: STRING, error: NULLABLE })),
    denyMatches: listOf(object({ glob: STRING, tools: STRINGS })),
    warnings: listOf(ref("Warning")),
    cost: OBJECT,
  }),
  Policy: object({
    revision: STRING,
    rulesRevision: STRING,
    togglesRevision: STRING,
    layers: listOf(OBJECT),
    toggles: OBJECT,
    lastError: { type: ["object", "null"] },
    warnings: listOf(OBJECT),
    runOut: { ...STRINGS, description: "The names of the scoped toggles that have run out." },
    hasShadow: BOOLEAN,
    catalogs: OBJECT,
    catalogsRevision: STRING,
    catalogsError: NULLABLE,
  }),
  ShadowReport: object({
    revision: STRING,
    shadowRevision: NULLABLE,
    ...Object.fromEntries(["plans", "differing", "errors", "skipped"].map((key) => [key, INTEGER])),
    changes: listOf(shadowChange("widened", "narrowed")),
    otherChanges: listOf(shadowChange("moved", "reworded")),
    failures: listOf(object({ code: STRING, rule: NULLABLE, count: INTEGER })),
    isTruncated: BOOLEAN,
    lastError: { type: ["object", "null"] },
  }),
  Problem: object({ type: STRING, title: STRING, status: INTEGER, code: STRING, detail: STRING, requestId: STRING }),
};

const problem = (description: string): JsonObject => ({
  description,
  content: { "application/problem+json": { schema: ref("Problem") } },
});

function get(summary: string, schema: JsonObject, type = "application/json", more: JsonObject = {}): JsonObject {
  return {
    get: {
      summary,
      ...more,
      responses: { 200: { description: "OK", content: { [type]: { schema } } }, default: problem("An error.") },
    },
  };
}

function post(summary: string, body: JsonObject, answer: JsonObject, ...parameters: JsonObject[]): JsonObject {
  const expects = "The revision that the caller expects.";
  return {
    post: {
      summary,
      parameters: [
        { name: "revision", in: "query", description: expects, schema: STRING },
        { name: "If-Match", in: "header", description: `${expects} It may be a list, or *.`, schema: STRING },
        { name: "X-Request-Id", in: "header", description: "It comes back, and goes in the log.", schema: STRING },
        ...parameters,
      ],
      requestBody: { required: true, content: { "application/json": { schema: body } } },
      responses: {
        200: { description: "OK", content: { "application/json": { schema: answer } } },
        409: problem("Another revision is in force."),
        default: problem("An error, with the library's code."),
      },
    },
  };
}

export const OPENAPI = {
  openapi: "3.1.0",
  info: { title: "specplan", version: VERSION },
  security: [{}, { bearer: [] }],
  paths: {
    "/v1/plan": post("Plans one step.", ref("Step"), ref("Plan"), {
      name: "fields",
      in: "query",
      description: "The keys to answer with, beside revision, with commas between.",
      schema: STRING,
    }),
    ...mapValues(QUESTIONS, ({ summary, body, answers }) =>
      post(
        summary,
        { ...body, properties: { ...(body.properties as JsonObject), step: ref("Step") } },
        object({ revision: STRING, ...answers }),
      ),
    ),
    "/v1/policy": get("The revision, layers and toggles in force, and the last reload error.", ref("Policy")),
    "/v1/shadow": get("How the shadow's plans differ from the real ones.", ref("ShadowReport")),
    "/v1/rules": get("Each rule in force, with its source.", object({ revision: STRING, rules: listOf(OBJECT) })),
    "/healthz": get("The process is alive.", OBJECT, undefined, { security: [] }),
    "/readyz": get(
      "It can plan. A bad edit does not change that, since the last good policy stays in force.",
      OBJECT,
      undefined,
      { security: [] },
    ),
    "/metrics": get("Prometheus metrics.", STRING, "text/plain"),
    "/openapi.json": get("This document.", OBJECT),
  },
  components: { schemas: SCHEMAS, securitySchemes: { bearer: { type: "http", scheme: "bearer" } } },
};
