// The JSON Schemas that give editors completions and checks for packs, rule files, tests, toggles and steps.
import mapValues from "lodash/mapValues";
import { EVENT_TYPES, EVENTS } from "../../core/policy/events";
import type { EventParameter } from "../../core/policy/events/definition";
import { packSchema, ruleFileSchema, TOGGLES_SCHEMA } from "../../core/policy/file-schemas";
import { isInternal } from "../../core/policy/internal-names";
import type { Fact, Policy } from "../../core/policy/model";
import { DECORATORS, OPERATORS } from "../../core/policy/operators";
import { STEP_SCHEMA } from "../../core/step/schema";
import type { JsonObject } from "../../util/json";
import { closed, OBJECT, STRING, STRINGS } from "../../util/validate";
import { testFileSchema } from "./test-files";

const DIALECT = { $schema: "http://json-schema.org/draft-07/schema#" };
const ref = (name: string): JsonObject => ({ $ref: `#/definitions/${name}` });

/** A string schema that suggests the public names. Any other name is valid too, since an author may declare more. */
function nameWithCompletions(items: readonly Pick<Fact, "name" | "description" | "place">[]): JsonObject {
  const known = new Map(items.filter((item) => !isInternal(item)).map(({ name, description }) => [name, description]));
  return {
    type: "string",
    anyOf: [...[...known].map(([name, description]) => ({ const: name, ...(description && { description }) })), STRING],
  };
}

function parameterSchema({ type, description, enum: allowed, literal, oneOrMore, sets }: EventParameter): JsonObject {
  const orFact = (schema: JsonObject): JsonObject => ({ anyOf: [schema, ref("factValue")] });
  if (type === "any" || type === "json") return { description };
  if (sets) return { description, allOf: [ref("fact")] };
  if (type === "number[]") return { description, type: "array", items: orFact({ type: "number" }) };
  const item = allowed ? { enum: allowed } : STRING;
  const schema = type === "string[]" ? { ...STRINGS, items: item } : type === "string" ? item : { type };
  if (oneOrMore) return { description, anyOf: [item, schema] };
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

const PREFIXED_OPERATOR = `^((${Object.keys(DECORATORS).join("|")}):)+(${Object.keys(OPERATORS).join("|")})$`;

/** What a `when` gives for one fact. */
const WHEN_ENTRY = {
  type: ["string", "number", "boolean", "array", "object"],
  properties: { ...mapValues(OPERATORS, (description) => ({ description })), fact: ref("fact") },
  patternProperties: { [PREFIXED_OPERATOR]: {} },
  additionalProperties: false,
  minProperties: 1,
};

function whenSchema(facts: readonly Fact[], combinators: JsonObject): JsonObject {
  const publicFacts = facts.filter((fact) => !isInternal(fact));
  const entries = publicFacts.map(({ name, description }) => [name, { description, allOf: [ref("whenEntry")] }]);
  return {
    description: "Facts, each with a value (equal), a list (in), or operators and their values. All keys must hold.",
    type: "object",
    properties: { ...(Object.fromEntries(entries) as JsonObject), ...combinators },
    additionalProperties: ref("whenEntry"),
  };
}

function definitionsFor(policies: readonly Policy[]): JsonObject {
  const operators = Object.keys(OPERATORS);
  const facts = policies.flatMap((policy) => [...policy.facts.values()]);
  const combinators = (form: JsonObject): Record<string, JsonObject> => ({
    all: { type: "array", items: form },
    any: { type: "array", items: form, minItems: 1 },
    not: form,
    condition: ref("conditionName"),
  });
  const condition = closed({
    ...combinators(ref("condition")),
    when: ref("when"),
    fact: ref("fact"),
    operator: {
      anyOf: [
        { enum: operators, enumDescriptions: Object.values(OPERATORS) },
        { type: "string", pattern: PREFIXED_OPERATOR },
      ],
    },
    value: { description: 'A literal, or { "fact": NAME }.' },
    name: STRING,
    description: STRING,
    replaces: {
      type: "boolean",
      description: "True if this named condition is meant to replace a shipped pack's condition of the same name.",
    },
  });
  return {
    condition: { ...condition, dependencies: { fact: ["operator", "value"] } },
    conditionName: nameWithCompletions(
      policies.flatMap((policy) => [...policy.conditions].map(([name, named]) => ({ name, ...named }))),
    ),
    when: whenSchema(facts, combinators(ref("when"))),
    whenEntry: WHEN_ENTRY,
    event: eventSchema(),
    fact: nameWithCompletions(facts),
    factValue: closed({ fact: ref("fact") }, ["fact"]),
    phase: nameWithCompletions(policies.flatMap((policy) => policy.phases)),
  };
}

/** The schemas by file name. No schema refers to another file, so each works offline. */
export function editorSchemas(policies: readonly Policy[]): Record<string, JsonObject> {
  const definitions = definitionsFor(policies);
  const parts = {
    condition: ref("condition"),
    when: ref("when"),
    oneCondition: { oneOf: [{ required: ["when"] }, { required: ["conditions"] }] },
    event: ref("event"),
    phase: ref("phase"),
  };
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
