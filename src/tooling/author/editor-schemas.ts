import mapValues from "lodash/mapValues";
import type { JsonObject } from "../../util/json";
import { closed, OBJECT, STRING, STRINGS } from "../../util/validate";
import { EVENT_TYPES, EVENTS } from "../../core/policy/events";
import type { Parameter } from "../../core/policy/events/definition";
import { packSchema, ruleFileSchema, TOGGLES_SCHEMA } from "../../core/policy/file-schemas";
import type { Policy } from "../../core/policy/model";
import { DECORATORS, OPERATORS } from "../../core/policy/operators";
import { STEP_SCHEMA } from "../../core/step/schema";
import { testFileSchema } from "./test-files";

const DIALECT = { $schema: "http://json-schema.org/draft-07/schema#" };
const ref = (name: string): JsonObject => ({ $ref: `#/definitions/${name}` });

/** Offers the known names, and allows others, since an author may declare more. */
function completing(items: Iterable<{ readonly name: string; readonly description: string }>): JsonObject {
  const known = new Map([...items].map(({ name, description }) => [name, description]));
  return {
    type: "string",
    anyOf: [...[...known].map(([name, description]) => ({ const: name, ...(description && { description }) })), STRING],
  };
}

function parameterSchema({ type, description, enum: allowed, literal, sets }: Parameter): JsonObject {
  const orFact = (schema: JsonObject): JsonObject => ({ anyOf: [schema, ref("factValue")] });
  if (type === "any" || type === "json") return { description };
  if (sets) return { description, allOf: [ref("fact")] };
  if (type === "number[]") return { description, type: "array", items: orFact({ type: "number" }) };
  const item = allowed ? { enum: allowed } : STRING;
  const schema = type === "string[]" ? { ...STRINGS, items: item } : type === "string" ? item : { type };
  return { description, ...(literal ? schema : orFact(schema)) };
}

function eventSchema(): JsonObject {
  const kinds = Object.entries(EVENTS);
  const type = { enum: EVENT_TYPES, enumDescriptions: kinds.map(([, { description }]) => description) };
  const allOf = kinds.map(([name, { params }]) => {
    const required = Object.keys(params).filter((key) => params[key]!.required);
    return {
      if: { properties: { type: { const: name } }, required: ["type"] },
      then: { properties: { params: closed(mapValues(params, parameterSchema), required) } },
    };
  });
  return { ...closed({ type, params: OBJECT }, ["type"]), allOf };
}

function definitionsFor(policies: readonly Policy[]): JsonObject {
  const operators = Object.keys(OPERATORS);
  const conditions = { type: "array", items: ref("condition") };
  const condition = closed({
    all: conditions,
    any: { ...conditions, minItems: 1 },
    not: ref("condition"),
    condition: completing(
      policies.flatMap((policy) => [...policy.conditions].map(([name, { description }]) => ({ name, description }))),
    ),
    fact: ref("fact"),
    operator: {
      anyOf: [
        { enum: operators, enumDescriptions: Object.values(OPERATORS) },
        { type: "string", pattern: `^((${Object.keys(DECORATORS).join("|")}):)+(${operators.join("|")})$` },
      ],
    },
    value: { description: 'A literal, or { "fact": NAME }.' },
    name: STRING,
    description: STRING,
    replaces: { type: "boolean", description: "A named condition is meant to replace the stock one of its name." },
  });
  return {
    condition: { ...condition, dependencies: { fact: ["operator", "value"] } },
    event: eventSchema(),
    fact: completing(policies.flatMap((policy) => [...policy.facts.values()])),
    factValue: closed({ fact: ref("fact") }, ["fact"]),
    phase: completing(policies.flatMap((policy) => policy.phases)),
  };
}

/** The JSON Schemas that editors use, by file name. Each stands alone, so it works offline. */
export function editorSchemas(policies: readonly Policy[]): Record<string, JsonObject> {
  const definitions = definitionsFor(policies);
  const parts = { condition: ref("condition"), event: ref("event"), phase: ref("phase") };
  const stepKeys = { properties: STEP_SCHEMA.properties, additionalProperties: false };
  const schemas = {
    "pack.schema.json": { ...packSchema(parts), definitions },
    "rules.schema.json": { ...ruleFileSchema(parts), definitions },
    "tests.schema.json": {
      ...testFileSchema({ allOf: [ref("step")] }, TOGGLES_SCHEMA),
      definitions: { step: stepKeys },
    },
    "toggles.schema.json": TOGGLES_SCHEMA,
    "step.schema.json": STEP_SCHEMA,
  };
  return mapValues(schemas, (schema) => ({ ...DIALECT, allowComments: true, allowTrailingCommas: true, ...schema }));
}
