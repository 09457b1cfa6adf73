import { SpecplanError } from "../../common/errors";
import type { Tool } from "../../engine/tool";
import { surfacesOf, type EntrySurface } from "../../plan/entries";
import { makePlan } from "../../plan/make-plan";
import type { Plan } from "../../plan/plan";
import { Tracer, withCauses } from "../../plan/trace";
import type { Release } from "../../policy/store";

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

export async function attempt(release: Release, step: unknown): Promise<Outcome> {
  try {
    return await makePlan(release, step);
  } catch (error) {
    if (error instanceof SpecplanError) return error;
    throw error;
  }
}

interface Side {
  readonly plan: Plan;
  readonly tool: Tool;
  readonly surfaces: readonly EntrySurface[];
}

function byKey(plan: Plan): Map<string, Side> {
  const sides = new Map<string, Side>();
  plan.view.tools.forEach((tool, index) => {
    const key = `${tool.offer.source} ${tool.offer.key}`;
    if (!sides.has(key) || tool.isRegistered)
      sides.set(key, { plan, tool, surfaces: surfacesOf(plan.entries[index]!) });
  });
  return sides;
}

/** The changed rule that had a part in the tool's fate, on either side. */
function blame(sides: readonly Side[], changed: ReadonlySet<string>): string {
  const decisive = sides.map(({ tool }) => tool.reason.rule);
  const traced = (): string[] =>
    sides
      .flatMap(({ plan, tool }) => new Tracer(plan.view.state).steps(tool, []).reverse().flatMap(withCauses))
      .sort((a, b) => Number(a.outcome === "failed") - Number(b.outcome === "failed"))
      .map(({ rule }) => rule);
  return decisive.find((rule) => changed.has(rule)) ?? traced().find((rule) => changed.has(rule)) ?? decisive[0]!;
}

function searchesMore(was: Tool, is: Tool): boolean {
  const [a, b] = [was.state.patch ?? {}, is.state.patch ?? {}];
  const moreDomains =
    a.allowedDomains !== undefined && !b.allowedDomains?.every((domain) => a.allowedDomains!.includes(domain));
  return (
    moreDomains ||
    (a.externalAccess === false && b.externalAccess !== false) ||
    (a.externalAccess !== false && a.indexedAccess === true && !b.indexedAccess && b.externalAccess !== false)
  );
}

function sameSurfaces(was: Tool, is: Tool): Pick<Difference, "direction" | "note"> | undefined {
  if (is.offer.source === "hosted") {
    if (searchesMore(was, is)) return { direction: "widened", note: "searches more of the web" };
    if (searchesMore(is, was)) return { direction: "narrowed", note: "searches less of the web" };
  }
  const definition = ({ spec, wire, state, offer }: Tool): string =>
    JSON.stringify([
      wire.namespace,
      wire.name,
      spec?.description,
      spec?.parameters,
      spec?.grammar,
      offer.source === "hosted" && state.patch,
    ]);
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
    (was ?? is)!.tool.offer.kind === "search" && [was, is].every((side) => side?.tool.state.status !== "denied");
  const direction =
    followsOthers || (gained.length > 0 && lost.length > 0) ? "moved" : gained.length > 0 ? "widened" : "narrowed";
  return { direction, gained, lost, note: "" };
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
    const difference = differenceOf(was.get(key), is.get(key));
    const sides = [is.get(key), was.get(key)].filter((side) => side !== undefined);
    return difference ? [{ ...difference, tool: sides[0]!.tool.offer.key, rule: blame(sides, changed) }] : [];
  });
}
