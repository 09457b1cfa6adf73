import fc from "fast-check";
import { RE2JS } from "re2js";
import { PatternSearch } from "../../src/core/redaction/finders/pattern";
import type { Edit } from "../../src/core/redaction/masks";
import { Redactor } from "../../src/core/redaction/redactor";
import { CARDS, PEM, TOKENS } from "../core/redaction/samples";
import { RUNS, some } from "./arbitraries";

const runs = { ...RUNS, numRuns: RUNS.numRuns * 25 };
const redactor = new Redactor([{ kinds: ["secret", "email", "card"], fields: ["ssn"] }, { pattern: "EMP-\\d+" }]);

const SECRETS = [
  TOKENS.aws!,
  TOKENS.github!,
  TOKENS.jwt!,
  PEM,
  CARDS[0]!,
  "ann@example.com",
  "bob@example.com",
  "EMP-77",
];
/** A part of each secret that no escape changes. */
const TRACES = /x7Qz|X7QZ|41111111|example\.com|EMP-77|hidden/;

const noise = some("a", "é", "😀", "\n", '"', "'", "\\", "/", "{", "}", "[", "]", ":", ",", "12", "<", "=", '{"', '["');
const words = fc.array(fc.oneof(noise, noise, some(...SECRETS)), { maxLength: 6 }).map((parts) => parts.join(" "));

const { data } = fc.letrec<{ data: unknown; value: unknown }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    words,
    some(1, -2.5, true, null, Number(CARDS[0])),
    tie("data"),
    tie("data").map((value) => JSON.stringify(value)),
  ),
  data: fc.oneof(
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(words, tie("value"), { maxKeys: 3, noNullPrototype: true }),
    fc.record({ SSN: some("hidden", ["hidden"], { a: "hidden" }), password: some("hidden"), b: tie("value") }),
  ),
}));

/** The value as JSON text, in one of the ways in which servers write it. */
const written = fc.tuple(data, some(0, 2), fc.boolean()).map(([value, indent, escapes]) => {
  const text = JSON.stringify(value, null, indent);
  return escapes ? text.replace(/[@é]/g, (c) => `\\u00${c.charCodeAt(0).toString(16)}`).replaceAll("/", "\\/") : text;
});

test("JSON text is masked as its value is, no secret is left, and a second pass changes nothing", () => {
  fc.assert(
    fc.property(written, (text) => {
      const [maskedText, maskedValue] = [redactor.text(text), redactor.json(JSON.parse(text))];
      expect(JSON.parse(maskedText)).toEqual(maskedValue);
      expect(maskedText).not.toMatch(TRACES);
      expect(Object.keys(maskedValue)).toHaveLength(Object.keys(JSON.parse(text)).length);
      expect(redactor.text(maskedText)).toBe(maskedText);
      expect(redactor.json(maskedValue)).toBe(maskedValue);
    }),
    runs,
  );
});

test("JSON that is cut off, or that stands among other text, shows no whole secret", () => {
  fc.assert(
    fc.property(words, written, fc.nat(), some("", "…", "\n[cut]"), (before, text, cut, after) => {
      expect(redactor.text(`${before} ${text} ${before}`)).not.toMatch(TRACES);
      const masked = redactor.text(text.slice(0, cut % (text.length + 1)) + after);
      for (const secret of [...SECRETS, "hidden", "0040example.com"]) expect(masked).not.toContain(secret);
    }),
    runs,
  );
});

describe("the search for a pattern", () => {
  function check(source: string, texts: readonly string[]) {
    const program = RE2JS.compile(source);
    const search = new PatternSearch(program);
    for (const text of texts) {
      const [found, expected]: [Edit[], number[][]] = [[], []];
      search.find(text, found);
      for (const matcher = program.matcher(text); matcher.find();)
        if (matcher.end() > matcher.start()) expected.push([matcher.start(), matcher.end()]);
      expect(found.map(({ start, end }) => [start, end])).toEqual(expected);
    }
  }

  const { pattern } = fc.letrec<{ pattern: string }>((tie) => ({
    pattern: fc.oneof(
      { maxDepth: 4 },
      some(
        "a",
        "b",
        ".",
        "(?s:.)",
        "[^a]",
        "\\w",
        "\\pL",
        "😀",
        "(?i:É)",
        "\\b",
        "\\B",
        "^",
        "$",
        "(?m:^)",
        "(?m:$)",
        "",
      ),
      fc.tuple(tie("pattern"), tie("pattern")).map(([a, b]) => a + b),
      fc.tuple(tie("pattern"), tie("pattern")).map(([a, b]) => `(${a}|${b})`),
      fc.tuple(tie("pattern"), some("*", "+", "?", "*?", "+?", "??", "{2,3}")).map(([a, times]) => `(?:${a})${times}`),
    ),
  }));

  test("finds what RE2 finds", () => {
    const text = fc.string({ unit: some("a", "a", "b", " ", "\n", "é", "😀"), maxLength: 12 });
    fc.assert(fc.property(pattern, fc.array(text, { minLength: 4 }), check), runs);
  });

  test("finds what RE2 finds when its automaton overflows", () => {
    const text = fc.sample(some("a", "b", "😀"), { seed: RUNS.seed, numRuns: 20_000 }).join("");
    check("b.{14}a", [text, "b".repeat(15) + "a", text]);
  });
});
