import { SpecplanError } from "../common/errors";
import { matchesGlob } from "../common/glob";
import { LIMITS } from "../common/limits";
import { suggestions } from "../common/suggest";
import { quote } from "../common/text";
import { STEP } from "../engine/facts";
import { identityOfDefined } from "../engine/intake";
import { Tool } from "../engine/tool";
import { toolId, type ToolDefinition } from "../policy/model";
import { entryOf, type Entry } from "./entries";
import { explanationText, noMatchText } from "./explain-text";
import { Tracer, type TraceStep } from "./trace";
import type { View } from "./view";

const MOST_MATCHES = 200;

/** A tool's entry, and its way through the phases. */
export interface Match extends Entry {
  /** False for a tool that a pack defines and no rule registered. */
  readonly offered: boolean;
  readonly steps: readonly TraceStep[];
  /** Set where the core settled its fate, as with a duplicate id or an unusable schema. */
  readonly outcome: string | null;
}

export interface Explanation {
  readonly matches: readonly Match[];
  /** Names that are close to the query, if nothing matches it. */
  readonly suggestions: readonly string[];
  /** For people, and safe to print. */
  readonly text: string;
}

interface Candidate {
  readonly names: readonly string[];
  readonly server: string;
  match(): Match;
}

/** A tool that a pack defines and nothing offered is explained by the rules that would have registered it. */
function unoffered(defined: ToolDefinition, view: View, tracer: Tracer): Candidate[] {
  const { state } = view;
  const registers = state.actions.filter(
    ({ rule: { event } }) =>
      event.type === "register" && (event.params.tools as string[]).map(toolId).includes(defined.id),
  );
  const action = registers.find(({ outcome }) => outcome === "off") ?? registers[0];
  if (!action) return [];
  const tool = Tool.alone(identityOfDefined(defined, state), action);
  const text =
    action.outcome === "off"
      ? "The rule that would register it is switched off."
      : "The conditions of the rule that would register it do not hold.";
  const match = (): Match => ({
    ...entryOf(tool, { rule: action.rule.name, text }),
    offered: false,
    steps: registers.map((each) => tracer.step(each, STEP)),
    outcome: null,
  });
  return [{ names: [...tool.aliases, defined.id], server: "", match }];
}

function candidatesOf(view: View): Candidate[] {
  const tracer = new Tracer(view.state);
  const offered = view.tools.map((tool, index) => ({
    names: tool.aliases,
    server: tool.server,
    match: (): Match => ({
      ...view.entries[index]!,
      offered: true,
      steps: tracer.steps(tool, view.globsOn(tool)),
      outcome: tool.outcome ?? null,
    }),
  }));
  const used = new Set(view.tools.map((tool) => tool.offer.defined));
  return [
    ...offered,
    ...[...view.state.policy.tools.values()].flatMap((defined) =>
      used.has(defined) ? [] : unoffered(defined, view, tracer),
    ),
  ];
}

/** An exact name wins. Failing that, the query is a glob or a server's name. */
function select(query: string, candidates: readonly Candidate[]): Candidate[] {
  const exact = candidates.filter(({ names }) => names.includes(query));
  if (exact.length > 0) return exact;
  return candidates.filter(
    ({ names, server }) => (server !== "" && server === query) || names.some((name) => matchesGlob(name, query)),
  );
}

export function findMatches(query: string, view: View): Match[] {
  return select(query, candidatesOf(view)).map((candidate) => candidate.match());
}

export function explain(query: unknown, view: View): Explanation {
  if (typeof query !== "string" || query.length > LIMITS.patternLength) {
    throw new SpecplanError(
      "invalid_call",
      `The tool to explain must be a name of at most ${LIMITS.patternLength} characters, not ${quote(query)}.`,
    );
  }
  const candidates = candidatesOf(view);
  const found = select(query, candidates);
  if (found.length === 0) {
    const near = suggestions(
      query,
      candidates.flatMap(({ names }) => names),
    );
    return { matches: [], suggestions: near, text: noMatchText(query, near, view.servers) };
  }
  const matches = found.slice(0, MOST_MATCHES).map((candidate) => candidate.match());
  const more =
    found.length > matches.length
      ? [`${found.length - matches.length} more tools match. Narrow the name to see them.`]
      : [];
  return { matches, suggestions: [], text: [...matches.map(explanationText), ...more].join("\n\n") };
}
