// The values that facts could have if no rule and no toggle restricted them. The phases are not run, so a tool that a
// rule denies or never offers is still there, and no argument is bound.
import { readsAction, readsLabels } from "../../../core/policy/facts";
import { isTotal } from "../../../core/policy/history-facts";
import { factsOf, leavesOf, type Condition, type Fact, type Leaf, type Rule } from "../../../core/policy/model";
import { Level } from "../../../core/policy/terms";
import { PARAMETERS_AS_CALLED } from "../../../core/policy/undeclared-arguments";
import { getOrInsert } from "../../../util/caches";
import { impossibleValues } from "../impossible-values";
import { mapCases, select } from "../logic/cases";
import { all, and, FALSE, implies, not, TRUE, variable, type Bool } from "../logic/formula";
import { host } from "../strings/functions";
import { term, type StringTerm } from "../strings/terms";
import { choose, constant, firstOf, ofList, ofText, type SymbolicJson } from "../values/json";
import { SymbolicEvaluator } from "./conditions";
import type { SymbolicDraft } from "./draft";
import { SymbolicFacts } from "./facts";
import type { SymbolicFactValue } from "./history-facts";
import { comparison } from "./operators";
import { fitsEnum } from "./read-path";
import type { SymbolicTarget } from "./tool";
import { anyValueOf } from "./unconstrained";

/** The core facts that say which tool or call this is. Rules or other tools may change any other. */
const IDENTIFYING = new Set([
  ...["key", "rawName", "source", "server", "id", "name", "namespace", "namespaced", "codeName", "identifier"].map(
    (part) => `tool.${part}`,
  ),
  ...["tool.readOnly", "tool.destructive", "tool.generated", "tool.parameters", PARAMETERS_AS_CALLED, "caller"],
]);

const isChangeable = ({ origin, name }: Fact): boolean => origin === "core" && !IDENTIFYING.has(name);

const OPERATORS_BY_SYNTAX = { literal: "equal", glob: "glob", regex: "regex", folder: "under", command: "runs" };

/** The rules that set a derived fact. Undefined unless each is an author's rule that sets a constant. */
export function constantSettersOf(fact: Fact, rules: ReadonlyMap<string, Rule>): Rule[] | undefined {
  const setters = [...rules.values()].filter(({ event }) => event.writes === fact);
  const isConstant = ({ event, place }: Rule): boolean =>
    event.type === "setFact" && event.expressions.size === 0 && !place.layer.shipped;
  return setters.every(isConstant) ? setters : undefined;
}

export class PossibleFacts extends SymbolicFacts {
  readonly #freeValues = new Map<Fact, SymbolicJson>();
  readonly #derivedValues = new Map<SymbolicTarget, Map<Fact, SymbolicJson>>();

  /** @param fixedValues The pack values to take as given. Any other may be toggled to anything. */
  constructor(
    draft: SymbolicDraft,
    private readonly fixedValues: ReadonlyMap<Fact, SymbolicJson>,
  ) {
    super(draft);
  }

  /** An unknown fact stands for one well-formed value, so it does not meet both a comparison and its opposite. */
  override read(fact: Fact, target: SymbolicTarget): SymbolicFactValue {
    return { value: this.#valueOf(fact, target), isUnreadable: FALSE };
  }

  #valueOf(fact: Fact, target: SymbolicTarget): SymbolicJson {
    if (fact.origin === "value") return this.fixedValues.get(fact) ?? this.#free(fact, TRUE);
    if (fact.origin === "derived") return this.#derivedValue(fact, target.tool ?? target);
    if (isChangeable(fact) || readsAction(fact)) return this.#free(fact, TRUE);
    const { value, isUnreadable } = super.read(fact, target);
    // Where a total or the labels are unknown, they still have one of the values that they can have when known.
    if (target.call && (readsLabels(fact) || (fact.history && isTotal(fact.history)))) return value;
    return isUnreadable === FALSE ? value : choose(isUnreadable, this.#free(fact, isUnreadable), value);
  }

  /** Any value that the fact's declaration allows. */
  #free(fact: Fact, isUsed: Bool): SymbolicJson {
    const value = getOrInsert(this.#freeValues, fact, () => {
      const given = anyValueOf(fact.type, this.draft.inputs);
      if (fact.read !== "host") return given;
      return fact.type === "string"
        ? ofText(mapCases(given.text(), host))
        : ofList((test) => given.items((url) => test(host(url))));
    });
    this.draft.axioms.push(implies(isUsed, fitsEnum(value, fact)));
    return value;
  }

  /** The default, or the value of any rule that could set the fact. */
  #derivedValue(fact: Fact, target: SymbolicTarget): SymbolicJson {
    const known = getOrInsert(this.#derivedValues, target, () => new Map<Fact, SymbolicJson>());
    return getOrInsert(known, fact, () => {
      const setters = constantSettersOf(fact, this.draft.policy.rules);
      if (!setters) return this.#free(fact, TRUE);
      // A setter may fire for another tool, and reads a tool's state as it was in an earlier phase.
      const isOpen = (leaf: Leaf): boolean =>
        (fact.level <= Level.server && leaf.level > fact.level) ||
        factsOf(leaf).some((each) => isChangeable(each) || each === fact);
      const cases = setters.map(({ judged, event }) => ({
        when: and(variable("boolean"), this.meets(judged, target, isOpen)),
        value: constant(event.params.value),
      }));
      return firstOf(cases, constant(fact.default));
    });
  }

  /**
   * Whether the target meets the condition, and matches no value that `check` reports as impossible. Some of those
   * could match in theory, as `mcp__crm__*` does the key of a tool on a server that is named `mcp__crm__`.
   *
   * @param isOpen The comparisons to count as met.
   */
  meets(condition: Condition, target: SymbolicTarget, isOpen: (leaf: Leaf) => boolean): Bool {
    const leaves = leavesOf(condition);
    // A host may name its own tools as it likes, so trust a condition that asks for their source.
    const isHostTool = target.tool?.origin.supplied !== undefined && !target.suppliedMcp;
    const trustsNames = isHostTool && leaves.some(({ fact }) => fact.name === "tool.source");
    const impossible = leaves.flatMap((leaf) => (isOpen(leaf) ? [] : impossibleValues(leaf, this.draft.policy)));
    const matches = impossible.flatMap(({ fact, text, syntax }) => {
      if (trustsNames && fact.origin === "core") return [];
      const test = (item: StringTerm): Bool => comparison(OPERATORS_BY_SYNTAX[syntax])!(item, term(text));
      const { value } = this.read(fact, target);
      return fact.type === "string" ? select(value.text(), test) : value.items(test);
    });
    return and(new SymbolicEvaluator(this, target, isOpen).holds(condition), all(matches.map(not)));
  }
}
