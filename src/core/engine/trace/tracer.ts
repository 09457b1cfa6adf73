import { getOrInsert } from "../../../util/caches";
import { toolId, type Fact } from "../../policy/model";
import type { Value } from "../../policy/terms";
import type { CompiledPolicy } from "../compiled-policy";
import type { PlanDraft } from "../draft";
import type { RuleOutcome, Trace, TraceStep } from "../result";
import { STEP, OfferedTool, type RuleRun, type TracedState } from "../tools/offered-tool";
import { plannedTool } from "../tools/planned-tool";
import { traceStep } from "./trace-step";

/** The states that the phases left the tool in, oldest first. */
function historyOf(tool: OfferedTool): TracedState[] {
  const states: TracedState[] = [];
  for (let state = tool.state; state.before; state = state.before) states.push(state);
  return states.reverse();
}

/** Builds explanations from the rule outcomes that a finished draft holds. */
export class Tracer implements Trace {
  readonly #draft: PlanDraft;
  readonly #compiled: CompiledPolicy;
  readonly #outcomes = new Map<RuleRun, RuleOutcome[]>();

  constructor(draft: PlanDraft, compiled: CompiledPolicy) {
    this.#draft = draft;
    this.#compiled = compiled;
  }

  /** Each rule that affected the tool, with a function that builds its trace step. */
  #history(index: number): [RuleRun, () => TraceStep][] {
    const tool = this.#draft.registry.offered[index]!;
    const isRelevant = ({ rule: { event } }: RuleRun): boolean =>
      event.type !== "bind" || tool.parameters.includes(event.params.name as string);
    const later = historyOf(tool).flatMap(({ ruleRuns, before }) =>
      ruleRuns
        .filter(isRelevant)
        .map((run): [RuleRun, () => TraceStep] => [run, () => traceStep(this.#draft, run, tool.asOf(before!))]),
    );
    return [[tool.batch.offeredBy, () => traceStep(this.#draft, tool.batch.offeredBy, STEP)], ...later];
  }

  steps(index: number): TraceStep[] {
    return this.#history(index).map(([, step]) => step());
  }

  /** Causes come from facts of the step, so one rule run has the same causes for every tool, and is cached. */
  outcomes(index: number): RuleOutcome[] {
    const outcomesOf = ({ rule, outcome, causes }: TraceStep): RuleOutcome[] => [
      { rule, outcome },
      ...causes.flatMap(outcomesOf),
    ];
    return this.#history(index)
      .reverse()
      .flatMap(([run, step]) => getOrInsert(this.#outcomes, run, () => outcomesOf(step())));
  }

  unoffered(): ReturnType<Trace["unoffered"]> {
    const { policy, registry, ruleRuns, facts } = this.#draft;
    const offered = new Set(registry.offered.map((tool) => tool.origin.defined));
    return [...policy.tools.values()].flatMap((defined) => {
      if (offered.has(defined)) return [];
      const registers = ruleRuns.filter(
        ({ rule: { event } }) =>
          event.type === "register" && (event.params.tools as string[]).map(toolId).includes(defined.id),
      );
      const run = registers.find(({ outcome }) => outcome === "off") ?? registers[0];
      if (!run) return [];
      const text =
        run.outcome === "off"
          ? "The rule that would register it is switched off."
          : "The conditions of the rule that would register it do not hold.";
      const tool = plannedTool(
        OfferedTool.outsidePlan(this.#compiled.definedTool(defined, facts), run),
        {},
        {
          rule: run.rule.name,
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
    const { ruleRuns, registry } = this.#draft;
    const ofTools = [...new Set(registry.offered.flatMap(historyOf))].flatMap((state) => state.ruleRuns);
    const held = [...ruleRuns, ...ofTools].filter(({ outcome }) => outcome === "applied" || outcome === "overruled");
    return new Set(held.map(({ rule }) => rule.name));
  }
}
