// Models core/engine/evaluate/conditions.ts.
import { readsAction } from "../../../core/policy/facts";
import { dependsOnLabels } from "../../../core/policy/label-roles";
import { factsOf, leavesOf, type Condition, type Fact, type Leaf } from "../../../core/policy/model";
import { isPartial } from "../../../core/policy/operators";
import { getOrInsert } from "../../../util/caches";
import { isArray, isStringArray } from "../../../util/json";
import { always, mapCases, select, type Cases } from "../logic/cases";
import { all, and, any, FALSE, ifElse, not, number, or, bool, TRUE, xor, type Bool } from "../logic/formula";
import { term, type StringTerm } from "../strings/terms";
import { CAUSES } from "../unknown-causes";
import { isUnmodelled, type SymbolicFacts } from "./facts";
import { comparison, findingUnknown, type Operand } from "./operators";
import type { SymbolicTarget } from "./tool";
import { noModelFlag } from "./unconstrained";

function literal(value: unknown): Operand {
  if (isArray(value)) {
    const some = (test: (item: Operand) => Bool): Bool => any(value.map((item) => test(literal(item))));
    return Object.assign(some, { asJson: () => always(term(JSON.stringify(value))) });
  }
  return typeof value === "string" ? term(value) : typeof value === "number" ? number(value) : bool(value === true);
}

/** Turns conditions into formulas, for one target in its current state. */
export class SymbolicEvaluator {
  readonly #verdicts = [new Map<Condition, Bool>(), new Map<Condition, Bool>()];

  /** @param isOpen For partial evaluation: the comparisons to treat as unknown. */
  constructor(
    private readonly facts: SymbolicFacts,
    private readonly target: SymbolicTarget,
    private readonly isOpen?: (leaf: Leaf) => boolean,
  ) {}

  #operand(fact: Fact): Cases<Operand> {
    const { value } = this.facts.read(fact, this.target);
    if (fact.type === "string") return value.text();
    if (fact.type !== "string[]") return always(fact.type === "number" ? value.number() : value.bool());
    const asJson = (): Cases<StringTerm> =>
      mapCases(value.forms(), (form) => {
        const json = JSON.stringify(form ?? null);
        return isStringArray(form) ? term(json) : this.facts.draft.variables.text(`list as JSON ${json}`, "[]");
      });
    return always(Object.assign((test: (item: Operand) => Bool) => value.items(test), { asJson }));
  }

  /**
   * An operator with no model is an uninterpreted predicate: it may hold, not hold or fail, but it does the same for
   * the same operands.
   */
  #unconstrained(leaf: Leaf, outcome: "holds" | "fails"): Bool {
    const key = this.#keyOf(leaf, leaf.operator, outcome);
    return this.facts.draft.variables.shared(key, () => noModelFlag("operator", leaf.operator));
  }

  /** A name in the pool of variables, which is the same for the same comparison of equal operands. */
  #keyOf(leaf: Leaf, operator: string, purpose: string): string {
    const operands = factsOf(leaf).map((fact) => [fact.type, this.facts.read(fact, this.target).value.identity()]);
    return `operator ${JSON.stringify([operator, purpose, operands, leaf.other ? null : leaf.value])}`;
  }

  #compare(leaf: Leaf, operator: string): Bool {
    const { fact, other, value } = leaf;
    const compare = comparison(operator);
    if (!compare) return this.#unconstrained(leaf, "holds");
    const make = (): Bool => {
      const right = other ? this.#operand(other) : always(literal(value));
      return select(this.#operand(fact), (a) => select(right, (b) => compare(a, b)));
    };
    // Many tools and callers have the same action, and a comparison of its lists takes long to build.
    return readsAction(fact) ? this.facts.draft.variables.shared(this.#keyOf(leaf, operator, "formula"), make) : make();
  }

  /** Whether the comparison cannot be made, or its outcome depends on a label that is in doubt. */
  #isUnknown(leaf: Leaf): Bool {
    const { withAllLabels } = this.target;
    if (!withAllLabels || !dependsOnLabels(factsOf(leaf))) return this.#cannotCompare(leaf);
    const outcome = or(this.#cannotCompare(leaf), this.#compare(leaf, leaf.operator));
    return or(this.#cannotCompare(leaf), xor(outcome, new SymbolicEvaluator(this.facts, withAllLabels).holds(leaf)));
  }

  /** Whether a fact is unreadable, an operand is not valid, or the operator fails. */
  #cannotCompare(leaf: Leaf): Bool {
    const unread = any(factsOf(leaf).map((fact) => this.facts.read(fact, this.target).isUnreadable));
    if (!comparison(leaf.operator)) return or(unread, this.#unconstrained(leaf, "fails"));
    if (!isPartial(leaf.operator)) return unread;
    const hasUnknown = this.#compare(leaf, findingUnknown(leaf.operator));
    const stopsEarly = /some|every/.test(leaf.operator)
      ? this.facts.draft.variables.approximation(`order ${hasUnknown.key} ${leaf.operator}`, CAUSES.listOrder)
      : FALSE;
    return or(unread, and(hasUnknown, not(stopsEarly)));
  }

  /**
   * Whether the condition holds. An unknown comparison takes the value that helps the whole condition to hold.
   *
   * @param wanted False under an odd number of `not`s.
   */
  holds(condition: Condition, wanted = true): Bool {
    return getOrInsert(this.#verdicts[Number(wanted)]!, condition, () => this.#evaluate(condition, wanted));
  }

  #evaluate(condition: Condition, wanted: boolean): Bool {
    if (condition.kind === "leaf") {
      const isOpen = this.isOpen?.(condition) ? TRUE : this.#isUnknown(condition);
      return isOpen === TRUE
        ? bool(wanted)
        : ifElse(isOpen, bool(wanted), this.#compare(condition, condition.operator));
    }
    if (condition.kind === "not") return not(this.holds(condition.children[0]!, !wanted));
    const [decisive, parts] = [bool(condition.kind === "any"), [] as Bool[]];
    for (const child of condition.children) if (parts[parts.push(this.holds(child, wanted)) - 1] === decisive) break;
    return condition.kind === "any" ? any(parts) : all(parts);
  }

  /** Whether some comparison in the condition cannot be made. */
  hasUnknownComparison(condition: Condition): Bool {
    const mayFail = (leaf: Leaf): boolean =>
      isPartial(leaf.operator) ||
      !comparison(leaf.operator) ||
      factsOf(leaf).some((fact) => fact.origin === "step" || fact.origin === "history" || isUnmodelled(fact));
    return any(
      leavesOf(condition).map((leaf) => (mayFail(leaf) && !this.isOpen?.(leaf) ? this.#isUnknown(leaf) : FALSE)),
    );
  }
}
