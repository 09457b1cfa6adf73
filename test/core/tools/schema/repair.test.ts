import { repairSchema } from "../../../../src/core/tools/schema/repair";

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
  [
    { minimum: 0, exclusiveMinimum: true, maximum: 5, exclusiveMaximum: false },
    { exclusiveMinimum: 0, maximum: 5 },
  ],
  [
    { dependencies: { x: ["y"], y: { minProperties: 3 } } },
    { dependentRequired: { x: ["y"] }, dependentSchemas: { y: { minProperties: 3 } } },
  ],
  [{ examples: "AB-1" }, {}],
  [{ minLength: -1 }, {}],
  [{ multipleOf: 0 }, {}],
  [{ pattern: "(?P<name>a)" }, {}],
  [{ $ref: "#/properties/a" }, {}],
  [{ $ref: "https://example.com/other.json" }, {}],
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

test("a recursive reference is cut off when it is inlined", () => {
  const { schema, repairs } = property(
    { $ref: "#/$defs/N" },
    { $defs: { N: { properties: { next: { $ref: "#/$defs/N" } } } } },
    true,
  );
  expect(schema).toEqual({ type: "object", properties: { a: { properties: { next: {} } } } });
  expect(repairs).toEqual([expect.stringContaining("cut short")]);
});

test("a root that is not an object cannot be used", () =>
  expect(() => repairSchema(STRING, false)).toThrow('its root type is "string"'));

test("a needless escape is rewritten, so the pattern is kept", () =>
  expect(property({ pattern: "^a\\-b\\\\_$" })).toMatchObject({
    schema: { properties: { a: { pattern: "^a\\x2db\\\\_$" } } },
    repairs: [],
  }));

describe("a reference", () => {
  const targetOf = (schema: any, { $ref }: any) =>
    $ref
      .split("/")
      .slice(1)
      .reduce((node, key) => node[key], schema);

  test("is unchanged if its target does not move", () => {
    const given = { type: "object", properties: { a: STRING, b: { $ref: "#/properties/a" }, c: { $ref: "#" } } };
    expect(repairSchema(given, false)).toEqual({ schema: given, repairs: [] });
  });

  test.each([
    [{ a: { items: [STRING] } }, "#/properties/a/items/0"],
    [{ a: { items: [true], additionalItems: STRING } }, "#/properties/a/additionalItems"],
    [{ a: { dependencies: { x: STRING } } }, "#/properties/a/dependencies/x"],
    [{ a: { definitions: { S: STRING } } }, "#/properties/a/definitions/S"],
    [{ a: { ...STRING, id: "#name" } }, "#name"],
    [{ a: { ...STRING, $anchor: "name" } }, "#name"],
    [{ a: { $id: "part.json", $defs: { S: STRING } } }, "part.json#/$defs/S"],
    [{ "a b": STRING }, "#/properties/a%20b"],
  ])("follows a target that moves (%j)", (others, $ref) => {
    const { schema }: any = repairSchema({ properties: { ...others, b: { $ref } } }, false, {
      parameterNames: "plain",
    });
    expect(targetOf(schema, schema.properties.b)).toEqual(STRING);
  });

  test("inside a subschema with an $id is resolved against that subschema", () => {
    const { schema }: any = property(
      { $id: "part.json", $defs: { S: STRING }, items: { $ref: "#/$defs/S" } },
      { $defs: { S: {} } },
    );
    expect(targetOf(schema, schema.properties.a.items)).toEqual(STRING);
  });

  test("that is inlined keeps its own constraints beside its target's", () => {
    const { schema } = property({ $ref: "#/$defs/N", minimum: 1 }, { $defs: { N: { minimum: 5 } } }, true);
    expect(schema.properties).toEqual({ a: { minimum: 1, allOf: [{ minimum: 5 }] } });
  });
});

test.each([
  [{ not: { pattern: "(?=a)" } }, {}],
  [{ oneOf: [{ pattern: "(?=a)" }, { pattern: "^b" }] }, { anyOf: [{}, { pattern: "^b" }] }],
  [{ if: { pattern: "(?=a)" }, then: { minLength: 5 } }, {}],
  [{ patternProperties: { "(?=a)": STRING }, additionalProperties: false }, { patternProperties: {} }],
])("%j loses a pattern, and still accepts all that it did", (a, loosened) => {
  expect(repairSchema({ properties: { a } }, false, { patterns: "basic" }).schema.properties).toEqual({ a: loosened });
});
