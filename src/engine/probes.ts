import { BoundedMap, kept } from "../common/caches";
import { LIMITS } from "../common/limits";
import type { Fact, Leaf, Value } from "../policy/model";
import { comparator } from "../policy/operators";
import { readerOf, type Facts, type Reader } from "./facts";
import { Comparisons } from "./judge";
import type { Subject } from "./tool";

const LONGEST_REMEMBERED = 256;

/** Sorts tools into classes by one fact, or by one comparison of two facts. The classes are small numbers. */
export interface Probe {
  classOf(subject: Subject, facts: Facts): number;
}

/** Values are in one class if all comparisons with literals come out alike, so rules that name tools add few classes. */
class FactProbe implements Probe {
  readonly #read: Reader;
  readonly #comparisons: Comparisons;
  readonly #classes = new Map<string, number>();
  readonly #known = new BoundedMap<Value, number>(LIMITS.tools);
  #lastValue: Value | undefined;
  #lastClass = 0;

  constructor(fact: Fact, leaves: readonly Leaf[]) {
    this.#read = readerOf(fact);
    this.#comparisons = new Comparisons(leaves);
  }

  classOf(subject: Subject, facts: Facts): number {
    const value = this.#read(subject, facts);
    if (value !== this.#lastValue) {
      this.#lastClass = this.#known.get(value) ?? this.#classify(value);
      this.#lastValue = value;
    }
    return this.#lastClass;
  }

  #classify(value: Value): number {
    const found = kept(
      this.#classes,
      this.#comparisons.key(() => value),
      () => this.#classes.size,
    );
    if (typeof value === "string" ? value.length <= LONGEST_REMEMBERED : typeof value !== "object")
      this.#known.set(value, found);
    return found;
  }
}

function pairProbe({ fact, operator, other }: Leaf): Probe {
  const [left, right, compare] = [readerOf(fact), readerOf(other!), comparator(operator)];
  return { classOf: (subject, facts) => (compare.evaluate(left(subject, facts), right(subject, facts)) ? 1 : 0) };
}

/** The probe that covers each leaf. Leaves share probes where they can. */
export function probesFor(leaves: readonly Leaf[]): Map<Leaf, Probe> {
  const groups = new Map<string, Leaf[]>();
  for (const leaf of leaves)
    kept(groups, leaf.other ? `${leaf.fact.name} ${leaf.operator} ${leaf.other.name}` : leaf.fact.name, () => []).push(
      leaf,
    );
  return new Map(
    [...groups.values()].flatMap((group) => {
      const probe = group[0]!.other ? pairProbe(group[0]!) : new FactProbe(group[0]!.fact, group);
      return group.map((leaf) => [leaf, probe]);
    }),
  );
}
