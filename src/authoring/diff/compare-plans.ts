import differenceBy from "lodash/differenceBy";
import { SpecplanError } from "../../common/errors";
import { toArray } from "../../common/json";
import { quote } from "../../common/text";
import type { PlannedTool, Result, TraceStep } from "../../engine";
import { surfacesOf, type EntrySurface } from "../../plan/entries";
import { withCauses } from "../../plan/match";
import type { Plan } from "../../plan/plan";

/**
 * `widened`: the model can do more. `narrowed`: less. `moved`: it reaches the same tool another way.
 * `reworded`: the tool's definition differs.
 */
export type Direction = "widened" | "narrowed" | "moved" | "reworded";

export interface Difference {
  /** A key, or null where the whole plan starts or stops failing. */
  readonly tool: string | null;
  readonly direction: Direction;
  readonly gained: readonly EntrySurface[];
  readonly lost: readonly EntrySurface[];
  /** Said where surfaces do not tell the story. */
  readonly note: string;
  readonly rule: string;
}

export type Outcome = Plan | SpecplanError;

export async function attempt(plan: Promise<Plan>): Promise<Outcome> {
  try {
    return await plan;
  } catch (error) {
    if (error instanceof SpecplanError) return error;
    throw error;
  }
}

interface Side {
  readonly steps: () => TraceStep[];
  readonly tool: PlannedTool;
  readonly surfaces: readonly EntrySurface[];
  readonly checks: () => Check[];
}

/** Something that stands between a call and its tool. */
interface Check {
  readonly words: string;
  readonly rule?: string;
}

function checksOn({ calls }: Result, index: number): Check[] {
  return [
    ...calls.rules(index).map(({ decision, rule }) => ({ words: `a rule that may ${decision}`, rule })),
    ...Object.keys(calls.terms(index, "model").bound).map((name) => ({ words: `a bound ${quote(name)}` })),
  ];
}

function byKey(plan: Plan): Map<string, Side> {
  const sides = new Map<string, Side>();
  plan.result.tools.forEach((tool, index) => {
    const key = `${tool.source} ${tool.names.key}`;
    if (!sides.has(key) || tool.status === "registered")
      sides.set(key, {
        steps: () => plan.result.trace.steps(index),
        tool,
        surfaces: surfacesOf(plan.entries[index]!),
        checks: () => checksOn(plan.result, index),
      });
  });
  return sides;
}

/** The changed rule that had a part in the tool's fate, on either side. */
function blame(sides: readonly Side[], changed: ReadonlySet<string>): string {
  const decisive = sides.map(({ tool }) => tool.reason.rule);
  const traced = (): string[] =>
    sides
      .flatMap(({ steps }) => steps().reverse().flatMap(withCauses))
      .sort((a, b) => Number(a.outcome === "failed") - Number(b.outcome === "failed"))
      .map(({ rule }) => rule);
  return decisive.find((rule) => changed.has(rule)) ?? traced().find((rule) => changed.has(rule)) ?? decisive[0]!;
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
  const definition = ({ description, parameters, grammar, wire, patch, source }: PlannedTool): string =>
    JSON.stringify([wire.namespace, wire.name, description, parameters, grammar, source === "hosted" && patch]);
  return definition(was) === definition(is) ? undefined : { direction: "reworded", note: "has another definition" };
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
  const direction =
    followsOthers || (gained.length > 0 && lost.length > 0) ? "moved" : gained.length > 0 ? "widened" : "narrowed";
  return { direction, gained, lost, note: "" };
}

/** A difference of one tool, with its rule if that is known. */
type Change = Omit<Difference, "tool" | "rule"> & Pick<Check, "rule">;

/** It sees a call rule come or go, and not what the rule asks of the arguments. */
function changedChecks(was: Side | undefined, is: Side | undefined): Change[] {
  if (!was?.surfaces.length || !is?.surfaces.length) return [];
  const [before, after] = [was.checks(), is.checks()];
  const only = (some: Check[], others: Check[], direction: Direction, verb: string): Change[] =>
    differenceBy(some, others, JSON.stringify).map(({ words, rule }) => ({
      direction,
      gained: [],
      lost: [],
      note: `calls ${verb} ${words}`,
      rule,
    }));
  return [...only(before, after, "widened", "no longer face"), ...only(after, before, "narrowed", "now face")];
}

export function comparePlans(before: Outcome, after: Outcome, changed: ReadonlySet<string>): Difference[] {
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
  const [was, is] = [byKey(before), byKey(after)];
  return [...new Set([...was.keys(), ...is.keys()])].flatMap((key) => {
    const pair = [was.get(key), is.get(key)] as const;
    const sides = pair.filter((side) => side !== undefined).reverse();
    const found: Change[] = [...toArray(differenceOf(...pair)), ...changedChecks(...pair)];
    return found.map((each) => ({ ...each, tool: sides[0]!.tool.names.key, rule: each.rule ?? blame(sides, changed) }));
  });
}
