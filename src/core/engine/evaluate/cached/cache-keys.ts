// A cache key lists the comparisons that hold for a target. The key `0,3,` says that the phase's comparisons 0 and 3
// hold. `~3,` says that comparison 3 reads an unknown argument, and `?3,` that it needs a fact that cannot be read.
import partition from "lodash/partition";
import { getOrInsert } from "../../../../util/caches";
import { SpecplanError } from "../../../../util/errors";
import type { Leaf, Phase } from "../../../policy/model";
import type { Comparator } from "../../../policy/operators";
import { Level } from "../../../policy/terms";
import { byRow } from "../../caches/columns";
import { readerOf, type FactStore, type FactReader } from "../../facts/fact-store";
import { cacheKeyOf } from "../../facts/tool-facts";
import { isFixed, Variance, varianceOf } from "../../facts/variance";
import { OfferedTool, type RuleTarget } from "../../tools/offered-tool";
import { UNKNOWN } from "../conditions";
import { indexedComparator } from "./list-operators";

/** The part of a key for one or more comparisons. The part is empty if they all fail, as most do. */
export interface KeyPart {
  of(target: RuleTarget, facts: FactStore): string;
  /**
   * A fast function that gives this part for each member of the target's class. Undefined if all members are certain to
   * have the same part.
   */
  forMembers(target: RuleTarget, facts: FactStore): ((member: RuleTarget) => string) | undefined;
}

export function keyOf(parts: readonly KeyPart[], target: RuleTarget, facts: FactStore): string {
  let key = "";
  for (let index = 0; index < parts.length; index++) key += parts[index]!.of(target, facts);
  return key;
}

/** Neighbours in a class usually have the same value, so the comparison runs only when the value changes. */
function byValue(
  read: FactReader,
  compare: (member: RuleTarget) => string,
  facts: FactStore,
): (member: RuleTarget) => string {
  let [last, outcome]: [unknown, string] = [undefined, ""];
  return (member) => {
    const value = read(member, facts);
    if (value !== last) [last, outcome] = [value, compare(member)];
    return outcome;
  };
}

class Comparison implements KeyPart {
  readonly #left: FactReader;
  readonly #right: FactReader | undefined;
  readonly #operator: Comparator;
  readonly #hasSharedValue: boolean;

  constructor(
    private readonly leaf: Leaf,
    readonly label: string,
    private readonly column: string,
  ) {
    const { fact, operator, other } = leaf;
    this.#hasSharedValue = !other || (other.level <= Level.server && varianceOf(other) !== Variance.target);
    this.#left = readerOf(fact);
    this.#right = other && readerOf(other);
    this.#operator = indexedComparator(operator);
  }

  of(target: RuleTarget, facts: FactStore): string {
    try {
      const left = this.#left(target, facts);
      const right = this.#right ? this.#right(target, facts) : this.leaf.value;
      if (left === UNKNOWN || right === UNKNOWN) return `~${this.label}`;
      return this.#operator.evaluate(left, right) ? this.label : "";
    } catch (error) {
      // A tool's fact may be missing. That is an error only if a rule depends on the fact.
      if (error instanceof SpecplanError) return `?${this.label}`;
      throw error;
    }
  }

  forMembers(target: RuleTarget, facts: FactStore): ((member: RuleTarget) => string) | undefined {
    if (this.#isSameForAll(target, facts)) return undefined;
    const compare = (member: RuleTarget): string => this.of(member, facts);
    if (this.#hasSharedValue && this.leaf.fact.origin === "derived") return byValue(this.#left, compare, facts);
    const columnKey = target instanceof OfferedTool ? this.#columnKey(target, facts) : undefined;
    return columnKey === undefined
      ? compare
      : (byRow<OfferedTool, string>(`${this.column} ${columnKey}`, compare) as typeof compare);
  }

  /** A key for all that the outcome depends on beside the tool. Undefined if the outcome is not worth caching. */
  #columnKey(tool: OfferedTool, facts: FactStore): string | undefined {
    const { fact, other } = this.leaf;
    if (!other) return fact.origin === "core" ? cacheKeyOf(fact, tool, facts.toolContext) : undefined;
    if (other.origin !== "value" || !isFixed(fact)) return undefined;
    return JSON.stringify(facts.read(other, tool)) + facts.toolContext.hintsKey;
  }

  /** True for a derived fact that no rule has set yet, and for a name that is looked up in an empty list. */
  #isSameForAll(target: RuleTarget, facts: FactStore): boolean {
    const { fact } = this.leaf;
    if (!this.#hasSharedValue) return false;
    if (fact.origin === "derived") return fact.level > Level.step && facts.rows[fact.slot] === undefined;
    const list = this.#right?.(target, facts);
    return fact.type === "string" && isFixed(fact) && Array.isArray(list) && list.length === 0;
  }
}

/** The comparisons that depend only on the tool. Their outcomes are cached with the catalogs, as one column. */
class FixedComparisons implements KeyPart {
  constructor(
    private readonly name: string,
    private readonly parts: readonly KeyPart[],
  ) {}

  of(target: RuleTarget, facts: FactStore): string {
    return keyOf(this.parts, target, facts);
  }

  forMembers(_: RuleTarget, facts: FactStore): (member: RuleTarget) => string {
    return byRow(this.name + facts.toolContext.hintsKey, (tool: OfferedTool) => this.of(tool, facts)) as (
      member: RuleTarget,
    ) => string;
  }
}

/** Numbers the distinct comparisons of one phase. */
export class Comparisons {
  readonly #parts = new Map<Leaf, Comparison>();
  readonly #column: string;

  /** @param policy Tells this policy's columns from those of other policies that use the same catalogs. */
  constructor(
    leaves: readonly Leaf[],
    private readonly phase: Phase,
    policy: number,
  ) {
    this.#column = `outcomes ${policy} ${phase.index}`;
    const distinct = new Map<string, Comparison>();
    for (const leaf of new Set(leaves)) {
      const text = JSON.stringify([leaf.fact.name, leaf.operator, leaf.value]);
      const make = (): Comparison => new Comparison(leaf, `${distinct.size},`, `${this.#column} ${distinct.size}`);
      this.#parts.set(leaf, getOrInsert(distinct, text, make));
    }
  }

  /** The parts of a key for these leaves. */
  partsFor(leaves: readonly Leaf[]): KeyPart[] {
    const isOfTool = ({ fact, other }: Leaf): boolean => this.phase.scope !== "server" && !other && isFixed(fact);
    const [fixed = [], others = []] = partition(leaves, isOfTool).map((some) => [
      ...new Set(some.map((leaf) => this.#parts.get(leaf)!)),
    ]);
    if (fixed.length === 0) return others;
    return [new FixedComparisons(`${this.#column} ${fixed.map(({ label }) => label).join("")}`, fixed), ...others];
  }
}
