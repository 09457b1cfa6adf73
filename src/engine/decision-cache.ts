import { kept } from "../common/caches";
import { factsOf, Level, type Leaf, type Phase, type Rule } from "../policy/model";
import type { Facts } from "./facts";
import { ask, atBest, Comparisons, evaluate, Question, type Read, type Verdict } from "./judge";
import { probesFor, type Probe } from "./probes";
import { isOfGroup, type Subject } from "./tool";

/** A phase's cache starts afresh once it holds this many decisions and rules. */
const MOST_ENTRIES = 20_000;

/** The rules whose conditions held, in the order in which they apply. A step phase also keeps those that failed. */
export type Decision = readonly { readonly rule: Rule; readonly verdict: Verdict }[];

/** Decides one phase for the tools of one group. */
export interface Decider {
  known(subject: Subject, facts: Facts): Decision | undefined;
  decide(subject: Subject, facts: Facts): Promise<Decision>;
}

/** Narrows a phase to the rules that a subject can still fire. It gives null if there are none. */
export interface Narrowing<Next> {
  for(subject: Subject, facts: Facts): Next | null | Promise<Next | null>;
}

type Tier = (leaf: Leaf) => boolean;
const OF_STEP: Tier = (leaf) => leaf.level === Level.step;
const OF_GROUP: Tier = (leaf) => factsOf(leaf).every(isOfGroup);

const reading =
  (subject: Subject, facts: Facts): Read =>
  (fact) =>
    facts.read(fact, subject);

class Case {
  readonly question: Question;
  readonly #atBest = new Map<Tier, Question>();

  constructor(readonly rule: Rule) {
    this.question = new Question(rule.condition);
  }

  /** Whether the rule can fire, knowing only the tier's comparisons. */
  atBest(tier: Tier): Question {
    return kept(this.#atBest, tier, () => new Question(atBest(this.rule.condition, (leaf) => !tier(leaf))));
  }
}

function decisionOf(cases: readonly Case[], verdicts: readonly Verdict[], { scope }: Phase): Decision {
  return cases.flatMap(({ rule }, index) =>
    verdicts[index]!.holds || scope === "step" ? [{ rule, verdict: verdicts[index]! }] : [],
  );
}

/** What the parts of one phase's cache share. */
interface Shared {
  readonly phase: Phase;
  readonly probes: ReadonlyMap<Leaf, Probe>;
  size: number;
}

interface Node {
  readonly next: Node[];
  decision: Decision | undefined;
}

/** Decisions in a tree, with a level for each fact that differs between the tools of a group. */
class ClassTree implements Decider {
  readonly #root: Node = { next: [], decision: undefined };
  readonly #probes: readonly Probe[];

  constructor(
    private readonly shared: Shared,
    private readonly cases: readonly Case[],
  ) {
    this.#probes = [
      ...new Set(cases.flatMap(({ question }) => question.leaves.flatMap((leaf) => shared.probes.get(leaf) ?? []))),
    ];
  }

  #nodeOf(subject: Subject, facts: Facts): Node {
    let node = this.#root;
    for (const probe of this.#probes)
      node = node.next[probe.classOf(subject, facts)] ??= { next: [], decision: undefined };
    return node;
  }

  known(subject: Subject, facts: Facts): Decision | undefined {
    return this.#nodeOf(subject, facts).decision;
  }

  async decide(subject: Subject, facts: Facts): Promise<Decision> {
    const verdicts = await ask(
      this.cases.map(({ question }) => question),
      reading(subject, facts),
    );
    this.shared.size++;
    return (this.#nodeOf(subject, facts).decision = decisionOf(this.cases, verdicts, this.shared.phase));
  }
}

/** Keeps what comes next under the outcomes of the comparisons that are `fresh` in this tier. */
class Sieve<Next> implements Narrowing<Next> {
  readonly #comparisons: Comparisons;
  readonly #next = new Map<string, Next | null>();

  constructor(
    private readonly shared: Shared,
    private readonly cases: readonly Case[],
    private readonly tier: Tier,
    private readonly fresh: Tier,
    private readonly makeNext: (live: readonly Case[]) => Next,
  ) {
    this.#comparisons = new Comparisons(cases.flatMap(({ question }) => question.leaves.filter(fresh)));
  }

  for(subject: Subject, facts: Facts): Next | null | Promise<Next | null> {
    const read = reading(subject, facts);
    const key = this.#comparisons.key(read);
    const next = this.#next.get(key);
    return next === undefined ? this.#sift(key, read) : next;
  }

  async #sift(key: string, read: Read): Promise<Next | null> {
    // A step phase keeps its failed rules, since they explain the tools that are missing.
    const doubtful =
      this.shared.phase.scope === "step" ? [] : this.cases.filter(({ question }) => question.leaves.some(this.fresh));
    const verdicts = await ask(
      doubtful.map((each) => each.atBest(this.tier)),
      read,
    );
    const dead = new Set(doubtful.filter((_, index) => !verdicts[index]!.holds));
    const live = this.cases.filter((each) => !dead.has(each));
    this.shared.size += 1 + live.length;
    return kept(this.#next, key, () => (live.length > 0 ? this.makeNext(live) : null));
  }
}

/** First by the step, then by a group of tools from one source and server, then by tool. */
export type PhaseJudge = Narrowing<Narrowing<Decider>>;

function cached(phase: Phase): { shared: Shared; judge: PhaseJudge } {
  const cases = phase.rules.map((rule) => new Case(rule));
  const shared = {
    phase,
    size: 0,
    probes: probesFor(cases.flatMap(({ question }) => question.leaves.filter((leaf) => !OF_GROUP(leaf)))),
  };
  const byGroup = (live: readonly Case[]): Narrowing<Decider> =>
    new Sieve(
      shared,
      live,
      OF_GROUP,
      (leaf) => OF_GROUP(leaf) && !OF_STEP(leaf),
      (left) => new ClassTree(shared, left),
    );
  return { shared, judge: new Sieve(shared, cases, OF_STEP, OF_STEP, byGroup) };
}

function uncached(phase: Phase): PhaseJudge {
  const cases = phase.rules.map((rule) => new Case(rule));
  const questions = cases.map(({ question }) => question);
  const decider: Decider = {
    known: () => undefined,
    decide: async (subject, facts) => decisionOf(cases, await evaluate(questions, reading(subject, facts)), phase),
  };
  return { for: () => ({ for: () => decider }) };
}

/**
 * Remembers what json-rules-engine decided, under the outcomes of the comparisons that a phase makes. It holds no
 * fact of any step, so a new tenant costs nothing unless the rules tell it apart.
 */
export class DecisionCache {
  readonly #phases = new WeakMap<Phase, ReturnType<typeof cached>>();

  /** @param enabled If false, the engine is run for every tool in every phase. */
  constructor(private readonly enabled = true) {}

  judgeOf(phase: Phase): PhaseJudge {
    if (!this.enabled) return uncached(phase);
    if ((this.#phases.get(phase)?.shared.size ?? 0) > MOST_ENTRIES) this.#phases.delete(phase);
    return kept(this.#phases, phase, () => cached(phase)).judge;
  }
}
