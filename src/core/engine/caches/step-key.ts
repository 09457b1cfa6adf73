import { digest } from "../../../util/hash";
import { own, type JsonObject } from "../../../util/json";
import { DEFINITION_ROOT, VALUES_ROOT } from "../../policy/facts";
import { factsReadBy, withKeyFacts, type Fact, type FactPath, type Policy } from "../../policy/model";
import { Level } from "../../policy/terms";
import type { ActiveToggles } from "../../policy/toggles";
import type { StepContext, HostTool } from "../../step/context";
import type { Facts } from "../facts";
import { STEP } from "../tool";

/** The facts that rules, phases and tools read, with those that their paths go through. */
export function factsUsedBy({ rules, phases, tools }: Policy): Set<Fact> {
  return withKeyFacts([
    ...[...rules.values()].flatMap(factsReadBy),
    ...phases.flatMap(({ order }) => order.map(({ fact }) => fact)),
    ...[...tools.values()].flatMap(({ namespaceFrom }) => namespaceFrom ?? []),
  ]);
}

/** All of the step that a path can lead to: what stands before its first key that depends on a tool. */
function reachOf(path: FactPath, context: StepContext, facts: Facts): unknown {
  let value: unknown = context.data;
  for (const key of path) {
    if (typeof value !== "object" || value === null || (typeof key !== "string" && key.level > Level.step)) break;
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

/** Catalogs, values and tools' definitions are in a key already. */
const COVERED: readonly unknown[] = ["mcp", VALUES_ROOT, DEFINITION_ROOT];

/** Two steps over the same catalogs have one key only if they agree on all that the policy can read or show. */
export class StepKey {
  readonly #ofStep: readonly Fact[];
  readonly #paths: readonly FactPath[];

  constructor(used: ReadonlySet<Fact>, { facts }: Policy) {
    // A server's facts are checked whether a rule reads them or not. A call reads `calledTools` anew.
    const ofTools = [...facts.values()].filter(
      (fact) => fact.level === Level.server || ((fact.level > Level.server || fact.perCall) && used.has(fact)),
    );
    const paths = ofTools.flatMap(({ from = [] }) => from);
    const keys = paths.flat().filter((key) => typeof key !== "string");
    this.#ofStep = [...new Set([...used, ...keys])].filter(
      ({ origin, level }) => origin === "step" && level === Level.step,
    );
    this.#paths = paths.filter(([root]) => !COVERED.includes(root));
  }

  of(context: StepContext, toggles: ActiveToggles, facts: Facts): string {
    const reached = this.#paths.map((path) => reachOf(path, context, facts));
    const text = JSON.stringify([
      context.api,
      context.loadedTools,
      hostTools(context.extension),
      hostTools(context.dynamic),
      toggles,
      this.#ofStep.map(({ slot }) => facts.ofStep[slot]),
      reached.map((value) => reached.indexOf(value)),
      [...new Set(reached)],
    ]);
    return digest(text, 64);
  }
}
