import { matchesGlob } from "../../util/glob";
import type { CallRule, PlannedTool, PlanResult, TraceStep } from "../engine";
import { aliasesOf } from "../tools/spellings";
import { entryOf, type Entry } from "./entries";

/** A tool's entry, and its way through the phases. */
export interface Match extends Entry {
  /** False for a tool that a pack defines and no rule registered. */
  readonly offered: boolean;
  readonly steps: readonly TraceStep[];
  /** Those that could stop some call to it. */
  readonly callRules: readonly CallRule[];
  /** Set where the core settled its fate, as with a duplicate id or an unusable schema. */
  readonly outcome: string | null;
}

/** A tool that a query may name. */
export interface Candidate {
  readonly names: readonly string[];
  readonly server: string;
  match(): Match;
}

export function withCauses(step: TraceStep): TraceStep[] {
  return [step, ...step.causes.flatMap(withCauses)];
}

export function candidatesOf({ tools, trace, calls }: PlanResult): Candidate[] {
  const candidate = (
    tool: PlannedTool,
    way: () => Pick<Match, "steps" | "callRules">,
    definedId?: string,
  ): Candidate => ({
    names: definedId === undefined ? aliasesOf(tool) : [...aliasesOf(tool), definedId],
    server: tool.names.server,
    match: () => ({ ...entryOf(tool), offered: definedId === undefined, ...way(), outcome: tool.outcome ?? null }),
  });
  return [
    ...tools.map((tool, index) =>
      candidate(tool, () => ({ steps: trace.steps(index), callRules: calls.rules(index) })),
    ),
    ...trace.unoffered().map(({ tool, steps, id }) => candidate(tool, () => ({ steps: steps(), callRules: [] }), id)),
  ];
}

/** An exact name wins. Failing that, the query is a glob or a server's name. */
export function select(query: string, candidates: readonly Candidate[]): Candidate[] {
  const exact = candidates.filter(({ names }) => names.includes(query));
  if (exact.length > 0) return exact;
  return candidates.filter(
    ({ names, server }) => (server !== "" && server === query) || names.some((name) => matchesGlob(name, query)),
  );
}

export function findMatches(query: string, result: PlanResult): Match[] {
  return select(query, candidatesOf(result)).map((candidate) => candidate.match());
}
