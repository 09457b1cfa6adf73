import {
  literalOf,
  parseWithMarks,
  protectNumbers,
  restoreNumbers,
  roundNumbers,
  shareHiddenMarks,
  stringifyExactly,
  withMarks,
} from "../../src/util/exact-numbers";

const ID = "1840000000000000123";

test.each(["7", "-0", "1.50", "1e-07", "0.30000000000000004", "9007199254740991", `"${ID}"`, `"\\\\\\" ${ID}"`])(
  "%s needs no mark",
  (token) => expect(protectNumbers(`[${token}]`)).toBe(`[${token}]`),
);

test.each([ID, "9007199254740992", "1e18", "1e400", "1e-400", "0.10000000000000001"])("%s gets a mark", (literal) =>
  expect(literalOf(parseWithMarks(literal))).toBe(literal),
);

test("a mark in a message becomes its number, and a mark that was cut short loses its prefix", () => {
  const mark = parseWithMarks(ID) as string;
  const messages = [`id ${mark}.`, `${mark}5`, `"${mark}`, mark.slice(0, -16), "(a)"];
  expect(JSON.parse(restoreNumbers(JSON.stringify(messages)))).toEqual([
    `id ${ID}.`,
    `${ID}5`,
    `"${ID}`,
    "1840",
    "(a)",
  ]);
});

test("a hidden mark comes back only where the number is unchanged", () => {
  const value = roundNumbers(parseWithMarks(`{"kept":${ID},"changed":${ID},"removed":${ID}}`)) as any;
  value.changed = 5;
  delete value.removed;
  expect(stringifyExactly(value)).toBe(`{"kept":${ID},"changed":5}`);
});

test("an id that was removed from a list does not come back in its neighbour's place", () => {
  const list = roundNumbers(parseWithMarks(`[${ID},1840000000000000124]`)) as number[];
  list.shift();
  expect(stringifyExactly(list)).not.toContain(ID);
});

test("a copy can share the hidden marks of its original", () => {
  const original = roundNumbers(parseWithMarks(`{"list":[${ID}]}`)) as object;
  expect(stringifyExactly(structuredClone(original))).toBe('{"list":[1840000000000000000]}');
  expect(stringifyExactly(shareHiddenMarks(original, structuredClone(original)))).toBe(`{"list":[${ID}]}`);
});

test("many short literals do not make a text much longer, and an id after them keeps its mark", () => {
  const json = `[${"1e18,".repeat(100_000)}${ID}]`;
  expect(protectNumbers(json).length).toBeLessThan(2 * json.length);
  expect(literalOf((parseWithMarks(json) as unknown[]).at(-1))).toBe(ID);
});

test("__proto__ is an ordinary key", () => {
  const json = `{"__proto__":{"id":${ID}}}`;
  expect(stringifyExactly(roundNumbers(parseWithMarks(json)) as object)).toBe(json);
  expect(Object.getPrototypeOf(roundNumbers(parseWithMarks(json)))).toBe(Object.prototype);
});

test("a value with a cycle is left as it is", () => {
  const value = roundNumbers(parseWithMarks(`{"id":${ID}}`)) as any;
  value.self = value;
  expect(withMarks(value)).toBe(value);
});
