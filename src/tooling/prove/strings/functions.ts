// Functions on symbolic strings. Each result is a new variable, which the theory checks by calling the real function.
import { posix } from "node:path";
import { comparable as comparableText } from "../../../core/engine";
import { canonicalNames, PLAIN_NAMESPACE } from "../../../core/tools/names/canonical-names";
import { getOrInsert } from "../../../util/caches";
import { hostOf } from "../../../util/paths-and-hosts";
import { DIGITS, LOWER_CASE } from "./relations";
import { newestIn, term, StringVariable, stringVariable, type StringTerm, type StringFunction } from "./terms";

function applying(fn: StringFunction): (argument: StringTerm) => StringTerm {
  return (argument) => {
    if (argument.text !== undefined) return term(fn.apply(argument.text));
    const make = (): StringTerm => term(new StringVariable(fn.preferred, { fn, argument }));
    return getOrInsert(newestIn(argument).results, `${fn.name} ${argument.key}`, make);
  };
}

/** Printable ASCII, but no capital, no dot and nothing that delimits a host in a URL. */
const LABEL_CHARACTER = String.raw`[^[:^graph:]A-Z.#/:?@\[\\\]]`;

/** The host of a web URL, or the empty string if it has none. */
export const host = applying({
  name: "host",
  apply: (url) => hostOf(url) ?? "",
  preferred: "example.net",
  range: String.raw`^(\[[0-9a-f:]+\]|(\.*${LABEL_CHARACTER})*)$`,
  characters: `${LOWER_CASE}${DIGITS}.-`,
  inverses: (result) => [
    term("https://", result, "/", stringVariable("")),
    term("https://", result),
    term(stringVariable("https"), "://", result, "/", stringVariable("")),
  ],
});

/** A path with `.` and `..` resolved, and no trailing slash. */
export const resolved = applying({
  name: "resolved",
  apply: (path) => posix.normalize(`${path}/`).slice(0, -1),
  preferred: "/folder",
  inverses: (result) => [
    result,
    term(result, "/"),
    ...[1, 2, 8].map((ups) => term("/", stringVariable("x"), "/..".repeat(ups), result)),
    term("/", result),
  ],
});

export const identifier = applying({
  name: "identifier",
  apply: (codeName) => canonicalNames(PLAIN_NAMESPACE, codeName).identifier,
  preferred: "tool",
  range: "^[\\w$]*$",
  inverses: (result) => [result],
});

/** The form in which `notFrom` compares values. */
export const comparable = applying({
  name: "comparable",
  apply: comparableText,
  preferred: "some_value",
  characters: `${LOWER_CASE}${DIGITS}_-`,
  inverses: (result) => [result, term(result, " "), term("https://", result)],
});

export const lowerCased = applying({
  name: "lower case",
  apply: (text) => text.toLowerCase(),
  preferred: "field",
  characters: `${LOWER_CASE}${DIGITS}_-`,
  inverses: (result) => [result],
});

export const trimmed = applying({
  name: "trimmed",
  apply: (text) => text.trim(),
  preferred: "app",
  inverses: (result) => [result],
});
