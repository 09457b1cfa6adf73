import { digest } from "../../../util/hash";
import { own, type JsonObject } from "../../../util/json";
import { CALLED_TOOLS_ROOT, DEFINITION_ROOT, VALUES_ROOT, WORKSPACE_ROOT } from "../../policy/fact-declaration";
import { readsAction } from "../../policy/facts";
import { EVERY_ITEM, factsReadBy, withInputs, type Fact, type FactPath, type Policy } from "../../policy/model";
import { Level } from "../../policy/terms";
import type { ActiveToggles } from "../../policy/toggles";
import type { StepContext, HostTool } from "../../step/context";
import type { FactStore } from "../facts/fact-store";
import { STEP } from "../tools/offered-tool";

/** The facts that rules, phases and tool definitions read, the history facts, and the inputs of all those. */
export function factsUsedBy({ facts, rules, phases, tools }: Policy): Set<Fact> {
  return withInputs([
    ...[...facts.values()].filter(({ history }) => history),
    ...[...rules.values()].flatMap(factsReadBy),
    ...phases.flatMap(({ order }) => order.map(({ fact }) => fact)),
    ...[...tools.values()].flatMap(({ namespaceFrom }) => namespaceFrom ?? []),
  ]);
}

/** The part of the step that a path can reach: the value before the first key that is `*` or depends on a tool. */
function reachOf(path: FactPath, context: StepContext, facts: FactStore): unknown {
  let value: unknown = context.data;
  for (const key of path) {
    const isOpen = typeof key === "string" ? key === EVERY_ITEM : key.level > Level.step;
    if (typeof value !== "object" || value === null || isOpen) break;
    value = own(value as JsonObject, typeof key === "string" ? key : (facts.read(key, STEP) as string));
  }
  return value;
}

/** A description that the tools of a namespace share is written once. */
function hostTools(tools: readonly HostTool[]): unknown[] {
  return tools.map(({ namespaceDescription, ...tool }, index) => [
    tool,
    namespaceDescription === tools[index - 1]?.namespaceDescription ? null : namespaceDescription.text,
  ]);
}

/** The result cache's key already covers catalogs, values and tool definitions. */
const COVERED: readonly unknown[] = ["mcp", VALUES_ROOT, DEFINITION_ROOT];

/**
 * The cache key of a step. Two steps with the same catalogs have the same key only if they agree on all that the policy
 * can read or show.
 */
export class StepKey {
  readonly #ofStep: readonly Fact[];
  readonly #paths: readonly FactPath[];

  /** @param tracksCalls True if history facts or labels check the step's `calledTools` for calls that they lack. */
  constructor(used: ReadonlySet<Fact>, { facts }: Policy, tracksCalls: boolean) {
    // A server's facts are validated whether or not a rule reads them. A call reads `calledTools` again.
    const ofTools = [...new Set([...facts.values(), ...used])].filter(
      (fact) => fact.level === Level.server || ((fact.level > Level.server || fact.perCall) && used.has(fact)),
    );
    const paths = [...ofTools.flatMap(({ from = [] }) => from), ...(tracksCalls ? [[CALLED_TOOLS_ROOT]] : [])];
    if (ofTools.some(readsAction)) paths.push([WORKSPACE_ROOT]);
    const keys = paths.flat().filter((key) => typeof key !== "string");
    this.#ofStep = [...new Set([...used, ...keys])].filter(
      ({ origin, level }) => origin === "step" && level === Level.step,
    );
    this.#paths = paths.filter(([root]) => !COVERED.includes(root));
  }

  of(context: StepContext, toggles: ActiveToggles, facts: FactStore): string {
    const reached = this.#paths.map((path) => reachOf(path, context, facts));
    const text = JSON.stringify([
      context.api,
      context.loadedTools,
      hostTools(context.extension),
      hostTools(context.dynamic),
      toggles,
      this.#ofStep.map(({ slot }) => facts.stepValues[slot]),
      reached.map((value) => reached.indexOf(value)),
      [...new Set(reached)],
    ]);
    return digest(text, 64);
  }
}
