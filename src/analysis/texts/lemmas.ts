import { getOrInsert } from "../../common/caches";
import { GlobSet } from "../../common/glob";
import { and, any, FALSE, implies, not, or, type Bool } from "../logic/formula";
import { Atom, EQUAL, GLOB } from "./relations";

/** The comparisons of one term with known texts, by those texts. */
interface Compared {
  readonly names: Map<string, Bool>;
  readonly globs: Map<string, Bool>;
  isNamed: Bool;
}

/** Tells the solver beforehand what is plain of a term's comparisons, which it would else learn one clash at a time. */
export class Lemmas {
  readonly #terms = new Map<string, Compared>();

  /** @param claims Those that the solver has not seen. */
  about(claims: readonly Bool[]): Bool[] {
    const lemmas: Bool[] = [];
    const changed = new Set<Compared>();
    for (const claim of claims) {
      if (!(claim.meaning instanceof Atom)) continue;
      const { relation, left, right } = claim.meaning;
      const known = getOrInsert(this.#terms, left.key, () => ({ names: new Map(), globs: new Map(), isNamed: FALSE }));
      const texts = relation === EQUAL ? known.names : relation === GLOB ? known.globs : undefined;
      if (right.text === undefined || !texts || texts.has(right.text)) continue;
      texts.set(right.text, claim);
      changed.add(known);
      if (relation === GLOB) continue;
      lemmas.push(not(and(claim, known.isNamed)));
      known.isNamed = or(known.isNamed, claim);
    }
    return [...lemmas, ...[...changed].flatMap(ofGlobs)];
  }
}

function ofGlobs({ names, globs, isNamed }: Compared): Bool[] {
  const set = new GlobSet(globs.keys());
  const members = new Map([...globs.keys()].map((glob) => [glob, [] as Bool[]]));
  for (const [name, claim] of names) for (const glob of set.matching(name)) members.get(glob)!.push(claim);
  return [...globs].flatMap(([glob, claim]) => [
    implies(any(members.get(glob)!), claim),
    implies(and(claim, isNamed), any(members.get(glob)!)),
    // A glob that matches this one as a text takes in all that this one does, unless its ? stands for a *.
    ...[...set.matching(glob)].flatMap((wider) =>
      wider.includes("?") && glob.includes("*") ? [] : [implies(claim, globs.get(wider)!)],
    ),
  ]);
}
