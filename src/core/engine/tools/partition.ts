import { getOrInsert } from "../../../util/caches";
import { EquivalenceClass, type RuleTarget } from "./offered-tool";

/** An ordered list of targets, divided into equivalence classes. Classes are split, and never merged. */
export class Partition {
  readonly classes: EquivalenceClass[] = [];

  constructor(readonly targets: readonly RuleTarget[]) {
    const seen = new Set<EquivalenceClass>();
    let current: EquivalenceClass | undefined;
    targets.forEach((target, position) => {
      if (target.eqClass !== current && !seen.has((current = target.eqClass))) {
        seen.add(current);
        this.classes.push(current);
        current.members = [];
      }
      target.position = position;
      current.members.push(target);
    });
  }

  /** Splits a class by a key. The members that have the first member's key stay in the class. */
  split<K>(whole: EquivalenceClass, keyOf: (member: RuleTarget) => K): Map<K, EquivalenceClass> {
    const { members, state } = whole;
    let key = keyOf(members[0]!);
    let part = whole;
    const parts = new Map([[key, part]]);
    let index = 1;
    while (index < members.length && keyOf(members[index]!) === key) index++;
    if (index < members.length) whole.members = members.slice(0, index);
    for (; index < members.length; index++) {
      const member = members[index]!;
      const next = keyOf(member);
      if (next !== key) part = getOrInsert(parts, (key = next), () => this.#add(new EquivalenceClass(state)));
      member.eqClass = part;
      part.members.push(member);
    }
    return parts;
  }

  /** Gives each member of a class a class of its own. */
  splitIntoSingles(whole: EquivalenceClass): EquivalenceClass[] {
    return [...this.split(whole, (member) => member).values()];
  }

  #add(part: EquivalenceClass): EquivalenceClass {
    this.classes.push(part);
    return part;
  }
}

export const byFirstMember = (a: EquivalenceClass, b: EquivalenceClass): number =>
  a.members[0]!.position - b.members[0]!.position;
