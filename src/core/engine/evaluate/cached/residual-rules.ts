// The cache of json-rules-engine's answers. Its keys are outcomes of comparisons, so it holds no value from any step.
import { LRUCache } from "lru-cache";
import { getOrInsert } from "../../../../util/caches";
import { leavesOf, type Condition, type Leaf, type Phase, type Rule } from "../../../policy/model";
import type { FactStore } from "../../facts/fact-store";
import { Variance, varianceOfLeaf } from "../../facts/variance";
import type { RuleTarget } from "../../tools/offered-tool";
import { partiallyEvaluate, evaluate, orThrow, type ConditionResult } from "../conditions";
import type { EvaluatedRules } from "../evaluator";
import { Comparisons, keyOf, type KeyPart } from "./cache-keys";

/** About how many results and residual rules are cached for one policy. */
const CAPACITY = 200_000;

/** A rule's condition, partially evaluated: only the comparisons up to some variance are left in it. */
interface PartialCondition {
  readonly id: number;
  readonly condition: Condition;
  readonly keyParts: readonly KeyPart[];
}

interface Candidate {
  readonly rule: Rule;
  /** The comparisons of the condition, by variance. */
  readonly leaves: readonly (readonly Leaf[])[];
  readonly partials: (PartialCondition | undefined)[];
}

/** The rules of a phase that can still hold, given the facts that have been looked at so far. */
export interface ResidualRules {
  readonly id: number;
  readonly phase: Phase;
  readonly comparisons: Comparisons;
  readonly candidates: readonly Candidate[];
  /** The variance of the facts that narrow these rules next. */
  readonly variance: Variance;
  /** The comparisons of those facts. Targets that have the same key are left with the same rules. */
  readonly keyParts: readonly KeyPart[];
  /** The final answer. It is set once no fact is left to look at. */
  readonly evaluated: EvaluatedRules | undefined;
}

/** Caches the residual rules and the results of conditions under one policy. */
export class ResidualRuleCache {
  readonly #phases = new Map<Phase, ResidualRules>();
  readonly #fullConditions = new Map<Rule, PartialCondition>();
  readonly #entries = new LRUCache<string, ResidualRules | ConditionResult>({
    maxSize: CAPACITY,
    sizeCalculation: (value, key) => 1 + (key.length >> 6) + ("candidates" in value ? value.candidates.length : 0),
  });
  #count = 0;

  constructor(private readonly policyId: number) {}

  /** All of the phase's rules. */
  allRulesOf(phase: Phase): ResidualRules {
    return getOrInsert(this.#phases, phase, () => {
      const candidates = phase.rules.map((rule) => {
        const leaves: Leaf[][] = [[], [], []];
        for (const leaf of leavesOf(rule.judged)) leaves[varianceOfLeaf(leaf)]!.push(leaf);
        return { rule, leaves, partials: [] };
      });
      const comparisons = new Comparisons(
        candidates.flatMap(({ leaves }) => leaves.flat()),
        phase,
        this.policyId,
      );
      return this.#newResidual({ phase, comparisons }, candidates, Variance.step);
    });
  }

  /**
   * Leaves out the rules that fail on the next facts.
   *
   * @param key What `residual.keyParts` give for the target.
   */
  narrow(
    residual: ResidualRules,
    key: string,
    target: RuleTarget,
    facts: FactStore,
  ): ResidualRules | Promise<ResidualRules> {
    const slot = `${residual.id}:${key}`;
    return (this.#entries.get(slot) as ResidualRules | undefined) ?? this.#narrow(residual, slot, target, facts);
  }

  /** The results of some of the phase's rules for one target. */
  resultsOf(phase: Phase, rules: readonly Rule[], target: RuleTarget, facts: FactStore): Promise<ConditionResult[]> {
    const residual = this.allRulesOf(phase);
    const inFull = (rule: Rule): PartialCondition =>
      this.#partialCondition(
        residual.candidates.find((each) => each.rule === rule)!,
        Variance.target,
        residual,
      );
    return this.#evaluate(
      rules.map((rule) => getOrInsert(this.#fullConditions, rule, () => inFull(rule))),
      target,
      facts,
    );
  }

  async #narrow(residual: ResidualRules, slot: string, target: RuleTarget, facts: FactStore): Promise<ResidualRules> {
    const { phase, candidates, variance } = residual;
    const needsMore = (each: Candidate): boolean =>
      each.leaves.some((leaves, at) => at > variance && leaves.length > 0);
    const isLast = !candidates.some(needsMore);
    const affected = isLast ? candidates : candidates.filter(({ leaves }) => leaves[variance]!.length > 0);
    const results = await this.#evaluate(
      affected.map((each) => this.#partialCondition(each, variance, residual)),
      target,
      facts,
    );
    if (isLast) results.forEach(orThrow);

    // A step phase keeps its failed rules, since they explain the tools that are missing.
    const failed = new Set(phase.scope === "step" ? [] : affected.filter((_, at) => !results[at]!.holds));
    const left = candidates.filter((each) => !failed.has(each));
    const evaluated = isLast
      ? affected.flatMap((each, at) => (failed.has(each) ? [] : [{ rule: each.rule, result: results[at]! }]))
      : left.length === 0
        ? []
        : undefined;
    const next = this.#newResidual(residual, left, (variance + 1) as Variance, evaluated);
    this.#entries.set(slot, next);
    return next;
  }

  #newResidual(
    { phase, comparisons }: Pick<ResidualRules, "phase" | "comparisons">,
    candidates: readonly Candidate[],
    variance: Variance,
    evaluated?: EvaluatedRules,
  ): ResidualRules {
    const keyParts = evaluated ? [] : comparisons.partsFor(candidates.flatMap(({ leaves }) => leaves[variance]!));
    return { id: this.#count++, phase, comparisons, candidates, variance, keyParts, evaluated };
  }

  #partialCondition(
    { rule, leaves, partials }: Candidate,
    variance: Variance,
    { comparisons }: ResidualRules,
  ): PartialCondition {
    const widest = Math.max(
      0,
      leaves.findLastIndex((some, at) => at <= variance && some.length > 0),
    );
    return (partials[widest] ??= {
      id: this.#count++,
      condition: partiallyEvaluate(rule.judged, (leaf) => varianceOfLeaf(leaf) > widest),
      keyParts: comparisons.partsFor(leaves.slice(0, widest + 1).flat()),
    });
  }

  /** Runs json-rules-engine on the conditions whose results are not cached. */
  async #evaluate(
    partials: readonly PartialCondition[],
    target: RuleTarget,
    facts: FactStore,
  ): Promise<ConditionResult[]> {
    const keys = partials.map(({ id, keyParts }) => `${id}:${keyOf(keyParts, target, facts)}`);
    const results = keys.map((slot) => this.#entries.get(slot) as ConditionResult | undefined);
    const misses = [...results.keys()].filter((at) => !results[at]);
    if (misses.length > 0) {
      const fresh = await evaluate(
        misses.map((at) => partials[at]!.condition),
        (fact) => facts.read(fact, target),
      );
      misses.forEach((at, index) => {
        const result = (results[at] = fresh[index]!);
        if (!result.error) this.#entries.set(keys[at]!, result);
      });
    }
    return results as ConditionResult[];
  }
}
