import partition from "lodash/partition";
import { getOrInsert } from "../../../util/caches";
import { SpecplanError } from "../../../util/errors";
import { IndexedList, isLongList } from "../../../util/indexed-list";
import type { Leaf, Phase } from "../../policy/model";
import { comparator, type Comparator } from "../../policy/operators";
import { Level } from "../../policy/terms";
import { readerOf, type Facts, type Reader } from "../facts";
import { UNKNOWN } from "../judge";
import { isFixed, Spread, spreadOf } from "../spread";
import { Tool, type Target } from "../tool";
import { premiseOf } from "../tool-facts";
import { byRow } from "./columns";

/** One part of a cache key. It is empty unless a comparison holds, and most do not. */
export interface KeyPart {
  of(target: Target, facts: Facts): string;
  /** A quick way to get it for each member of this target's class. Undefined if it is sure to be the same for all. */
  forMembers(target: Target, facts: Facts): ((member: Target) => string) | undefined;
}

export function keyOf(parts: readonly KeyPart[], target: Target, facts: Facts): string {
  let key = "";
  for (let index = 0; index < parts.length; index++) key += parts[index]!.of(target, facts);
  return key;
}

/** Neighbours mostly have one value, which is then compared once. */
function byValue(read: Reader, compare: (member: Target) => string, facts: Facts): (member: Target) => string {
  let [last, outcome]: [unknown, string] = [undefined, ""];
  return (member) => {
    const value = read(member, facts);
    if (value !== last) [last, outcome] = [value, compare(member)];
    return outcome;
  };
}

class Comparison implements KeyPart {
  readonly #left: Reader;
  readonly #right: Reader | undefined;
  readonly #literal: unknown;
  readonly #operator: Comparator;
  readonly #hasSharedValue: boolean;

  constructor(
    private readonly leaf: Leaf,
    readonly label: string,
    private readonly column: string,
  ) {
    const { fact, operator, value, other } = leaf;
    this.#hasSharedValue = !other || (other.level <= Level.server && spreadOf(other) !== Spread.target);
    this.#left = readerOf(fact);
    this.#right = other && readerOf(other);
    this.#literal = isLongList(value) ? IndexedList.from(value) : value;
    this.#operator = comparator(operator);
  }

  of(target: Target, facts: Facts): string {
    try {
      const left = facts.indexed(this.#left(target, facts));
      const right = this.#right ? facts.indexed(this.#right(target, facts)) : this.#literal;
      if (left === UNKNOWN || right === UNKNOWN) return `~${this.label}`;
      return this.#operator.evaluate(left, right) ? this.label : "";
    } catch (error) {
      // A tool's fact may be missing, which is an outcome like any other until a rule depends on it.
      if (error instanceof SpecplanError) return `?${this.label}`;
      throw error;
    }
  }

  forMembers(target: Target, facts: Facts): ((member: Target) => string) | undefined {
    if (this.#isSameForAll(target, facts)) return undefined;
    const compare = (member: Target): string => this.of(member, facts);
    if (this.#hasSharedValue && this.leaf.fact.origin === "derived") return byValue(this.#left, compare, facts);
    const premise = target instanceof Tool ? this.#premise(target, facts) : undefined;
    return premise === undefined
      ? compare
      : (byRow<Tool, string>(`${this.column} ${premise}`, compare) as typeof compare);
  }

  /** What the outcome depends on beside the tool, if steps seldom differ in that. */
  #premise(tool: Tool, facts: Facts): string | undefined {
    const { fact, other } = this.leaf;
    if (!other) return fact.origin === "core" ? premiseOf(fact, tool, facts.around) : undefined;
    if (other.origin !== "value" || !isFixed(fact)) return undefined;
    return JSON.stringify(facts.read(other, tool)) + facts.around.hintsKey;
  }

  /** So it is for a fact that no rule has set yet, and for a name that is looked for in an empty list. */
  #isSameForAll(target: Target, facts: Facts): boolean {
    const { fact } = this.leaf;
    if (!this.#hasSharedValue) return false;
    if (fact.origin === "derived") return fact.level > Level.step && facts.rows[fact.slot] === undefined;
    const list = this.#right?.(target, facts);
    return fact.type === "string" && isFixed(fact) && Array.isArray(list) && list.length === 0;
  }
}

/** Comparisons that depend on the tool alone. Their outcomes stay with its catalog, however many rules name one. */
class FixedComparisons implements KeyPart {
  constructor(
    private readonly name: string,
    private readonly parts: readonly KeyPart[],
  ) {}

  of(target: Target, facts: Facts): string {
    return keyOf(this.parts, target, facts);
  }

  forMembers(_: Target, facts: Facts): (member: Target) => string {
    return byRow(this.name + facts.around.hintsKey, (tool: Tool) => this.of(tool, facts)) as (member: Target) => string;
  }
}

/** The comparisons of one phase. Decisions are cached under their outcomes, and so hold no fact of any step. */
export class Comparisons {
  readonly #parts = new Map<Leaf, Comparison>();
  readonly #column: string;

  /** @param policy Tells the policy from the others that judge the same catalogs. */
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
