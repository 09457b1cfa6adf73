// Finds the tools of a plan that a name or glob refers to, each with the trace of the rules that acted on it.
import type { CallRule, PlannedTool, PlanResult, TraceStep } from "../../../core/engine";
import { entryOf, type Entry } from "../../../core/plan/entries";
import { aliasesOf } from "../../../core/tools/names/spellings";
import { matchesGlob } from "../../../util/glob";

/** A tool's entry, with the trace of the rules that acted on it in each phase. */
export interface Match extends Entry {
  /** False for a tool that a pack defines but no rule registered. */
  readonly offered: boolean;
  readonly steps: readonly TraceStep[];
  /** The call rules and result rules that could fire for this tool. */
  readonly callRules: readonly CallRule[];
  /** Why the engine itself left the tool out, such as a duplicate id or an unusable schema. Otherwise null. */
  readonly outcome: string | null;
}

/** A tool that a query may name. `match` builds the trace, which is costly, so it runs only for selected tools. */
export interface MatchCandidate {
  readonly names: readonly string[];
  readonly server: string;
  match(): Match;
}

/** The trace step, followed by all the steps that it depends on. */
export function withCauses(step: TraceStep): TraceStep[] {
  return [step, ...step.causes.flatMap(withCauses)];
}

export function candidatesOf({ tools, trace, calls }: PlanResult): MatchCandidate[] {
  const candidate = (
    tool: PlannedTool,
    traceOf: () => Pick<Match, "steps" | "callRules">,
    definedId?: string,
  ): MatchCandidate => ({
    names: definedId === undefined ? aliasesOf(tool) : [...aliasesOf(tool), definedId],
    server: tool.names.server,
    match: () => ({ ...entryOf(tool), offered: definedId === undefined, ...traceOf(), outcome: tool.outcome ?? null }),
  });
  return [
    ...tools.map((tool, index) =>
      candidate(tool, () => ({ steps: trace.steps(index), callRules: calls.rules(index) })),
    ),
    ...trace.unoffered().map(({ tool, steps, id }) => candidate(tool, () => ({ steps: steps(), callRules: [] }), id)),
  ];
}

/** The tools that have exactly this name. If there are none, the query is read as a glob or a server's name. */
export function selectCandidates(query: string, candidates: readonly MatchCandidate[]): MatchCandidate[] {
  const exact = candidates.filter(({ names }) => names.includes(query));
  if (exact.length > 0) return exact;
  return candidates.filter(
    ({ names, server }) => (server !== "" && server === query) || names.some((name) => matchesGlob(name, query)),
  );
}

export function findMatches(query: string, result: PlanResult): Match[] {
  return selectCandidates(query, candidatesOf(result)).map((candidate) => candidate.match());
}
