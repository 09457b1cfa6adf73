import { getOrInsert } from "../../../util/caches";
import { GlobSet } from "../../../util/glob";
import { and, any, FALSE, implies, not, or, type Bool } from "../logic/formula";
import { StringAtom, EQUAL, GLOB } from "./relations";

/**
 * The comparisons of one term with constants: equalities in `names` and globs in `globs`, each keyed by its constant.
 */
class TermComparisons {
  readonly names = new Map<string, Bool>();
  readonly globs = new Map<string, Bool>();

  /** The implications from these equalities and globs to the globs of `others`. */
  within(others: TermComparisons): Bool[] {
    const set = new GlobSet(others.globs.keys());
    const implied = (claim: Bool, globs: Iterable<string>): Bool[] =>
      [...globs].map((glob) => implies(claim, others.globs.get(glob)!));
    const members = new Map([...others.globs.keys()].map((glob) => [glob, [] as Bool[]]));
    for (const [name, claim] of this.names) for (const glob of set.matching(name)) members.get(glob)!.push(claim);
    const isNamed = any([...this.names.values()]);
    return [
      ...(this.names.size === 0 ? [] : [...others.globs]).flatMap(([glob, claim]) => [
        implies(any(members.get(glob)!), claim),
        implies(and(claim, isNamed), any(members.get(glob)!)),
      ]),
      // If glob A matches the text of glob B, then A matches all that B does, unless a ? in A matched a * in B.
      ...[...this.globs].flatMap(([glob, claim]) =>
        implied(
          claim,
          [...set.matching(glob)].filter((wider) => !wider.includes("?") || !glob.includes("*")),
        ),
      ),
    ];
  }
}

/**
 * Derives simple lemmas about string comparisons up front, such as that a term cannot equal two different constants. Z3
 * would otherwise learn them one conflict at a time.
 */
export class Lemmas {
  readonly #terms = new Map<string, TermComparisons & { isNamed: Bool }>();

  /** The lemmas about these variables that have not been returned before. */
  about(variables: readonly Bool[]): Bool[] {
    const lemmas: Bool[] = [];
    const fresh = new Map<TermComparisons, TermComparisons>();
    for (const claim of variables) {
      if (!(claim.meaning instanceof StringAtom)) continue;
      const { relation, left, right } = claim.meaning;
      const known = getOrInsert(this.#terms, left.key, () => Object.assign(new TermComparisons(), { isNamed: FALSE }));
      const kind = relation === EQUAL ? "names" : relation === GLOB ? "globs" : undefined;
      if (right.text === undefined || !kind || known[kind].has(right.text)) continue;
      for (const each of [known, getOrInsert(fresh, known, () => new TermComparisons())])
        each[kind].set(right.text, claim);
      if (relation === GLOB) continue;
      lemmas.push(not(and(claim, known.isNamed)));
      known.isNamed = or(known.isNamed, claim);
    }
    return [...lemmas, ...[...fresh].flatMap(([known, added]) => [...added.within(known), ...known.within(added)])];
  }
}
