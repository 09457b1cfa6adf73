import { getOrInsert } from "../../common/caches";
import { SpecplanError } from "../../common/errors";
import { isArray, isObject, overlay, type JsonObject } from "../../common/json";
import { PlanMaker } from "../../plan/make-plan";
import type { Release } from "../../policy/store";
import { prepareCatalog } from "../../step/catalog";
import type { Catalog } from "../../step/types";
import { changedRules } from "./changed-rules";
import { attempt, comparePlans, type Difference } from "./compare-plans";
import { deriveSteps } from "./derive-steps";

/** The tools that change in one way, by one rule. */
export interface Effect extends Omit<Difference, "tool"> {
  readonly tools: string[];
  /** A step that shows it, or the name of a given step that does. */
  readonly example: JsonObject | string;
}

export interface DiffReport {
  readonly effects: readonly Effect[];
  readonly coverage: {
    readonly changedRules: readonly string[];
    /** Changed rules that fired in no step, so whose effect is unknown. */
    readonly notExercised: readonly string[];
    readonly givenSteps: number;
    readonly derivedSteps: number;
    readonly variedFacts: readonly string[];
    readonly notVaried: readonly string[];
    readonly isTruncated: boolean;
  };
}

export interface DiffOptions {
  /** By name. */
  readonly steps?: ReadonlyMap<string, unknown>;
  /** Real catalogs, which derived steps use beside made-up tools. */
  readonly catalogs?: Readonly<Record<string, Catalog>>;
  readonly derive?: boolean;
}

const ORDER = ["widened", "narrowed", "moved", "reworded"];
const identityOf = ({ direction, gained, lost, note, rule }: Difference): string =>
  JSON.stringify([direction, gained, lost, note, rule]);

/** Smaller forms of a step: with one tool, without each supplied kind of tool, without the default environment. */
function* simplifications(step: JsonObject, key: string | null): Generator<(step: JsonObject) => JsonObject> {
  for (const part of ["extensionTools", "dynamicTools", "mcp", "environments"])
    yield (current) => Object.fromEntries(Object.entries(current).filter(([name]) => name !== part));
  for (const [server, catalog] of Object.entries(isObject(step.mcp) ? step.mcp : {})) {
    const tool =
      isObject(catalog) &&
      isArray(catalog.tools) &&
      catalog.tools.filter(isObject).find(({ name }) => `${server}/${name as string}` === key);
    if (tool)
      yield (current) => ({
        ...current,
        mcp: { [server]: { tools: [{ name: tool.name, annotations: tool.annotations }] } },
      });
  }
}

/** Compares what two releases give, over given steps and over steps derived from the rules that differ. */
export async function diff(before: Release, after: Release, options: DiffOptions = {}): Promise<DiffReport> {
  const { steps = new Map<string, unknown>(), catalogs = {}, derive = true } = options;
  const changed = changedRules(before, after);
  const names = new Set(changed.map(({ rule }) => rule.name));
  const maker = new PlanMaker();
  const fired = new Set<string>();
  const effects = new Map<string, Effect>();

  const compare = async (step: unknown, mustPlan = false): Promise<Difference[]> => {
    const outcomes = [await attempt(maker.make(before, step)), await attempt(maker.make(after, step))] as const;
    if (mustPlan && outcomes[0] instanceof SpecplanError && outcomes[1] instanceof SpecplanError) throw outcomes[1];
    for (const outcome of outcomes) {
      for (const rule of outcome instanceof SpecplanError
        ? [(outcome as { rule?: string }).rule ?? ""]
        : outcome.result.trace.fired())
        fired.add(rule);
    }
    return comparePlans(...outcomes, names);
  };
  const smallest = async (step: JsonObject, difference: Difference): Promise<JsonObject> => {
    let best = step;
    for (const simplify of simplifications(step, difference.tool)) {
      const shown = await compare(simplify(best));
      if (shown.some((other) => other.tool === difference.tool && identityOf(other) === identityOf(difference)))
        best = simplify(best);
    }
    return JSON.parse(JSON.stringify(best)) as JsonObject;
  };
  const record = async (step: unknown, name?: string): Promise<void> => {
    for (const difference of await compare(step, name !== undefined)) {
      const { tool, ...rest } = difference;
      const example =
        effects.get(identityOf(difference))?.example ?? name ?? (await smallest(step as JsonObject, difference));
      const { tools } = getOrInsert(effects, identityOf(difference), (): Effect => ({ ...rest, tools: [], example }));
      if (tool !== null && !tools.includes(tool)) tools.push(tool);
    }
  };

  for (const [name, step] of steps) await record(step, name);
  const derived =
    derive && before.revision !== after.revision ? await deriveSteps(changed, [before, after]) : undefined;
  const toolSets = (derived?.tools ?? []).map((tools) => {
    const servers = Object.entries({ ...(tools.mcp as Record<string, Catalog>), ...catalogs });
    return { ...tools, mcp: Object.fromEntries(servers.map(([server, catalog]) => [server, prepareCatalog(catalog)])) };
  });
  for (const step of derived?.steps ?? []) for (const tools of toolSets) await record(overlay(step, tools));

  return {
    effects: [...effects.values()].sort((a, b) => ORDER.indexOf(a.direction) - ORDER.indexOf(b.direction)),
    coverage: {
      changedRules: [...names],
      notExercised: [...names].filter((name) => !fired.has(name)),
      givenSteps: steps.size,
      derivedSteps: (derived?.steps.length ?? 0) * toolSets.length,
      variedFacts: derived?.varied ?? [],
      notVaried: derived?.notVaried ?? [],
      isTruncated: derived?.isTruncated ?? false,
    },
  };
}
