import attempt from "lodash/attempt";
import isError from "lodash/isError";
import { own } from "../common/json";
import { quote } from "../common/text";
import { factsOf, pathsOf, toolId, type Fact } from "../policy/model";
import { Level, type Value } from "../policy/terms";
import type { CompiledPolicy } from "./caches/compiled-policy";
import type { Draft } from "./draft";
import { plannedTool } from "./planned-tool";
import type { PlannedTool, Trace, TraceStep } from "./result";
import { STEP, Tool, type Action, type State, type Target } from "./tool";

const DEEPEST_CAUSE = 4;

function settingOf(fact: Fact): [string, string][] {
  const path = pathsOf(fact).find((each) => each.startsWith("config."));
  return path === undefined || path.endsWith(fact.name) ? [] : [[fact.name, path.slice("config.".length)]];
}

/** The states that phases have left, from the first on. */
function historyOf(tool: Tool): State[] {
  const states: State[] = [];
  for (let state = tool.state; state.before; state = state.before) states.push(state);
  return states.reverse();
}

/** Tells, from a finished draft, what the engine evaluated. */
export class Tracer implements Trace {
  readonly #draft: Draft;
  readonly #compiled: CompiledPolicy;
  readonly #planned: readonly PlannedTool[];

  constructor(draft: Draft, compiled: CompiledPolicy, planned: readonly PlannedTool[]) {
    this.#draft = draft;
    this.#compiled = compiled;
    this.#planned = planned;
  }

  steps(index: number): TraceStep[] {
    const tool = this.#draft.registry.offered[index]!;
    const { denyEntries } = this.#planned[index]!;
    const judged = historyOf(tool).flatMap(({ actions, before }) =>
      actions.map((action) => this.#step(action, tool.asOf(before!), denyEntries)),
    );
    return [this.#step(tool.batch.action, STEP), ...judged];
  }

  unoffered(): ReturnType<Trace["unoffered"]> {
    const { policy, registry, actions, facts } = this.#draft;
    const offered = new Set(registry.offered.map((tool) => tool.origin.defined));
    return [...policy.tools.values()].flatMap((defined) => {
      if (offered.has(defined)) return [];
      const registers = actions.filter(
        ({ rule: { event } }) =>
          event.type === "register" && (event.params.tools as string[]).map(toolId).includes(defined.id),
      );
      const action = registers.find(({ outcome }) => outcome === "off") ?? registers[0];
      if (!action) return [];
      const text =
        action.outcome === "off"
          ? "The rule that would register it is switched off."
          : "The conditions of the rule that would register it do not hold.";
      const tool = plannedTool(
        Tool.alone(this.#compiled.definedTool(defined, facts), action),
        {},
        {
          rule: action.rule.name,
          text,
        },
      );
      return [{ tool, id: defined.id, steps: () => registers.map((each) => this.#step(each, STEP)) }];
    });
  }

  fired(): Set<string> {
    const { actions, registry } = this.#draft;
    const ofTools = [...new Set(registry.offered.flatMap(historyOf))].flatMap((state) => state.actions);
    const held = [...actions, ...ofTools].filter(({ outcome }) => outcome === "applied" || outcome === "overruled");
    return new Set(held.map(({ rule }) => rule.name));
  }

  /** @param entries Those of the kill switch that name the tool. The others are none of its business. */
  #step({ rule, verdict, outcome }: Action, target: Target, entries: readonly string[] = [], depth = 0): TraceStep {
    const { facts, toggles } = this.#draft;
    // The parameters of a rule that is switched off were never read, and may name a fact that is missing.
    const isReadable = (fact: Fact): boolean => !isError(attempt(() => facts.read(fact, target)));
    const deciding = [
      ...new Set([
        ...verdict.deciding.flatMap(factsOf),
        ...(outcome === "failed" ? [] : rule.event.reads.filter(isReadable)),
      ]),
    ];
    const valueOf = (fact: Fact): Value => (fact.name === "toggles.deny" ? entries : facts.read(fact, target));
    const switched = own(toggles.rules, rule.name);
    const toggled = deciding.flatMap((fact) => {
      if (fact.name === "toggles.deny") return entries.map((entry) => `deny ${quote(entry)}`);
      const toggle = facts.toggleBehind(fact);
      return toggle === undefined ? [] : [`${toggle} = ${quote(valueOf(fact))}`];
    });
    return {
      phase: rule.phase,
      rule: rule.name,
      description: rule.description,
      file: rule.place.document.file,
      line: rule.place.document.locate(rule.place.path).line,
      event: { type: rule.event.type, params: rule.event.params },
      outcome,
      facts: Object.fromEntries(deciding.map((fact) => [fact.name, valueOf(fact)])),
      settings: Object.fromEntries(deciding.flatMap(settingOf)),
      toggles: [
        ...(switched === undefined || outcome === "failed" ? [] : [`rules.${rule.name} = ${switched}`]),
        ...toggled,
      ],
      causes: depth < DEEPEST_CAUSE ? deciding.flatMap((fact) => this.#causes(fact, depth + 1)) : [],
    };
  }

  #causes(fact: Fact, depth: number): TraceStep[] {
    if (fact.origin !== "derived" || fact.level !== Level.step) return [];
    const setter = this.#draft.setters.get(fact);
    if (setter) return [this.#step(setter.action, setter.target, [], depth)];
    const missed = this.#draft.actions.filter(
      ({ rule, outcome }) => rule.event.writes === fact && outcome !== "applied",
    );
    return missed.map((action) => this.#step(action, STEP, [], depth));
  }
}
