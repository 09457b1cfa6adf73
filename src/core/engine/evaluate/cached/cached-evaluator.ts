// The fast evaluator. It gives the same answers as PlainEvaluator, and runs json-rules-engine only for what is new.
//
// The result of a condition depends only on the outcomes of its comparisons. So this evaluator computes those outcomes
// as a key (cache-keys.ts), and groups the targets that have the same key. json-rules-engine evaluates the rules for
// one target of a group, and the answer is cached under the key (residual-rules.ts).
//
// To keep keys short, a phase's rules are narrowed three times: by the facts of the step, by the facts that a class
// shares, and by the facts of each target. A rule that has failed costs nothing in the later rounds.
import type { Phase, Rule } from "../../../policy/model";
import type { FactStore } from "../../facts/fact-store";
import { STEP, type EquivalenceClass, type RuleTarget } from "../../tools/offered-tool";
import { byFirstMember, type Partition } from "../../tools/partition";
import type { ConditionResult } from "../conditions";
import { classesInScope, type Evaluator, type PhaseResults } from "../evaluator";
import { keyOf, type KeyPart } from "./cache-keys";
import { ResidualRuleCache, type ResidualRules } from "./residual-rules";

/** Splits a class until all members of a part have the same key. @returns Each part, with its key. */
function splitByKey(
  whole: EquivalenceClass,
  keyParts: readonly KeyPart[],
  targets: Partition,
  facts: FactStore,
): { part: EquivalenceClass; key: string }[] {
  const first = whole.members[0]!;
  let sharedKey = "";
  let memberKey: ((member: RuleTarget) => string) | undefined;
  for (const keyPart of keyParts) {
    const [earlier, next] = [memberKey, whole.members.length > 1 ? keyPart.forMembers(first, facts) : undefined];
    if (next) memberKey = earlier ? (member) => earlier(member) + next(member) : next;
    else sharedKey += keyPart.of(first, facts);
  }
  if (!memberKey) return [{ part: whole, key: sharedKey }];
  return [...targets.split(whole, memberKey)].map(([key, part]) => ({ part, key: sharedKey + key }));
}

export class CachedEvaluator implements Evaluator {
  readonly #cache: ResidualRuleCache;

  /** @param policyId An evaluator serves one policy. The id tells its cache entries on catalogs from other policies'. */
  constructor(policyId: number) {
    this.#cache = new ResidualRuleCache(policyId);
  }

  async evaluatePhase(phase: Phase, targets: Partition, facts: FactStore): Promise<PhaseResults> {
    // Most classes have the same key as the class before them.
    let last: { rules: ResidualRules; key: string; next: ResidualRules | Promise<ResidualRules> } | undefined;
    const narrow = (
      rules: ResidualRules,
      target: RuleTarget,
      key = keyOf(rules.keyParts, target, facts),
    ): ResidualRules | Promise<ResidualRules> => {
      if (rules.evaluated) return rules;
      if (last?.rules !== rules || last.key !== key)
        last = { rules, key, next: this.#cache.narrow(rules, key, target, facts) };
      return last.next;
    };
    const byClass: PhaseResults = new Map();

    // Only a cache miss is awaited. To await every hit would cost more than all the other work here.
    let next = narrow(this.#cache.allRulesOf(phase), STEP);
    const forStep = next instanceof Promise ? await next : next;
    if (forStep.evaluated?.length === 0) return byClass;

    const groups: { part: EquivalenceClass; key: string; rules: ResidualRules }[] = [];
    for (const whole of classesInScope(phase, targets)) {
      next = narrow(forStep, whole.members[0]!);
      const rules = next instanceof Promise ? await next : next;
      if (rules.evaluated?.length === 0) continue;
      for (const { part, key } of splitByKey(whole, rules.keyParts, targets, facts)) groups.push({ part, key, rules });
    }

    for (const { part, key, rules } of groups.sort((a, b) => byFirstMember(a.part, b.part))) {
      next = narrow(rules, part.members[0]!, key);
      const { evaluated } = next instanceof Promise ? await next : next;
      if (evaluated!.length > 0) byClass.set(part, evaluated!);
    }
    return byClass;
  }

  evaluateRules(
    phase: Phase,
    rules: readonly Rule[],
    target: RuleTarget,
    facts: FactStore,
  ): Promise<ConditionResult[]> {
    return this.#cache.resultsOf(phase, rules, target, facts);
  }
}
