import { renderType } from "../../../../src/core/tools/schema/to-typescript";

const render = (schema: unknown, more = {}) =>
  renderType(schema, { maxBytes: 16_000, expandRefs: true, faithful: false, ...more });
const STRING = { type: "string" };

test.each([
  [{ enum: ["a", 1, null] }, '"a" | 1 | null'],
  [{ type: ["integer", "null"] }, "number | null"],
  [{ allOf: [{ anyOf: [STRING, { type: "number" }] }, { const: "a" }] }, '(string | number) & "a"'],
  [{ type: "array", items: STRING }, "Array<string>"],
  [{ prefixItems: [STRING, {}] }, "[string, unknown]"],
  [{ type: "array" }, "unknown[]"],
  [{ type: "object" }, "{ [key: string]: unknown; }"],
  [{ type: "object", additionalProperties: false }, "{}"],
  [{ properties: { b: STRING, "a-a": STRING }, required: ["b"] }, '{ "a-a"?: string; b: string; }'],
  [
    { properties: { a: { ...STRING, description: " One.\n\nTwo. " }, b: STRING } },
    "{\n  // One.\n  // Two.\n  a?: string;\n  b?: string;\n}",
  ],
  [{ properties: { next: { $ref: "#" } } }, "{ next?: { next?: { next?: unknown; }; }; }"],
  [{ $ref: "other.json#/a" }, "unknown"],
])("%j is %s", (schema, text) => expect(render(schema).text).toBe(text));

test("a type over the limit is unknown", () =>
  expect(render({ enum: ["abcdef"] }, { maxBytes: 5 })).toEqual({ text: "unknown", losses: ["size"] }));

test("a faithful type keeps constraints as comments, and says that it cannot enforce them", () => {
  expect(render({ properties: { n: { type: "number", minimum: 1, default: 2 } } }, { faithful: true })).toEqual({
    text: "{\n  // minimum: 1, default: 2\n  n?: number;\n}",
    losses: ["minimum"],
  });
});
