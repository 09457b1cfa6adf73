// What differs between two plans of one step.
import { SpecplanError } from "../../../util/errors";
import { toArray } from "../../../util/json";
import type { PlannedTool } from "../../../core/engine";
import type { ToolCall } from "../../../core/plan/authorize";
import { surfacesOf, type EntrySurface } from "../../../core/plan/entries";
import type { Plan } from "../plan";
import { limitsOnlyIn, rulesOnlyIn, type Side as Place } from "./checks";

/**
 * `widened`: the model can do more. `narrowed`: less. `moved`: it reaches the same tool another way.
 * `reworded`: the tool's definition differs.
 */
export const DIRECTIONS = ["widened", "narrowed", "moved", "reworded"] as const;
export type Direction = (typeof DIRECTIONS)[number];

export type Outcome = Plan | SpecplanError;

export async function attempt(plan: Promise<Plan>): Promise<Outcome> {
  try {
    return await plan;
  } catch (error) {
    if (error instanceof SpecplanError) return error;
    throw error;
  }
}

export interface Difference {
  /** A key, or null where it is about a lock, or the whole plan starts or stops failing. */
  readonly tool: string | null;
  readonly direction: Direction;
  readonly gained: readonly EntrySurface[];
  readonly lost: readonly EntrySurface[];
  /** Said where surfaces do not tell the story. */
  readonly note: string;
  readonly rule: string;
  /** One that is decided otherwise. */
  readonly call?: ToolCall;
}

export interface Side extends Place {
  readonly tool: PlannedTool;
  readonly surfaces: readonly EntrySurface[];
}

export function byKey(plan: Plan): Map<string, Side> {
  const sides = new Map<string, Side>();
  plan.result.tools.forEach((tool, index) => {
    const key = `${tool.source} ${tool.names.key}`;
    if (!sides.has(key) || tool.status === "registered")
      sides.set(key, { plan, index, tool, surfaces: surfacesOf(plan.entries[index]!) });
  });
  return sides;
}

/** The changed rule that had a part in the tool's fate, on either side. */
export function blame(sides: readonly Side[], changed: ReadonlySet<string>, otherwise?: string): string {
  const decisive = sides.map(({ tool }) => tool.reason.rule);
  const traced = (): string[] =>
    sides
      .flatMap(({ plan, index }) => plan.result.trace.outcomes(index))
      .filter(({ rule }) => changed.has(rule))
      .sort((a, b) => Number(a.outcome === "failed") - Number(b.outcome === "failed"))
      .map(({ rule }) => rule);
  return decisive.find((rule) => changed.has(rule)) ?? traced()[0] ?? otherwise ?? decisive[0]!;
}

function searchesMore(was: PlannedTool, is: PlannedTool): boolean {
  const [a, b] = [was.patch ?? {}, is.patch ?? {}];
  const moreDomains =
    a.allowedDomains !== undefined && !b.allowedDomains?.every((domain) => a.allowedDomains!.includes(domain));
  return (
    moreDomains ||
    (a.externalAccess === false && b.externalAccess !== false) ||
    (a.externalAccess !== false && a.indexedAccess === true && !b.indexedAccess && b.externalAccess !== false)
  );
}

function sameSurfaces(was: PlannedTool, is: PlannedTool): Pick<Difference, "direction" | "note"> | undefined {
  if (is.source === "hosted") {
    if (searchesMore(was, is)) return { direction: "widened", note: "searches more of the web" };
    if (searchesMore(is, was)) return { direction: "narrowed", note: "searches less of the web" };
  }
  const definition = ({ description, parameters, grammar, wire, patch, source }: PlannedTool): unknown[] => [
    ...[wire.namespace, wire.name, description, parameters, grammar],
    source === "hosted" && patch,
  ];
  const before = definition(was);
  return definition(is).every((part, at) => part === before[at] || JSON.stringify(part) === JSON.stringify(before[at]))
    ? undefined
    : { direction: "reworded", note: "has another definition" };
}

