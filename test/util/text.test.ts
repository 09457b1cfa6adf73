import { JsonDocument } from "../../src/util/document";
import { matchesAny, matchesGlob } from "../../src/util/glob";
import { compareUtf8, cutToBytes, printable } from "../../src/util/text";

test.each([
  ["github/delete_file", "github/delete_*", true],
  ["a/b.c", "*c", true],
  ["a😀", "a?", true],
  ["ab", "a", false],
  ["a.b", "a[.]b", false],
  ["", "*", true],
])("%j against the glob %j is %j", (text, glob, matches) => expect(matchesGlob(text, glob)).toBe(matches));

test("an empty list of globs matches nothing", () => expect(matchesAny("a", [])).toBe(false));

test("a glob that makes backtracking matchers explode still ends", () => {
  expect(matchesGlob("a".repeat(1000), `${"*a".repeat(200)}b`)).toBe(false);
});

test("sorting is by UTF-8 bytes", () => {
  expect(["a", "😀", "_", "\uffff", "Z", "9", "10"].sort(compareUtf8)).toEqual([
    "10",
    "9",
    "Z",
    "_",
    "a",
    "\uffff",
    "😀",
  ]);
});

test("cutting never splits a character", () => expect(cutToBytes("aé😀", 6)).toBe("aé"));

test("control characters are written as escapes", () =>
  expect(printable("a\x1b[2J\u009b\u202eb")).toBe("a\\u001b[2J\\u009b\\u202eb"));

test("a document may have comments and trailing commas, but not inside strings", () => {
  expect(new JsonDocument("f", '{ // one\r\n "a": ["//x,]", /* two */ 2, ], }').value).toEqual({ a: ["//x,]", 2] });
});

test.each([
  ['{\n  "a": 1\n  "b": 2 }', "f:3:3: error: Invalid JSON: comma expected"],
  ["", "f:1:1: error: It is empty"],
  ['{ "a": [1', "the text ends early"],
])("the syntax error in %j gives its position and cause", (text, message) =>
  expect(() => new JsonDocument("f", text)).toThrow(message),
);
