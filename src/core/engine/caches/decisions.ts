import { LRUCache } from "lru-cache";
import { getOrInsert } from "../../../util/caches";
import { leavesOf, type Condition, type Leaf, type Phase, type Rule } from "../../policy/model";
import type { Facts } from "../facts";
import { partiallyEvaluate, evaluate, orThrow, type Verdict } from "../judge";
import { Spread, spreadOfLeaf } from "../spread";
import type { Target } from "../tool";
import { Comparisons, keyOf, type KeyPart } from "./comparisons";

/** Roughly, the number of verdicts and shortlisted rules that a policy remembers. */
const CAPACITY = 200_000;

/** The rules whose conditions held, in the order in which they apply. A step phase also keeps those that failed. */
export type Decision = readonly { readonly rule: Rule; readonly verdict: Verdict }[];

/** A rule's condition as far as the facts of one spread settle it. */
interface Question {
  readonly id: number;
  readonly condition: Condition;
  readonly parts: readonly KeyPart[];
}

interface Candidate {
  readonly rule: Rule;
  /** By spread. */
  readonly leaves: readonly (readonly Leaf[])[];
  readonly questions: (Question | undefined)[];
}

/** The rules of a phase that can still fire. It narrows by the step, then by a class, then by a target. */
export interface Shortlist {
  readonly id: number;
  readonly phase: Phase;
  readonly comparisons: Comparisons;
  readonly candidates: readonly Candidate[];
  /** Of the facts that narrow it next. */
  readonly spread: Spread;
  /** Targets that give the same key with these have the same rules left. */
  readonly parts: readonly KeyPart[];
  /** Set once there is nothing left to learn. */
  readonly decision: Decision | undefined;
}

/** Remembers what json-rules-engine decided under one policy, so that it is asked about one tool of each class. */
export class Decisions {
  readonly #phases = new Map<Phase, Shortlist>();
  readonly #wholes = new Map<Rule, Question>();
  readonly #remembered = new LRUCache<string, Shortlist | Verdict>({
    maxSize: CAPACITY,
    sizeCalculation: (value, key) => 1 + (key.length >> 6) + ("candidates" in value ? value.candidates.length : 0),
  });
  #count = 0;

  constructor(private readonly policyId: number) {}

  /** All of the phase's rules. */
  start(phase: Phase): Shortlist {
    return getOrInsert(this.#phases, phase, () => {
      const candidates = phase.rules.map((rule) => {
        const leaves: Leaf[][] = [[], [], []];
        for (const leaf of leavesOf(rule.judged)) leaves[spreadOfLeaf(leaf)]!.push(leaf);
        return { rule, leaves, questions: [] };
      });
      const comparisons = new Comparisons(
        candidates.flatMap(({ leaves }) => leaves.flat()),
        phase,
        this.policyId,
      );
      return this.#shortlist({ phase, comparisons }, candidates, Spread.step);
    });
  }

  /** @param key What the shortlist's parts give for the target. */
  narrow(list: Shortlist, key: string, target: Target, facts: Facts): Shortlist | Promise<Shortlist> {
    const slot = `${list.id}:${key}`;
    return (this.#remembered.get(slot) as Shortlist | undefined) ?? this.#narrow(list, slot, target, facts);
  }

  /** The verdicts of some of the phase's rules on one target. */
  verdicts(phase: Phase, rules: readonly Rule[], target: Target, facts: Facts): Promise<Verdict[]> {
    const list = this.start(phase);
    const whole = (rule: Rule): Question =>
      this.#question(
        list.candidates.find((each) => each.rule === rule)!,
        Spread.target,
        list,
      );
    return this.#ask(
      rules.map((rule) => getOrInsert(this.#wholes, rule, () => whole(rule))),
      target,
      facts,
    );
  }

  async #narrow(list: Shortlist, slot: string, target: Target, facts: Facts): Promise<Shortlist> {
    const { phase, candidates, spread } = list;
    const needsMore = (each: Candidate): boolean => each.leaves.some((leaves, at) => at > spread && leaves.length > 0);
    const isLast = !candidates.some(needsMore);
    const asked = isLast ? candidates : candidates.filter(({ leaves }) => leaves[spread]!.length > 0);
    const verdicts = await this.#ask(
      asked.map((each) => this.#question(each, spread, list)),
      target,
      facts,
    );
    if (isLast) verdicts.forEach(orThrow);

    // A step phase keeps its failed rules, since they explain the tools that are missing.
    const failed = new Set(phase.scope === "step" ? [] : asked.filter((_, at) => !verdicts[at]!.holds));
    const left = candidates.filter((each) => !failed.has(each));
    const decision = isLast
      ? asked.flatMap((each, at) => (failed.has(each) ? [] : [{ rule: each.rule, verdict: verdicts[at]! }]))
      : left.length === 0
        ? []
        : undefined;
    const next = this.#shortlist(list, left, (spread + 1) as Spread, decision);
    this.#remembered.set(slot, next);
    return next;
  }

  #shortlist(
    { phase, comparisons }: Pick<Shortlist, "phase" | "comparisons">,
    candidates: readonly Candidate[],
    spread: Spread,
    decision?: Decision,
  ): Shortlist {
    const parts = decision ? [] : comparisons.partsFor(candidates.flatMap(({ leaves }) => leaves[spread]!));
    return { id: this.#count++, phase, comparisons, candidates, spread, parts, decision };
  }

  #question({ rule, leaves, questions }: Candidate, spread: Spread, { comparisons }: Shortlist): Question {
    const widest = Math.max(
      0,
      leaves.findLastIndex((some, at) => at <= spread && some.length > 0),
    );
    return (questions[widest] ??= {
      id: this.#count++,
      condition: partiallyEvaluate(rule.judged, (leaf) => spreadOfLeaf(leaf) > widest),
      parts: comparisons.partsFor(leaves.slice(0, widest + 1).flat()),
    });
  }

  /** A question whose comparisons come out as they did before gets its earlier verdict. */
  async #ask(questions: readonly Question[], target: Target, facts: Facts): Promise<Verdict[]> {
    const slots = questions.map(({ id, parts }) => `${id}:${keyOf(parts, target, facts)}`);
    const verdicts = slots.map((slot) => this.#remembered.get(slot) as Verdict | undefined);
    const open = [...verdicts.keys()].filter((at) => !verdicts[at]);
    if (open.length > 0) {
      const answers = await evaluate(
        open.map((at) => questions[at]!.condition),
        (fact) => facts.read(fact, target),
      );
      open.forEach((at, index) => {
        const verdict = (verdicts[at] = answers[index]!);
        if (!verdict.error) this.#remembered.set(slots[at]!, verdict);
      });
    }
    return verdicts as Verdict[];
  }
}