/** A tool that is listed since search has loaded it is still reached through search. */
function hasMoreWays(side: Side | undefined, than: Side | undefined): boolean {
  const ways = (each: Side | undefined): EntrySurface[] =>
    each?.surfaces.filter((surface) => surface !== "listed" || !each.plan.entries[each.index]!.loaded) ?? [];
  return ways(side).some((way) => !ways(than).includes(way));
}

function differenceOf(was: Side | undefined, is: Side | undefined): Omit<Difference, "tool" | "rule"> | undefined {
  const [before, after] = [was?.surfaces ?? [], is?.surfaces ?? []];
  const gained = after.filter((surface) => !before.includes(surface));
  const lost = before.filter((surface) => !after.includes(surface));
  if (gained.length + lost.length === 0) {
    const change = after.length > 0 ? sameSurfaces(was!.tool, is!.tool) : undefined;
    return change && { ...change, gained, lost };
  }
  // Search comes and goes with what is deferred, which gives the model nothing new unless a deny is behind it.
  const followsOthers =
    (was ?? is)!.tool.kind === "search" && [was, is].every((side) => side?.tool.status !== "denied");
  const [gains, loses] = [hasMoreWays(is, was), hasMoreWays(was, is)];
  const direction = followsOthers || gains === loses ? "moved" : gains ? "widened" : "narrowed";
  return { direction, gained, lost, note: "" };
}

/** A difference of one tool, with its rule if that is known. */
type Change = Omit<Difference, "tool" | "rule"> & { readonly rule?: string };

function changedChecks(was: Side | undefined, is: Side | undefined, guessesAtCalls: boolean): Change[] {
  if (was?.tool.status !== "registered" || is?.tool.status !== "registered") return [];
  const only = (strict: Side, lax: Side, direction: Direction, verb: string): Change[] =>
    [...(guessesAtCalls ? rulesOnlyIn(strict, lax) : []), ...limitsOnlyIn(strict, lax)].map(({ words, rule }) => ({
      direction,
      gained: [],
      lost: [],
      note: `calls ${verb} ${words}`,
      rule,
    }));
  return [...only(was, is, "widened", "no longer face"), ...only(is, was, "narrowed", "now face")];
}

/** @param guessesAtCalls A call rule that comes or goes counts, since no call will be tried. */
export function comparePlans(
  before: Outcome,
  after: Outcome,
  changed: ReadonlySet<string>,
  guessesAtCalls = false,
): Difference[] {
  if (before instanceof SpecplanError || after instanceof SpecplanError) {
    if (before instanceof SpecplanError && after instanceof SpecplanError) return [];
    const error = (after instanceof SpecplanError ? after : before) as SpecplanError & { rule?: string };
    const [direction, verb] =
      error === after ? (["narrowed", "now fails"] as const) : (["widened", "no longer fails"] as const);
    return [
      {
        tool: null,
        direction,
        gained: [],
        lost: [],
        note: `${verb} with ${error.code}: ${error.message}`,
        rule: error.rule ?? "a declared fact",
      },
    ];
  }
  return [...compareTools(before, after, changed, guessesAtCalls)].flat();
}

/** The same for one tool at a time, so that a caller can pause between two. */
export function* compareTools(
  before: Plan,
  after: Plan,
  changed: ReadonlySet<string>,
  guessesAtCalls: boolean,
): Generator<Difference[]> {
  const [was, is] = [byKey(before), byKey(after)];
  for (const key of new Set([...was.keys(), ...is.keys()])) {
    const pair = [was.get(key), is.get(key)] as const;
    const sides = pair.filter((side) => side !== undefined).reverse();
    const found: Change[] = [...toArray(differenceOf(...pair)), ...changedChecks(...pair, guessesAtCalls)];
    yield found.map((each) => ({ ...each, tool: sides[0]!.tool.names.key, rule: each.rule ?? blame(sides, changed) }));
  }
}
