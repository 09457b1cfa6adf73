import type { RuleResult, TopLevelCondition } from "json-rules-engine";
import { BoundedMap } from "../common/caches";
import { factsOf, leavesOf, type Condition, type Fact, type Leaf, type Value } from "../policy/model";
import { comparator, createEngine, type Comparator } from "../policy/operators";

const MOST_VERDICTS = 512;

/** What the engine found. It names conditions and holds no values, so it can be shared between tenants. */
export interface Verdict {
  readonly holds: boolean;
  /** The comparisons that made it hold, or fail. */
  readonly deciding: readonly Leaf[];
}

export type Read = (fact: Fact) => Value;

/** The engine's own copy of a condition, with each part's result. */
interface Evaluated {
  readonly result?: boolean;
  readonly all?: Evaluated[];
  readonly any?: Evaluated[];
  readonly not?: Evaluated;
}

function forEngine(condition: Condition): object {
  if (condition.kind === "leaf")
    return { fact: condition.fact.name, operator: condition.operator, value: condition.value };
  const children = condition.children.map(forEngine);
  return { [condition.kind]: condition.kind === "not" ? children[0] : children };
}

function decidingLeaves(condition: Condition, evaluated: Evaluated): Leaf[] {
  if (condition.kind === "leaf") return [condition];
  if (condition.kind === "not") return decidingLeaves(condition.children[0]!, evaluated.not!);
  const parts = evaluated[condition.kind]!;
  return condition.children.flatMap((child, index) =>
    parts[index]!.result === evaluated.result ? decidingLeaves(child, parts[index]!) : [],
  );
}

const ALWAYS: Condition = { kind: "all", children: [] };

/** The condition with each open comparison going its way. If even that fails, no value of the open ones can meet it. */
export function atBest(condition: Condition, isOpen: (leaf: Leaf) => boolean, wanted = true): Condition {
  if (condition.kind === "leaf")
    return !isOpen(condition) ? condition : wanted ? ALWAYS : { kind: "not", children: [ALWAYS] };
  return {
    ...condition,
    children: condition.children.map((child) => atBest(child, isOpen, condition.kind === "not" ? !wanted : wanted)),
  };
}

/** Comparisons, whose outcomes together make a cache key. */
export class Comparisons {
  readonly #checks: readonly { leaf: Leaf; operator: Comparator }[];

  constructor(leaves: readonly Leaf[]) {
    const distinct = new Map(leaves.map((leaf) => [JSON.stringify([leaf.fact.name, leaf.operator, leaf.value]), leaf]));
    this.#checks = [...distinct.values()].map((leaf) => ({ leaf, operator: comparator(leaf.operator) }));
  }

  /** Lists the comparisons that hold. Most do not, so this stays short. */
  key(read: Read): string {
    let key = "";
    for (let index = 0; index < this.#checks.length; index++) {
      const { leaf, operator } = this.#checks[index]!;
      if (operator.evaluate(read(leaf.fact), leaf.other ? read(leaf.other) : leaf.value)) key += `${index},`;
    }
    return key;
  }
}

/** A condition to put to the engine, with the answers that it has had. */
export class Question {
  readonly leaves: readonly Leaf[];
  readonly comparisons: Comparisons;
  readonly verdicts = new BoundedMap<string, Verdict>(MOST_VERDICTS);

  constructor(readonly condition: Condition) {
    this.leaves = leavesOf(condition);
    this.comparisons = new Comparisons(this.leaves);
  }
}

/** Has json-rules-engine evaluate the questions. This is the only place where a condition is interpreted. */
export async function evaluate(questions: readonly Question[], read: Read): Promise<Verdict[]> {
  // Overlapping runs on one Engine skip rules without an error, so each run has an Engine of its own.
  const engine = createEngine();
  const facts: Record<string, Value> = {};
  questions.forEach(({ condition, leaves }, index) => {
    for (const fact of leaves.flatMap(factsOf)) facts[fact.name] = read(fact);
    engine.addRule({
      name: `${index}`,
      conditions: { all: [forEngine(condition)] } as TopLevelCondition,
      event: { type: "holds" },
    });
  });
  const { results, failureResults } = await engine.run(facts);

  // Results come in the order in which they complete.
  const byName = new Map<string, RuleResult>([...results, ...failureResults].map((result) => [result.name, result]));
  return questions.map(({ condition }, index) => {
    const result = byName.get(`${index}`);
    if (!result) throw new Error("json-rules-engine skipped a rule.");
    return {
      holds: result.result === true,
      deciding: decidingLeaves(condition, (result.conditions as Evaluated).all![0]!),
    };
  });
}

/** Like `evaluate`, but a question whose comparisons come out as they did before gets its earlier verdict. */
export async function ask(questions: readonly Question[], read: Read): Promise<Verdict[]> {
  const keys = questions.map((question) => question.comparisons.key(read));
  const verdicts = questions.map((question, index) => question.verdicts.get(keys[index]!));
  const open = verdicts.flatMap((verdict, index) => (verdict ? [] : [index]));
  if (open.length > 0) {
    const answers = await evaluate(
      open.map((index) => questions[index]!),
      read,
    );
    open.forEach((index, at) => questions[index]!.verdicts.set(keys[index]!, (verdicts[index] = answers[at]!)));
  }
  return verdicts as Verdict[];
}
