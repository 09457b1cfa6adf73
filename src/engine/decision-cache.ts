import { kept } from "../common/caches";
import { Level, type Condition, type Fact, type Phase, type Rule, type Value } from "../policy/model";
import { STEP, type Facts } from "./facts";
import { ask, atBest, Comparisons, evaluate, Question, type Verdict } from "./judge";
import { probesFor, type Probe } from "./probes";
import type { Subject } from "./tool";

/** A phase's cache starts afresh once it holds this many decisions. */
const MOST_DECISIONS = 20_000;

/** The rules whose conditions held, in the order in which they apply. A step phase also keeps those that failed. */
export type Decision = readonly { readonly rule: Rule; readonly verdict: Verdict }[];

/** Decides one phase for one step. */
export interface Decider {
  /** No rule can fire for any tool. */
  readonly isIdle: boolean;
  known(subject: Subject, facts: Facts): Decision | undefined;
  decide(subject: Subject, facts: Facts): Promise<Decision>;
}

interface Case {
  readonly rule: Rule;
  readonly question: Question;
}

function decisionOf(cases: readonly Case[], verdicts: readonly Verdict[], phase: Phase): Decision {
  return cases.flatMap(({ rule }, index) =>
    verdicts[index]!.holds || phase.scope === "step" ? [{ rule, verdict: verdicts[index]! }] : [],
  );
}

interface Node {
  readonly next: Node[];
  decision: Decision | undefined;
}

/** The decisions for all steps whose own comparisons come out alike, in a tree with a level for each probe. */
class ClassTree implements Decider {
  readonly isIdle: boolean;
  readonly #root: Node = { next: [], decision: undefined };

  constructor(
    private readonly cache: PhaseCache,
    private readonly cases: readonly Case[],
    private readonly probes: readonly Probe[],
  ) {
    this.isIdle = cases.length === 0;
  }

  #nodeOf(subject: Subject, facts: Facts): Node {
    let node = this.#root;
    for (const probe of this.probes)
      node = node.next[probe.classOf(subject, facts)] ??= { next: [], decision: undefined };
    return node;
  }

  known(subject: Subject, facts: Facts): Decision | undefined {
    return this.#nodeOf(subject, facts).decision;
  }

  async decide(subject: Subject, facts: Facts): Promise<Decision> {
    const verdicts = await ask(
      this.cases.map(({ question }) => question),
      (fact) => facts.read(fact, subject),
    );
    this.cache.size++;
    return (this.#nodeOf(subject, facts).decision = decisionOf(this.cases, verdicts, this.cache.phase));
  }
}

class PhaseCache {
  size = 0;
  readonly #cases: readonly (Case & { readonly atBest: Question })[];
  readonly #ofStep: Comparisons;
  readonly #probes: ReadonlyMap<Condition, Probe>;
  readonly #trees = new Map<string, ClassTree>();

  constructor(readonly phase: Phase) {
    this.#cases = phase.rules.map((rule) => {
      const question = new Question(rule.condition);
      return {
        rule,
        question,
        atBest:
          phase.scope === "step" ? question : new Question(atBest(rule.condition, (leaf) => leaf.level !== Level.step)),
      };
    });
    const leaves = this.#cases.flatMap(({ question }) => question.leaves);
    this.#ofStep = new Comparisons(leaves.filter((leaf) => leaf.level === Level.step));
    this.#probes = probesFor(leaves.filter((leaf) => leaf.level !== Level.step));
  }

  treeFor(facts: Facts): ClassTree | Promise<ClassTree> {
    const read = (fact: Fact): Value => facts.read(fact, STEP);
    const key = this.#ofStep.key(read);
    return this.#trees.get(key) ?? this.#plant(key, read);
  }

  async #plant(key: string, read: (fact: Fact) => Value): Promise<ClassTree> {
    const possible = await ask(
      this.#cases.map((each) => each.atBest),
      read,
    );
    const live = this.#cases.filter((_, index) => this.phase.scope === "step" || possible[index]!.holds);
    const probes = new Set(
      live.flatMap(({ question }) => question.leaves.flatMap((leaf) => this.#probes.get(leaf) ?? [])),
    );
    this.size += 1 + live.length;
    return kept(this.#trees, key, () => new ClassTree(this, live, [...probes]));
  }
}

function uncached(phase: Phase): Decider {
  const cases = phase.rules.map((rule) => ({ rule, question: new Question(rule.condition) }));
  return {
    isIdle: false,
    known: () => undefined,
    decide: async (subject, facts) =>
      decisionOf(
        cases,
        await evaluate(
          cases.map(({ question }) => question),
          (fact) => facts.read(fact, subject),
        ),
        phase,
      ),
  };
}

/**
 * Remembers what json-rules-engine decided, under the outcomes of the comparisons that a phase makes. It holds no
 * fact of any step, so a new tenant costs nothing unless the rules tell it apart.
 */
export class DecisionCache {
  readonly #phases = new WeakMap<Phase, PhaseCache>();

  /** @param enabled If false, the engine is run for every tool in every phase. */
  constructor(private readonly enabled = true) {}

  deciderFor(phase: Phase, facts: Facts): Decider | Promise<Decider> {
    if (!this.enabled) return uncached(phase);
    let cache = this.#phases.get(phase);
    if (!cache || cache.size > MOST_DECISIONS) this.#phases.set(phase, (cache = new PhaseCache(phase)));
    return cache.treeFor(facts);
  }
}
