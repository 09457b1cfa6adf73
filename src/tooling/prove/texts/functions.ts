import { posix } from "node:path";
import { getOrInsert } from "../../../util/caches";
import { hostOf } from "../../../util/places";
import { namesOf, PLAIN_NAMESPACE } from "../../../core/tools/names";
import { ALPHANUMERIC, DIGITS, LOWER_CASE } from "./relations";
import { newestIn, term, Unknown, unknownText, type Term, type TextFunction } from "./terms";

function applying(fn: TextFunction): (argument: Term) => Term {
  return (argument) => {
    if (argument.text !== undefined) return term(fn.apply(argument.text));
    const make = (): Term => term(new Unknown(fn.usual, { fn, argument }));
    return getOrInsert(newestIn(argument).results, `${fn.name} ${argument.key}`, make);
  };
}

/** A URL's host, which is empty if it has none. */
export const host = applying({
  name: "host",
  apply: (url) => hostOf(url) ?? "",
  usual: "example.net",
  characters: `${LOWER_CASE}${DIGITS}.-`,
  inverses: (result) => [
    term("https://", result, "/", unknownText("")),
    term("https://", result),
    term(unknownText("https"), "://", result, "/", unknownText("")),
  ],
});

/** A path with `.` and `..` resolved, and no final slash. */
export const resolved = applying({
  name: "resolved",
  apply: (path) => posix.normalize(`${path}/`).slice(0, -1),
  usual: "/folder",
  inverses: (result) => [
    result,
    term(result, "/"),
    ...[1, 2, 8].map((ups) => term("/", unknownText("x"), "/..".repeat(ups), result)),
    term("/", result),
  ],
});

export const identifier = applying({
  name: "identifier",
  apply: (codeName) => namesOf(PLAIN_NAMESPACE, codeName).identifier,
  usual: "tool",
  range: `${ALPHANUMERIC}_$`,
  inverses: (result) => [result],
});

export const trimmed = applying({
  name: "trimmed",
  apply: (text) => text.trim(),
  usual: "app",
  inverses: (result) => [result],
});
