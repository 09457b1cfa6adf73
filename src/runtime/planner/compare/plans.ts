// Compares two plans of the same step, tool by tool.
import omit from "lodash/omit";
import sortBy from "lodash/sortBy";
import type { PlannedTool } from "../../../core/engine";
import type { ToolCall } from "../../../core/plan/authorize";
import { surfacesOf, type EntrySurface } from "../../../core/plan/entries";
import { SpecplanError } from "../../../util/errors";
import { toArray } from "../../../util/json";
import type { Plan } from "../plan";
import { limitsOnlyIn, rulesOnlyIn } from "./call-restrictions";
import type { CallRestriction, ToolInPlan } from "./residual-rules";
import { hiddenOnlyIn, labelsOnlyIn } from "./result-restrictions";

/**
 * `widened`: the model can do more. `narrowed`: it can do less. `moved`: it reaches the same tool by another path.
 * `reworded`: the tool's definition differs.
 */
export const DIRECTIONS = ["widened", "narrowed", "moved", "reworded"] as const;
export type Direction = (typeof DIRECTIONS)[number];

export type PlanOrError = Plan | SpecplanError;

/** Resolves to the plan, or to the `SpecplanError` that planning failed with. */
export async function planOrError(plan: Promise<Plan>): Promise<PlanOrError> {
  try {
    return await plan;
  } catch (error) {
    if (error instanceof SpecplanError) return error;
    throw error;
  }
}

export interface PlanDifference {
  /** The tool's key. Null if the difference is about a lock, or if the whole plan starts or stops failing. */
  readonly tool: string | null;
  readonly direction: Direction;
  readonly gained: readonly EntrySurface[];
  readonly lost: readonly EntrySurface[];
  /** Describes a difference that `gained` and `lost` do not show. Otherwise empty. */
  readonly note: string;
  readonly rule: string;
  /** An example of a call that the two plans decide differently. */
  readonly call?: ToolCall;
}

export interface ComparedTool extends ToolInPlan {
  readonly tool: PlannedTool;
  readonly surfaces: readonly EntrySurface[];
}

/** A plan's tools by source and key. If several tools share both, the registered tool is used. */
export function toolsByKey(plan: Plan): Map<string, ComparedTool> {
  const versions = new Map<string, ComparedTool>();
  plan.result.tools.forEach((tool, index) => {
    const key = `${tool.source} ${tool.names.key}`;
    if (!versions.has(key) || tool.status === "registered")
      versions.set(key, { plan, index, tool, surfaces: surfacesOf(plan.entries[index]!) });
  });
  return versions;
}

/** Picks the rule to report for a difference: preferably a changed rule that affected the tool in either plan. */
export function responsibleRule(
  versions: readonly ComparedTool[],
  changed: ReadonlySet<string>,
  otherwise?: string,
): string {
  const decisive = versions.map(({ tool }) => tool.reason.rule);
  const traced = (): string[] =>
    versions
      .flatMap(({ plan, index }) => plan.result.trace.outcomes(index))
      .filter(({ rule }) => changed.has(rule))
      .sort((a, b) => Number(a.outcome === "failed") - Number(b.outcome === "failed"))
      .map(({ rule }) => rule);
  return decisive.find((rule) => changed.has(rule)) ?? traced()[0] ?? otherwise ?? decisive[0]!;
}

function searchesMore(oldTool: PlannedTool, newTool: PlannedTool): boolean {
  const [a, b] = [oldTool.patch ?? {}, newTool.patch ?? {}];
  const moreDomains =
    a.allowedDomains !== undefined && !b.allowedDomains?.every((domain) => a.allowedDomains!.includes(domain));
  return (
    moreDomains ||
    (a.externalAccess === false && b.externalAccess !== false) ||
    (a.externalAccess !== false && a.indexedAccess === true && !b.indexedAccess && b.externalAccess !== false)
  );
}

/** The difference, if any, of a tool that has the same surfaces in both plans. */
function definitionDifference(
  oldTool: PlannedTool,
  newTool: PlannedTool,
): Pick<PlanDifference, "direction" | "note"> | undefined {
  if (newTool.source === "hosted") {
    if (searchesMore(oldTool, newTool)) return { direction: "widened", note: "searches more of the web" };
    if (searchesMore(newTool, oldTool)) return { direction: "narrowed", note: "searches less of the web" };
  }
  const definition = ({ description, parameters, grammar, wire, patch, source }: PlannedTool): unknown[] => [
    ...[wire.namespace, wire.name, description, parameters, grammar],
    source === "hosted" && patch,
  ];
  const before = definition(oldTool);
  return definition(newTool).every(
    (part, at) => part === before[at] || JSON.stringify(part) === JSON.stringify(before[at]),
  )
    ? undefined
    : { direction: "reworded", note: "has another definition" };
}

