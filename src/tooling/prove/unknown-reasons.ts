// Collects why queries gave neither an example nor a proof, and tells the author where to look and what to change.
import sortBy from "lodash/sortBy";
import { leavesOf, type Condition, type Invariant, type Leaf, type Policy, type Rule } from "../../core/policy/model";
import { comparator, isPartial } from "../../core/policy/operators";
import { fileAndLine } from "../../core/policy/report";
import { quote } from "../../util/text";
import { GLOB, REGEX, type StringAtom } from "./strings/relations";
import { isScriptRelation } from "./strings/scripts";
import { variablesIn } from "./strings/terms";
import { CAUSES, NO_SUSPECT, SUSPECTS, type UnknownCause } from "./unknown-causes";
import type { Approximation } from "./values/variables";

const MAX_CAUSES = 3;
const MAX_PLACES = 3;

/** Why the string theory may have failed on these comparisons. */
function causesAmong(atoms: readonly StringAtom[]): UnknownCause[] {
  const functions = variablesIn(atoms.flatMap(({ left, right }) => [left, right])).map(({ origin }) => origin?.fn.name);
  const patterns = atoms.filter(({ relation }) => relation === GLOB || relation === REGEX);
  const causes = [
    atoms.some(({ relation }) => isScriptRelation(relation)) && CAUSES.script,
    functions.includes("host") && CAUSES.host,
    functions.includes("comparable") && CAUSES.origins,
    functions.includes("resolved") && CAUSES.folder,
    patterns.some(({ right }) => right.text === undefined) && CAUSES.openPattern,
  ].filter((cause) => cause !== false);
  return causes.length > 0 ? causes : [patterns.length > 0 ? CAUSES.largePattern : CAUSES.strings];
}

/** The comparisons with a literal that must hold for the condition to hold. */
function requiredLeavesOf(condition: Condition): Leaf[] {
  if (condition.kind === "leaf") return condition.other ? [] : [condition];
  return condition.kind === "all" ? condition.children.flatMap(requiredLeavesOf) : [];
}

/** True if the rule is plainly about other tools than the invariant, as when the two name different servers. */
function isAboutOthers(rule: Rule, invariant: Invariant): boolean {
  const fixed = requiredLeavesOf(invariant.condition).filter(
    ({ fact, operator }) => fact.origin === "core" && operator === "equal",
  );
  return requiredLeavesOf(rule.condition).some(({ fact, operator, value }) =>
    fixed.some(
      (each) => each.fact === fact && !isPartial(operator) && !comparator(operator).evaluate(each.value, value),
    ),
  );
}

export class UnknownReasons {
  /** Each cause by its reason, with the places that it concerns. */
  readonly #causes = new Map<string, UnknownCause & { readonly places: readonly string[] }>();
  /** The derived facts that untracked tools would have had to set. The next refinement tracks tools for them. */
  readonly facts = new Set<string>();

  /** @param invariant The invariant that is being proved. A diff has none. */
  constructor(private readonly invariant?: Invariant) {}

  get isEmpty(): boolean {
    return this.#causes.size === 0;
  }

  /** The author's own rules and comparisons that the cause concerns. */
  #placesOf({ isRule, isLeaf }: UnknownCause, policies: readonly Policy[]): string[] {
    const { invariant } = this;
    const rules = policies
      .flatMap((policy) => [...policy.rules.values()])
      .filter((rule) => !rule.place.layer.shipped && !(invariant && isAboutOthers(rule, invariant)));
    const comparisons = [...(invariant ? [invariant] : []), ...rules].flatMap(({ name, condition }) => {
      const leaf = isLeaf && leavesOf(condition).find(isLeaf);
      return leaf ? `${leaf.fact.name} in ${quote(name)} (${fileAndLine(leaf.place)})` : [];
    });
    const named = rules.flatMap((rule) => (isRule?.(rule) ? `${quote(rule.name)} (${fileAndLine(rule.place)})` : []));
    return [...new Set([...named, ...comparisons])];
  }

  note(cause: UnknownCause, policies: readonly Policy[]): void {
    this.#causes.set(cause.reason, { ...cause, places: this.#placesOf(cause, policies) });
  }

  /** Notes comparisons of strings that could be neither satisfied nor ruled out. */
  noteUndecided(atoms: readonly StringAtom[], policies: readonly Policy[]): void {
    for (const cause of causesAmong(atoms)) this.note(cause, policies);
  }

  /** Notes a solution that did not replay. */
  noteSpurious(approximations: readonly Approximation[], policies: readonly Policy[]): void {
    for (const { cause, fact } of approximations) {
      this.note(cause, policies);
      if (fact) this.facts.add(fact);
    }
    if (!this.isEmpty) return;
    const suspects = SUSPECTS.filter((cause) => this.#placesOf(cause, policies).length > 0);
    for (const cause of suspects.length > 0 ? suspects : [NO_SUSPECT]) this.note(cause, policies);
  }

  /** The causes that point into the author's files come first. */
  toString(): string {
    const causes = sortBy([...this.#causes], ([, { places }]) => places.length === 0).slice(0, MAX_CAUSES);
    const { invariant } = this;
    const fallback = invariant ? [`${quote(invariant.name)} (${fileAndLine(invariant.place)})`] : [];
    const lines = causes.flatMap(([reason, { detail, advice, places }]) => {
      const shown = places.length > 0 ? places.slice(0, MAX_PLACES) : fallback;
      const more = places.length > MAX_PLACES ? `, and ${places.length - MAX_PLACES} more` : "";
      return [
        `Cause: ${reason}${detail ? ` (${detail})` : ""}.`,
        ...(shown.length > 0 ? [`See ${shown.join(", ")}${more}.`] : []),
        advice,
      ];
    });
    return ["The solver's examples did not replay on the real planner, and it cannot rule out others.", ...lines].join(
      " ",
    );
  }

  /** The reason for a time-out. */
  afterTimeout(limitMs: number): string {
    const { invariant } = this;
    const advice = invariant
      ? `split ${quote(invariant.name)} (${fileAndLine(invariant.place)}) into narrower invariants, such as one for each tool.server`
      : "compare a smaller change";
    return `The time limit of ${limitMs / 1000} s has passed. Raise it with --timeout, or ${advice}.`;
  }
}
