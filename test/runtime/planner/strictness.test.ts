import { isLooser } from "../../../src/runtime/planner/compare/strictness";

test.each<[object | boolean, object | boolean]>([
  [{ const: "a" }, { enum: ["a", "b"] }],
  [{ const: "abc" }, { type: "string", pattern: "^a" }],
  [{ type: "integer" }, { type: ["number", "null"] }],
  [
    { minimum: 2, maximum: 3 },
    { minimum: 1, maximum: 3 },
  ],
  [{ items: { maxLength: 1 } }, { items: { maxLength: 2 } }],
  [{ required: ["a", "b"] }, { required: ["a"] }],
  [{ properties: { a: { const: 1 } } }, { properties: { a: { type: "number" } } }],
  [{ pattern: "^a" }, { description: "Any." }],
  [false, true],
])("%j is stricter than %j", (strict, lax) => {
  expect([isLooser(strict, lax), isLooser(lax, strict)]).toEqual([false, true]);
});

test("a schema counts as looser when the comparison is uncertain", () => {
  expect(isLooser({ pattern: "^ab" }, { pattern: "^a" })).toBe(true);
  expect(
    isLooser(
      { properties: { a: {}, b: {} }, additionalProperties: false },
      { properties: { a: {} }, additionalProperties: false },
    ),
  ).toBe(true);
});
