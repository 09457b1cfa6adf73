// The warnings of `check` about the declarations of history facts, and about `notFrom`.
import get from "lodash/get";
import isEmpty from "lodash/isEmpty";
import { ARGUMENTS_ROOT, USER } from "../../core/policy/fact-declaration";
import { valueIfAbsent } from "../../core/policy/facts";
import type { Fact, Policy } from "../../core/policy/model";
import { within } from "../../core/policy/report";
import type { Diagnostic } from "../../util/diagnostics";
import { toArray } from "../../util/json";
import { quote } from "../../util/text";
import { textsIn, type ComparedText, type WrittenText } from "../prove/written-values";
import { factProblems, placesOf } from "./fact-paths";
import type { CatalogTool, CatalogTools } from "./catalog-tools";
import { positionOf, warning } from "./warnings";

/** True for an input that a history fact gives as a path, and not as the name of a fact. */
export const isUnnamed = ({ slot }: Fact): boolean => slot < 0;

/** The strings under one key of an author's declaration of a fact. */
function writtenAt({ place }: Fact, key: string): WrittenText[] {
  if (!place || place.layer.shipped) return [];
  const at = within(place, key);
  return textsIn(get(place.document.value, at.path), at);
}

/** The globs under `calls`, which are compared with tools' keys. */
export function calledNames({ facts }: Policy): ComparedText[] {
  const key = facts.get("tool.key")!;
  return [...facts.values()]
    .flatMap((fact) => writtenAt(fact, "calls"))
    .map((text) => ({ ...text, fact: key, syntax: "glob" }));
}

/** One call without an amount makes a sum unknown from then on, so every tool must have the amount. */
function toolsWithoutAmount(fact: Fact, amount: Fact, tools: readonly CatalogTool[]): Diagnostic[] {
  const lacking = tools.find((tool) => amount.from!.every((path) => placesOf(path, [tool])?.length === 0));
  if (!lacking || valueIfAbsent(amount) !== undefined) return [];
  const message = `${lacking.key} has no ${quote(amount.name)}, so a call to it makes ${quote(fact.name)} unknown. Narrow "calls", or sum a fact that has a default.`;
  return [warning(within(fact.place!, "sum"), { message })];
}

/** Warns of each path that a history fact reads, and that does not fit the tools which its `calls` match. */
export function unmatchedInputs(fact: Fact, catalog: CatalogTools): Diagnostic[] {
  const { history, place } = fact;
  const tools = history && !place!.layer.shipped ? catalog.calledBy(history) : [];
  if (!history || tools.length === 0) return [];
  const check = (input: Fact, need?: string): Diagnostic[] =>
    (input.from ? factProblems({ ...input, name: fact.name }, tools, need) : []).map((problem) => {
      const isBareName = history.same.includes(input);
      const suggestion = isBareName ? problem.suggestion?.slice(`${ARGUMENTS_ROOT}.`.length) : problem.suggestion;
      return warning(input.place!, { ...problem, suggestion });
    });
  const { kind, value, same, per } = history;
  const ofValue = value ? check(value, kind === "sum" ? '"sum" adds up numbers' : undefined) : [];
  return [
    ...(kind === "sum" && value!.from && ofValue.length === 0 ? toolsWithoutAmount(fact, value!, tools) : ofValue),
    ...same.flatMap((input) => check(input, '"same" compares strings, numbers and Booleans')),
    ...toArray(per).flatMap((input) => check(input, '"per" takes a string or a number')),
  ];
}

/** Says why a fact never has a value, given the positions of the texts that match nothing. */
function whyEmpty(fact: Fact, unmatched: ReadonlySet<string>): string | undefined {
  const isUnmatched = (key: string): boolean => {
    const texts = writtenAt(fact, key);
    return texts.length > 0 && texts.every(({ document, path }) => unmatched.has(positionOf(document.locate(path))));
  };
  if (!isEmpty(fact.default)) return undefined;
  if (isUnmatched("calls")) return 'its "calls" match no tool';
  return isUnmatched("from") || isUnmatched("gather") ? "none of its paths fits the tools" : undefined;
}

/**
 * Warns of each name in a `notFrom` that cannot mean what it seems to.
 *
 * @param reported The other diagnostics, which show the facts that never have a value.
 */
export function notFromWarnings({ facts }: Policy, reported: readonly Diagnostic[]): Diagnostic[] {
  const unmatched = new Set(reported.filter(({ code }) => code === "matches_nothing").map(positionOf));
  return [...facts.values()]
    .flatMap((fact) => writtenAt(fact, "notFrom"))
    .flatMap((written) => {
      const origin = facts.get(written.text);
      if (origin && written.text === USER) {
        const message = `In "notFrom", "user" means the user's own messages, and not your fact of that name. Rename the fact.`;
        return warning(written, { code: "shadowed_name", message });
      }
      const why = origin && whyEmpty(origin, unmatched);
      return why ? warning(written, { message: `No value can come from ${quote(written.text)}: ${why}.` }) : [];
    });
}