/**
 * True if `version` has a surface that `than` lacks. A tool that is listed only because a search loaded it does not
 * count as listed.
 */
function hasExtraSurface(version: ComparedTool | undefined, than: ComparedTool | undefined): boolean {
  const paths = (each: ComparedTool | undefined): EntrySurface[] =>
    each?.surfaces.filter((surface) => surface !== "listed" || !each.plan.entries[each.index]!.loaded) ?? [];
  return paths(version).some((path) => !paths(than).includes(path));
}

function differenceOf(
  oldTool: ComparedTool | undefined,
  newTool: ComparedTool | undefined,
): Omit<PlanDifference, "tool" | "rule"> | undefined {
  const [before, after] = [oldTool?.surfaces ?? [], newTool?.surfaces ?? []];
  const gained = after.filter((surface) => !before.includes(surface));
  const lost = before.filter((surface) => !after.includes(surface));
  if (gained.length + lost.length === 0) {
    const change = after.length > 0 ? definitionDifference(oldTool!.tool, newTool!.tool) : undefined;
    return change && { ...change, gained, lost };
  }
  // The search tool appears and disappears with the deferred tools. That gives the model nothing new, unless a rule
  // denied the search tool.
  const followsOthers =
    (oldTool ?? newTool)!.tool.kind === "search" &&
    [oldTool, newTool].every((version) => version?.tool.status !== "denied");
  const [gains, loses] = [hasExtraSurface(newTool, oldTool), hasExtraSurface(oldTool, newTool)];
  const direction = followsOthers || gains === loses ? "moved" : gains ? "widened" : "narrowed";
  return { direction, gained, lost, note: "" };
}

/** A difference in one tool, with the rule that caused it if that is known. */
type ToolDifference = Omit<PlanDifference, "tool" | "rule"> & Omit<CallRestriction, "description">;

function restrictionDifferences(
  oldTool: ComparedTool | undefined,
  newTool: ComparedTool | undefined,
  changed: ReadonlySet<string>,
  includesCallRules: boolean,
): ToolDifference[] {
  if (oldTool?.tool.status !== "registered" || newTool?.tool.status !== "registered") return [];
  const finders = [...(includesCallRules ? [rulesOnlyIn, hiddenOnlyIn, labelsOnlyIn] : []), limitsOnlyIn];
  const only = (strict: ComparedTool, lax: ComparedTool, direction: Direction, verb: string): ToolDifference[] =>
    finders
      .flatMap((find) => find(strict, lax, changed))
      .map(({ description, ...rest }) => ({
        direction,
        gained: [],
        lost: [],
        note: `calls ${verb} ${description}`,
        ...rest,
      }));
  return [...only(oldTool, newTool, "widened", "no longer face"), ...only(newTool, oldTool, "narrowed", "now face")];
}

/**
 * Lists the differences between two plans, either of which may have failed.
 *
 * @param changed The names of the rules that differ between the two policies.
 * @param includesCallRules If true, a call rule or a result rule that may act on other calls is a difference. For a
 * caller that tries no calls.
 */
export function comparePlans(
  before: PlanOrError,
  after: PlanOrError,
  changed: ReadonlySet<string>,
  includesCallRules = false,
): PlanDifference[] {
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
  // A bind affects every tool that takes undeclared keys. The tools that declare the key matter most, so they go first.
  const differences = [...compareTools(before, after, changed, includesCallRules)].flat();
  return sortBy(differences, ({ isUndeclared = false }) => isUndeclared).map((each) => omit(each, "isUndeclared"));
}

/** Like `comparePlans`, but yields one tool's differences at a time, so that the caller can pause in between. */
export function* compareTools(
  before: Plan,
  after: Plan,
  changed: ReadonlySet<string>,
  includesCallRules: boolean,
): Generator<(PlanDifference & ToolDifference)[]> {
  const [oldTools, newTools] = [toolsByKey(before), toolsByKey(after)];
  for (const key of new Set([...oldTools.keys(), ...newTools.keys()])) {
    const pair = [oldTools.get(key), newTools.get(key)] as const;
    const versions = pair.filter((version) => version !== undefined).reverse();
    const found: ToolDifference[] = [
      ...toArray(differenceOf(...pair)),
      ...restrictionDifferences(...pair, changed, includesCallRules),
    ];
    yield found.map((each) => ({
      ...each,
      tool: versions[0]!.tool.names.key,
      rule: each.rule ?? responsibleRule(versions, changed),
    }));
  }
}
