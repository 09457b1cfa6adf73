import { repairSchema } from "../../src/specs/repair-schema";

const STRING = { type: "string" };
const property = (schema: unknown, more = {}, inline = false) =>
  repairSchema({ type: "object", properties: { a: schema }, ...more }, inline);

test("constraints stay, unused definitions go, and nothing is reported", () => {
  const a = { type: "string", pattern: "^a", minLength: 1, default: "a" };
  expect(property(a, { $schema: "x", $defs: { Unused: STRING } })).toEqual({
    schema: { type: "object", properties: { a } },
    repairs: [],
  });
});

test.each([
  [
    { type: "array", items: [STRING] },
    { type: "array", prefixItems: [STRING], items: {} },
  ],
  [{ ...STRING, required: true }, STRING],
  [{ type: "float" }, {}],
  [{ $ref: "#/$defs/Gone", description: "d" }, { description: "d" }],
  ["string", {}],
])("%j is repaired, and that is reported", (given, repaired) => {
  const { schema, repairs } = property(given);
  expect(schema.properties).toEqual({ a: repaired });
  expect(repairs).toHaveLength(1);
});

test("a root union becomes one object that accepts each branch", () => {
  const branch = (kind: string, key: string) => ({
    properties: { kind: { const: kind }, [key]: STRING },
    required: ["kind", key],
  });
  expect(
    repairSchema({ oneOf: [branch("a", "x"), { $ref: "#/$defs/B" }], $defs: { B: branch("b", "y") } }, false).schema,
  ).toMatchObject({
    type: "object",
    properties: { kind: { anyOf: [{ const: "a" }, { const: "b" }] }, x: STRING, y: STRING },
    required: ["kind"],
    description: "Give one of these sets of parameters: (kind, x) or (kind, y).",
  });
});

test("a recursive reference that is written out is cut short", () => {
  const { schema, repairs } = property(
    { $ref: "#/$defs/N" },
    { $defs: { N: { properties: { next: { $ref: "#/$defs/N" } } } } },
    true,
  );
  expect(schema).toEqual({ type: "object", properties: { a: { properties: { next: {} } } } });
  expect(repairs).toEqual([expect.stringContaining("cut short")]);
});

test("a root that is no object cannot be used", () =>
  expect(() => repairSchema(STRING, false)).toThrow('its root type is "string"'));
