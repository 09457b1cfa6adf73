// Numbers keep their value through parsing and serialising, whatever surrounds them.
import Big from "big.js";
import fc from "fast-check";
import { parseWithMarks, protectNumbers, restoreNumbers, roundNumbers, withMarks } from "../../src/util/exact-numbers";
import { RUNS, some } from "./arbitraries";

const MANY = { ...RUNS, numRuns: RUNS.numRuns * 40 };

const digits = fc.string({ unit: some(..."00123456789"), minLength: 1, maxLength: 30, size: "max" });
const literal = fc
  .tuple(
    some("", "-"),
    digits.map((text) => String(BigInt(text))),
    fc.option(digits),
    fc.option(fc.tuple(some("e", "E", "e+", "E-"), fc.nat(400)), { freq: 2 }),
  )
  .map(([sign, whole, fraction, power]) => `${sign}${whole}${fraction ? `.${fraction}` : ""}${power?.join("") ?? ""}`);
const string = fc
  .string({ unit: some('"', "\\", ":", " ", "[", "1840000000000000123", "1e999", "number-", ")") })
  .map((text) => JSON.stringify(text));

/** The tokens of a JSON value. */
const { value: tokens } = fc.letrec<{ value: string[] }>((tie) => {
  const list = (open: string, close: string, member: (at: number) => string[]) =>
    fc
      .array(tie("value"), { maxLength: 4 })
      .map((items) => [open, ...items.flatMap((item, at) => [...(at ? [","] : []), ...member(at), ...item]), close]);
  const scalar = fc.oneof(literal, literal, string, some("true", "null")).map((token) => [token]);
  return {
    value: fc.oneof(
      { maxDepth: 3 },
      scalar,
      list("[", "]", () => []),
      list("{", "}", (at) => [`"key${at}"`, ":"]),
    ),
  };
});
const document = fc.tuple(tokens, some("", " ", "\r\n")).map(([all, space]) => ["[", ...all, "]"].join(space));

/** The tokens of JSON text, with each number in one spelling. */
const canonical = (json: string) =>
  json
    .match(/"(?:[^"\\]|\\.)*"|[-\d][-+.\de]*|true|null|\S/gi)!
    .map((token) => (/^[-\d]/.test(token) ? new Big(token).toString() : token));

test("a number keeps its value, and nothing else changes", () => {
  fc.assert(
    fc.property(document, (json) => {
      expect(canonical(restoreNumbers(JSON.stringify(parseWithMarks(json))))).toEqual(canonical(json));
      expect(restoreNumbers(protectNumbers(json))).toBe(json);
    }),
    MANY,
  );
});

test("rounding gives what JSON.parse gives, and can be undone", () => {
  fc.assert(
    fc.property(document, (json) => {
      const rounded = roundNumbers(parseWithMarks(json));
      expect(rounded).toEqual(JSON.parse(json));
      expect(withMarks(rounded)).toEqual(parseWithMarks(json));
    }),
    MANY,
  );
});

test("a mark is also restored in JSON text inside a string", () => {
  fc.assert(
    fc.property(document, (json) => {
      const nested = JSON.stringify({ text: JSON.stringify(parseWithMarks(json)) });
      expect(canonical(JSON.parse(restoreNumbers(nested)).text)).toEqual(canonical(json));
    }),
    MANY,
  );
});

test("text is valid after protection exactly if it was valid before", () => {
  const isJson = (text: string) => {
    try {
      return JSON.parse(text) !== undefined;
    } catch {
      return false;
    }
  };
  const junk = fc.array(fc.oneof(literal, some(...'{}[]":,\\ 0-.e')), { maxLength: 7 }).map((parts) => parts.join(""));
  fc.assert(
    fc.property(
      fc.oneof(
        junk,
        junk.map((text) => `{${text}:1}`),
        junk.map((text) => `["${text}]`),
      ),
      (text) => {
        expect(isJson(protectNumbers(text))).toBe(isJson(text));
      },
    ),
    { ...MANY, numRuns: MANY.numRuns * 5 },
  );
});
