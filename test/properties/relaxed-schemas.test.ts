// A value that fits an output schema still fits the relaxed schema once it is redacted, as the MCP client checks it.
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/client/validators/ajv";
import fc from "fast-check";
import { Redactor, type Redaction } from "../../src/core/redaction/redactor";
import { relaxSchema } from "../../src/core/redaction/relax-schema";
import { redactResult } from "../../src/runtime/session/redact-result";
import { RUNS, some } from "./arbitraries";
import { DRAFTS } from "./schemas";

const REDACTIONS: Redaction[] = [
  ...[{ kinds: ["email"] }, { kinds: ["card"] }, { kinds: ["secret"] }, { fields: ["ssn"] }, { fields: ["Owner"] }],
  ...[{ pattern: "\\d{3}" }, { pattern: "open|true|null" }, { pattern: "^id$" }],
] as Redaction[];
const KEYS = ["id", "ssn", "owner", "password", "createdAt", "name", "value", "a@example.com", "b@example.com"];
const SCALARS = [
  ...["open", "createdAt", "password", "a@example.com", "b@example.com", "4242 4242 4242 4242", '{"ssn":1}', "123456"],
  ...[4242424242424242, 123456, 1.5, 7, true, false, null],
];

const { value: values } = fc.letrec<any>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    some<unknown>(...SCALARS),
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(some(...KEYS, "[redacted:email]"), tie("value"), { maxKeys: 4, noNullPrototype: true }),
  ),
}));

/** Writes a strict schema that the value fits. `pick` chooses among the ways to say so. */
function schemaFor(root: object, draft: "07" | "2020", pick: <T>(...options: (() => T)[]) => T): any {
  const definitions: Record<string, object> = {};
  const ofList = (list: unknown[]) =>
    pick<object>(
      () => (list.length > 0 ? { items: { anyOf: list.map(of) }, contains: { const: list[0] } } : { maxItems: 0 }),
      () =>
        draft === "07" ? { items: list.map(of), additionalItems: false } : { prefixItems: list.map(of), items: false },
      () => ({ minItems: list.length, uniqueItems: new Set(list.map((item) => JSON.stringify(item))).size > 2 }),
    );
  const ofObject = (object: object) => {
    const [keys, entries] = [Object.keys(object), Object.entries(object)];
    const declare = (declared: typeof entries) => Object.fromEntries(declared.map(([key, item]) => [key, of(item)]));
    const rest = () => ({ anyOf: [false, ...entries.map(([, item]) => of(item))] });
    return pick<object>(
      () => ({ properties: declare(entries), required: keys, additionalProperties: false }),
      () => ({ properties: declare(entries.slice(1)), additionalProperties: rest(), maxProperties: keys.length }),
      () => ({ patternProperties: { "^[^[]": rest(), "^\\[": true }, additionalProperties: false }),
      () => ({ properties: declare(entries), unevaluatedProperties: false, propertyNames: { enum: ["", ...keys] } }),
    );
  };
  const direct = (value: any): object => {
    if (value === null || typeof value === "boolean") return { type: value === null ? "null" : "boolean" };
    if (typeof value === "number") return { type: Number.isInteger(value) ? "integer" : "number", maximum: value };
    if (typeof value !== "string")
      return Array.isArray(value) ? { type: "array", ...ofList(value) } : { type: "object", ...ofObject(value) };
    const format = value.includes("@") ? "email" : undefined;
    return { type: "string", format, minLength: value.length, maxLength: value.length, pattern: "^[^[]" };
  };
  const define = (schema: object, name = `d${Object.keys(definitions).length}`) => {
    definitions[name] = schema;
    return { $ref: `#/definitions/${name}` };
  };
  const MASKED = { type: "string", pattern: "redacted" };
  const of = (value: unknown): object =>
    pick<object>(
      ...[1, 2, 3, 4].map(() => () => direct(value)),
      () => ({ const: value }),
      () => ({ enum: [value, "other"] }),
      () => ({ oneOf: [direct(value), MASKED] }),
      () => ({ allOf: [direct(value), { not: MASKED }] }),
      () => ({ if: MASKED, then: false, else: direct(value) }),
      () => define(direct(value)),
    );
  return JSON.parse(JSON.stringify({ $schema: DRAFTS[draft], $id: "urn:test:out", ...direct(root), definitions }));
}

const validator = new AjvJsonSchemaValidator();
const errorOf = ({ ...schema }: object, value: unknown) => validator.getValidator(schema)(value).errorMessage;

test("a redacted value fits the relaxed schema, whichever of the possible redactions fire", () => {
  const counts = { valid: 0, neededRelaxing: 0 };
  const data = fc.dictionary(some(...KEYS), values, { minKeys: 1, maxKeys: 4, noNullPrototype: true });
  const redactions = fc
    .subarray(REDACTIONS, { minLength: 1, maxLength: 3 })
    .chain((possible) => fc.tuple(fc.constant(possible), fc.subarray(possible, { minLength: 1 })));
  const property = fc.property(data, some("07", "2020"), redactions, fc.gen(), (value, draft, [possible, fired], g) => {
    const schema = schemaFor(value, draft, (...options) => options[g(fc.nat, options.length - 1)]());
    const withoutId = { ...schema, $id: undefined };
    fc.pre(errorOf(withoutId, value) === undefined);
    const result = { content: [{ type: "text" as const, text: JSON.stringify(value) }], structuredContent: value };
    const masked = redactResult(result, new Redactor(fired)).structuredContent;
    const relaxed = relaxSchema(schema, possible);
    expect([relaxed.type, relaxed.$id]).toEqual(["object", undefined]);
    expect([errorOf(relaxed, masked), errorOf(relaxed, value)]).toEqual([undefined, undefined]);
    counts.valid++;
    counts.neededRelaxing += Number(errorOf(withoutId, masked) !== undefined);
  });
  fc.assert(property, { ...RUNS, numRuns: 15 * RUNS.numRuns });
  expect(counts.neededRelaxing).toBeGreaterThan(counts.valid / 5);
});

test("a relaxed schema keeps what redaction cannot change, and follows a reference to any place", () => {
  const schema = {
    type: "object",
    properties: {
      total: { type: "number", minimum: 0, description: "In cents." },
      buyer: { type: "object", properties: { email: { type: "string", format: "email" } }, required: ["email"] },
      seller: { $ref: "#/properties/buyer" },
      parent: { $ref: "#" },
    },
    required: ["total"],
    additionalProperties: false,
  };
  const relaxed = relaxSchema(schema, [{ kinds: ["email"] }]);
  expect(relaxed).toMatchObject({ properties: { total: schema.properties.total }, additionalProperties: false });
  expect(errorOf(relaxed, { total: 1, seller: { email: "[redacted:email]" }, parent: { total: 2 } })).toBeUndefined();
  for (const wrong of [{ total: "1" }, { total: 1, seller: {} }, { total: 1, parent: {} }, { total: 1, other: 1 }])
    expect(errorOf(relaxed, wrong)).toBeDefined();
});
