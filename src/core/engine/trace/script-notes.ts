// Says what `runs` and `runsOnly` found in a script, where that decided a rule.
import attempt from "lodash/attempt";
import isError from "lodash/isError";
import uniq from "lodash/uniq";
import upperFirst from "lodash/upperFirst";
import { toArray } from "../../../util/json";
import { quote } from "../../../util/text";
import type { Fact, Leaf } from "../../policy/model";
import { hasPrefix, scriptComparisonOf } from "../../policy/operators";
import type { Reason, Value } from "../../policy/terms";
import type { Finding } from "../../shell/compare";

const MOST_SHOWN = 3;

export interface ScriptFinding extends Finding {
  /** The fact that holds the script. */
  readonly fact: Fact;
}

/** The findings of these comparisons that have a cause to tell. */
export function findingsOf(leaves: readonly Leaf[], read: (fact: Fact) => Value): ScriptFinding[] {
  return leaves.flatMap(({ fact, operator, value, other }) => {
    const compare = scriptComparisonOf(operator);
    const sides = compare && attempt(() => [read(fact), other ? read(other) : value]);
    if (!sides || isError(sides)) return [];
    const isSwapped = hasPrefix(operator, "swap");
    const [scripts, patterns] = (isSwapped ? sides.toReversed() : sides).map(toArray);
    if (![...scripts!, ...patterns!].every((text) => typeof text === "string")) return [];
    const lists = (operator.includes("Value:") ? patterns!.map(toArray) : [patterns]) as string[][];
    return (scripts as string[])
      .flatMap((script) => lists.map((list) => ({ ...compare(script, list), fact: (isSwapped && other) || fact })))
      .filter(({ cause }) => cause !== undefined);
  });
}

/** The cause, with the part of the script that it is about. */
export const withSource = ({ cause, source }: Finding): string => (source ? `${cause}: ${quote(source)}` : cause!);

const sentenceOf = ({ outcome }: Finding, clause: string): string =>
  outcome === undefined ? `the script is unknown, because ${clause}` : clause;

/** A note for each fact that holds a script. */
export function scriptNotes(findings: readonly ScriptFinding[]): Record<string, string> {
  const notes = [...new Set(findings.map(({ fact }) => fact))].map((fact) => {
    const texts = findings.filter((each) => each.fact === fact).map((each) => sentenceOf(each, withSource(each)));
    return [fact.name, uniq(texts).slice(0, MOST_SHOWN).join("; ")] as const;
  });
  return Object.fromEntries(notes);
}

/** Adds a finding to a reason. Reasons are logged, so the script's own text is left out. */
export function withFinding(reason: Reason, [finding]: readonly Finding[]): Reason {
  if (!finding) return reason;
  return Object.freeze({
    ...reason,
    text: `${reason.text} ${upperFirst(sentenceOf(finding, finding.cause!))}.`.trim(),
  });
}
