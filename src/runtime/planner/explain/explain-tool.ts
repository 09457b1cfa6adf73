// Explains why a tool is, or is not, in a plan. This is `plan.explain` and `specplan explain`.
import type { PlanResult } from "../../../core/engine";
import { SpecplanError } from "../../../util/errors";
import { LIMITS } from "../../../util/limits";
import { suggestions } from "../../../util/suggest";
import { quote } from "../../../util/text";
import { explanationText, noMatchText } from "./explain-text";
import { candidatesOf, selectCandidates, type Match } from "./find-tools";

const MAX_MATCHES = 200;

export interface Explanation {
  readonly matches: readonly Match[];
  /** Names that are similar to the query. Empty unless nothing matched. */
  readonly suggestions: readonly string[];
  /** The explanation for people to read. Control characters are escaped. */
  readonly text: string;
}

export function explain(query: unknown, result: PlanResult): Explanation {
  if (typeof query !== "string" || query.length > LIMITS.patternLength) {
    throw new SpecplanError(
      "invalid_call",
      `The tool to explain must be a name of at most ${LIMITS.patternLength} characters, not ${quote(query)}.`,
    );
  }
  const candidates = candidatesOf(result);
  const found = selectCandidates(query, candidates);
  if (found.length === 0) {
    const near = suggestions(
      query,
      candidates.flatMap(({ names }) => names),
    );
    return { matches: [], suggestions: near, text: noMatchText(query, near, result.servers) };
  }
  const matches = found.slice(0, MAX_MATCHES).map((candidate) => candidate.match());
  const more =
    found.length > matches.length
      ? [`${found.length - matches.length} more tools match. Narrow the name to see them.`]
      : [];
  return { matches, suggestions: [], text: [...matches.map(explanationText), ...more].join("\n\n") };
}
