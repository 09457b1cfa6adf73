import type { RuleResult, TopLevelCondition } from "json-rules-engine";
import { SpecplanError } from "../../util/errors";
import { factsOf, leavesOf, mapLeaves, type Condition, type Fact, type Leaf } from "../policy/model";
import { comparator, comparesPaths, createEngine } from "../policy/operators";
import type { Value } from "../policy/terms";

/** Stands for the value of an argument that is unknown. A condition holds unless it fails whatever that is. */
export const UNKNOWN: Value = Object.freeze({});

/** What the engine found. It names conditions and holds no values, so it can be shared between tenants. */
export interface Verdict {
  readonly holds: boolean;
  /** The comparisons that made it hold, or fail. */
  readonly deciding: readonly Leaf[];
  /** A fact could not be read, and the condition does not fail whatever that fact is. Such a verdict is not shared. */
  readonly error?: SpecplanError;
}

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
const NEVER: Condition = { kind: "not", children: [ALWAYS] };

/** The condition with each open comparison going its way. If even that fails, no value of the open ones can meet it. */
export function partiallyEvaluate(condition: Condition, isOpen: (leaf: Leaf) => boolean): Condition {
  return mapLeaves(condition, (leaf, wanted) => (!isOpen(leaf) ? leaf : wanted ? ALWAYS : NEVER));
}

export function orThrow(verdict: Verdict): Verdict {
  if (verdict.error) throw verdict.error;
  return verdict;
}

/** Has json-rules-engine evaluate the conditions. This is the only place where one is interpreted. */
export async function evaluate(written: readonly Condition[], read: (fact: Fact) => Value): Promise<Verdict[]> {
  const facts: Record<string, Value> = {};
  const errors = new Map<Fact | Leaf, SpecplanError>();
  const attempt = (subject: Fact | Leaf, job: () => unknown): void => {
    try {
      job();
    } catch (error) {
      if (!(error instanceof SpecplanError)) throw error;
      errors.set(subject, error);
    }
  };
  const errorOf = (leaf: Leaf): SpecplanError | undefined =>
    [...factsOf(leaf), leaf].flatMap((subject) => errors.get(subject) ?? [])[0];
  const isOpen = (leaf: Leaf): boolean => !!errorOf(leaf) || factsOf(leaf).some(({ name }) => facts[name] === UNKNOWN);

  const leaves = written.flatMap(leavesOf);
  for (const fact of new Set(leaves.flatMap(factsOf))) attempt(fact, () => (facts[fact.name] = read(fact)));
  // A path that is not absolute is like a fact that cannot be read.
  for (const leaf of leaves.filter((each) => comparesPaths(each.operator) && !isOpen(each))) {
    const { fact, operator, other, value } = leaf;
    attempt(leaf, () => comparator(operator).evaluate(facts[fact.name], other ? facts[other.name] : value));
  }
  const hasOpen = errors.size > 0 || Object.values(facts).includes(UNKNOWN);
  const conditions = hasOpen ? written.map((each) => partiallyEvaluate(each, isOpen)) : written;

  // Overlapping runs on one Engine skip rules without an error, so each run has an Engine of its own.
  const engine = createEngine();
  conditions.forEach((condition, index) => {
    engine.addRule({
      name: `${index}`,
      conditions: { all: [forEngine(condition)] } as TopLevelCondition,
      event: { type: "holds" },
    });
  });
  const { results, failureResults } = await engine.run(facts);

  // Results come in the order in which they complete.
  const byName = new Map<string, RuleResult>([...results, ...failureResults].map((result) => [result.name, result]));
  return conditions.map((condition, index) => {
    const result = byName.get(`${index}`);
    if (!result) throw new Error("json-rules-engine skipped a rule.");
    const holds = result.result === true;
    return {
      holds,
      error: holds && errors.size > 0 ? leavesOf(written[index]!).map(errorOf).find(Boolean) : undefined,
      deciding: decidingLeaves(condition, (result.conditions as Evaluated).all![0]!),
    };
  });
}
