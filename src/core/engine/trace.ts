import { getOrInsert } from "../../util/caches";
import { toolId, type Fact } from "../policy/model";
import type { Value } from "../policy/terms";
import type { CompiledPolicy } from "./caches/compiled-policy";
import type { Draft } from "./draft";
import { plannedTool } from "./planned-tool";
import type { RuleOutcome, Trace, TraceStep } from "./result";
import { STEP, Tool, type Action, type State } from "./tool";
import { traceStep } from "./trace-step";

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
  readonly #parts = new Map<Action, RuleOutcome[]>();

  constructor(draft: Draft, compiled: CompiledPolicy) {
    this.#draft = draft;
    this.#compiled = compiled;
  }

  /** Each action on the tool, with the way to its step. */
  #way(index: number): [Action, () => TraceStep][] {
    const tool = this.#draft.registry.offered[index]!;
    const concernsIt = ({ rule: { event } }: Action): boolean =>
      event.type !== "bind" || tool.parameters.includes(event.params.name as string);
    const judged = historyOf(tool).flatMap(({ actions, before }) =>
      actions
        .filter(concernsIt)
        .map((action): [Action, () => TraceStep] => [action, () => traceStep(this.#draft, action, tool.asOf(before!))]),
    );
    return [[tool.batch.action, () => traceStep(this.#draft, tool.batch.action, STEP)], ...judged];
  }

  steps(index: number): TraceStep[] {
    return this.#way(index).map(([, step]) => step());
  }

  /** Causes are facts of the step, so an action has the same for each tool. */
  outcomes(index: number): RuleOutcome[] {
    const partsOf = ({ rule, outcome, causes }: TraceStep): RuleOutcome[] => [
      { rule, outcome },
      ...causes.flatMap(partsOf),
    ];
    return this.#way(index)
      .reverse()
      .flatMap(([action, step]) => getOrInsert(this.#parts, action, () => partsOf(step())));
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
      return [{ tool, id: defined.id, steps: () => registers.map((each) => traceStep(this.#draft, each, STEP)) }];
    });
  }

  read(index: number, fact: Fact): Value {
    return this.#draft.facts.read(fact, this.#draft.registry.offered[index]!);
  }

  fired(): Set<string> {
    const { actions, registry } = this.#draft;
    const ofTools = [...new Set(registry.offered.flatMap(historyOf))].flatMap((state) => state.actions);
    const held = [...actions, ...ofTools].filter(({ outcome }) => outcome === "applied" || outcome === "overruled");
    return new Set(held.map(({ rule }) => rule.name));
  }
}
