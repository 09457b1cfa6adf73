import { LRUCache } from "lru-cache";
import { getOrInsert } from "../../common/caches";
import { SpecplanError } from "../../common/errors";
import { IndexedList, isLongList } from "../../common/indexed-list";
import { LIMITS } from "../../common/limits";
import { factsOf, type Leaf } from "../../policy/model";
import { comparator, type Comparator } from "../../policy/operators";
import type { Value } from "../../policy/terms";
import { readerOf, Spread, spreadOf, type Facts, type Reader } from "../facts";
import type { Target } from "../tool";

/** With more comparisons than this on one fact, as when many rules each name a tool, looking a value up is faster. */
const FEW_COMPARISONS = 6;
const LONGEST_REMEMBERED = 256;

export const spreadOfLeaf = (leaf: Leaf): Spread => Math.max(...factsOf(leaf).map(spreadOf)) as Spread;

/** One part of a cache key. It is empty unless a comparison holds, and most do not. */
export interface KeyPart {
  of(target: Target, facts: Facts): string;
}

export function keyOf(parts: readonly KeyPart[], target: Target, facts: Facts): string {
  let key = "";
  for (let index = 0; index < parts.length; index++) key += parts[index]!.of(target, facts);
  return key;
}

/** A tool's fact may be missing, which is an outcome like any other until a rule depends on it. */
function unreadable(error: unknown): "?" {
  if (error instanceof SpecplanError) return "?";
  throw error;
}

class Comparison implements KeyPart {
  readonly #left: Reader;
  readonly #right: Reader | undefined;
  readonly #literal: unknown;
  readonly #operator: Comparator;

  constructor(
    { fact, operator, value, other }: Leaf,
    private readonly label: string,
  ) {
    this.#left = readerOf(fact);
    this.#right = other && readerOf(other);
    this.#literal = isLongList(value) ? IndexedList.from(value) : value;
    this.#operator = comparator(operator);
  }

  of(target: Target, facts: Facts): string {
    try {
      const left = facts.indexed(this.#left(target, facts));
      const right = this.#right ? facts.indexed(this.#right(target, facts)) : this.#literal;
      return this.#operator.evaluate(left, right) ? this.label : "";
    } catch (error) {
      return unreadable(error) + this.label;
    }
  }
}

/** All of a phase's comparisons of one fact with literals, with their outcomes for the values that were seen last. */
class ManyComparisons implements KeyPart {
  readonly #known = new LRUCache<Value, string>({
    maxSize: 16 * LIMITS.tools,
    sizeCalculation: (key) => 16 + (key.length >> 3),
  });

  constructor(
    private readonly read: Reader,
    private readonly parts: readonly KeyPart[],
  ) {}

  of(target: Target, facts: Facts): string {
    try {
      const value = this.read(target, facts);
      const isSmall = typeof value === "string" ? value.length <= LONGEST_REMEMBERED : typeof value !== "object";
      const compare = (): string => keyOf(this.parts, target, facts);
      return isSmall ? getOrInsert(this.#known, value, compare) : compare();
    } catch (error) {
      return unreadable(error) + keyOf(this.parts, target, facts);
    }
  }
}

/** The comparisons of one phase. Decisions are cached under their outcomes, and so hold no fact of any step. */
export class Comparisons {
  readonly #single = new Map<Leaf, KeyPart>();
  readonly #bundled = new Map<KeyPart, KeyPart>();

  constructor(leaves: readonly Leaf[]) {
    const distinct = new Map<string, KeyPart>();
    const byFact = new Map<Leaf["fact"], Set<KeyPart>>();
    for (const leaf of new Set(leaves)) {
      const text = JSON.stringify([leaf.fact.name, leaf.operator, leaf.value]);
      const part = getOrInsert(distinct, text, () => new Comparison(leaf, `${distinct.size},`));
      this.#single.set(leaf, part);
      if (!leaf.other && spreadOf(leaf.fact) === Spread.tool) getOrInsert(byFact, leaf.fact, () => new Set()).add(part);
    }
    for (const [fact, parts] of byFact) {
      if (parts.size <= FEW_COMPARISONS) continue;
      const bundle = new ManyComparisons(readerOf(fact), [...parts]);
      for (const part of parts) this.#bundled.set(part, bundle);
    }
  }

  /** A key for just these leaves. */
  exactly(leaves: readonly Leaf[]): KeyPart[] {
    return [...new Set(leaves.map((leaf) => this.#single.get(leaf)!))];
  }

  /** A key that is quicker to make for many tools, and may tell more apart than these leaves do. */
  covering(leaves: readonly Leaf[]): KeyPart[] {
    return [...new Set(this.exactly(leaves).map((part) => this.#bundled.get(part) ?? part))];
  }
}
