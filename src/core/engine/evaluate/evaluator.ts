// An evaluator says which rules hold. PlainEvaluator, below, defines the right answer: it runs json-rules-engine once
// for each target. CachedEvaluator, in cached/, gives the same answer with far fewer runs.
import { isAlive } from "../../policy/events/tool-events";
import type { Phase, Rule } from "../../policy/model";
import type { FactStore } from "../facts/fact-store";
import type { EquivalenceClass, RuleTarget } from "../tools/offered-tool";
import { byFirstMember, type Partition } from "../tools/partition";
import { evaluate, orThrow, type ConditionResult } from "./conditions";

/**
 * The rules that hold for a target, in the order in which their events apply. For the step, the rules that fail are
 * listed too, because they explain why a tool is missing.
 */
export type EvaluatedRules = readonly { readonly rule: Rule; readonly result: ConditionResult }[];

/** The rules of each class, in the order of the classes' first members. A class with no rules is left out. */
export type PhaseResults = Map<EquivalenceClass, EvaluatedRules>;

export interface Evaluator {
  /**
   * Evaluates all rules of a phase for all of its targets. Classes are split until all members of a class have the
   * same rules.
   *
   * @throws SpecplanError if a rule could hold, and needs a fact that cannot be read.
   */
  evaluatePhase(phase: Phase, targets: Partition, facts: FactStore): Promise<PhaseResults>;

  /** Evaluates some rules of a phase for one target, such as a call. There is one result for each rule. */
  evaluateRules(phase: Phase, rules: readonly Rule[], target: RuleTarget, facts: FactStore): Promise<ConditionResult[]>;
}

/** The classes that a phase looks at. Only a phase with the scope "entry" sees tools that were denied or dropped. */
export function classesInScope({ scope }: Phase, { classes }: Partition): EquivalenceClass[] {
  return classes.filter(({ state }) => !state || scope === "entry" || isAlive(state));
}

export class PlainEvaluator implements Evaluator {
  async evaluatePhase(phase: Phase, targets: Partition, facts: FactStore): Promise<PhaseResults> {
    const singles = classesInScope(phase, targets).flatMap((each) => targets.splitIntoSingles(each));
    const byClass: PhaseResults = new Map();
    for (const single of singles.sort(byFirstMember)) {
      const results = await this.evaluateRules(phase, phase.rules, single.members[0]!, facts);
      const rules = phase.rules
        .map((rule, index) => ({ rule, result: orThrow(results[index]!) }))
        .filter(({ result }) => result.holds || phase.scope === "step");
      if (rules.length > 0) byClass.set(single, rules);
    }
    return byClass;
  }

  evaluateRules(_: Phase, rules: readonly Rule[], target: RuleTarget, facts: FactStore): Promise<ConditionResult[]> {
    const conditions = rules.map((rule) => rule.judged);
    return evaluate(conditions, (fact) => facts.read(fact, target));
  }
}
