// Compares the conditions of call rules without trying any call. Each condition is partially evaluated for one tool in
// one plan, which leaves only the comparisons that depend on the call.
import attempt from "lodash/attempt";
import compact from "lodash/compact";
import isEqual from "lodash/isEqual";
import uniqBy from "lodash/uniqBy";
import { isFixed } from "../../../core/actions/action";
import { ACTION_KEYS, type ActionDefinition } from "../../../core/actions/types";
import { factsBehind } from "../../../core/policy/dependencies";
import { ACTION_ROOT, VALUES_ROOT } from "../../../core/policy/fact-declaration";
import { readsAction, valueIfAbsent } from "../../../core/policy/facts";
import { factsOf, inputsOf, type Condition, type Fact } from "../../../core/policy/model";
import type { FactPath, Leaf, Rule } from "../../../core/policy/model";
import { baseOf, comparator, hasPrefix } from "../../../core/policy/operators";
import { Level } from "../../../core/policy/terms";
import { getOrInsert } from "../../../util/caches";
import { isObject, NONE, toArray } from "../../../util/json";
import { policyOf, snapshotUsedBy } from "../make-plan";
import type { Plan } from "../plan";
import { definitionText } from "./action-definitions";
import { historyInputsKey } from "./changed-rules";

/** A comparison that depends on the call. `holds` is false if it stands under a negation. */
interface OpenComparison {
  readonly kind: "comparison";
  readonly holds: boolean;
  readonly fact: unknown;
  readonly operator: string;
  readonly value: unknown;
}

/** A condition in negation normal form. An empty `all` always holds, and an empty `any` never does. */
export type Residual = OpenComparison | { readonly kind: "all" | "any"; readonly parts: readonly Residual[] };

const constant = (holds: boolean): Residual => ({ kind: holds ? "all" : "any", parts: [] });

/** The definitions of the tool's action by which a rule judges a call. A locked rule may have a second one. */
function definitionsOf({ result }: Plan, index: number, rule: Rule): ActionDefinition[] {
  const locks = rule.locked ? [undefined, rule] : [undefined];
  return uniqBy(compact(locks.map((lock) => result.calls.actionDefinition(index, lock))), definitionText);
}

/** False also for a part of the action that is the same in every call, such as its kind. */
function dependsOnCall(fact: Fact, definitions: readonly ActionDefinition[]): boolean {
  const isSettled = ([root, name]: FactPath): boolean =>
    root === ACTION_ROOT && ACTION_KEYS.some((key) => key === name && isFixed(key, definitions[0]!));
  if (definitions.length === 1 && inputsOf(fact).length === 0 && !fact.notFrom && fact.from?.every(isSettled))
    return false;
  return fact.perCall === true || fact.level >= Level.call;
}

/**
 * A fact's value for the tool at `index` or, if that depends on the call, how the fact is read. Names do not matter.
 *
 * @param rule The rule that reads the fact.
 */
export function sideOf(fact: Fact, plan: Plan, index: number, rule: Rule): unknown {
  const inner = (each: Fact): unknown => sideOf(each, plan, index, rule);
  const definitions = readsAction(fact) ? definitionsOf(plan, index, rule) : NONE;
  if (!dependsOnCall(fact, definitions))
    return attempt(() => plan.result.calls.read(index, { caller: "model", arguments: {}, calledTools: NONE }, fact));
  const { type, gather, where, history, notFrom, from } = fact;
  const origins = notFrom && [notFrom.user, ...notFrom.facts.map((each) => JSON.stringify(inner(each))).sort()];
  if (history) {
    const inputs = historyInputsKey(history, snapshotUsedBy(plan));
    return { history: history.id, inputs, ifAbsent: fact.default, origins };
  }
  if (!from) return { core: fact.name };
  const paths = from.map((path) => {
    const keys = path.map((key) => (typeof key === "string" ? key : [inner(key)]));
    // A path into the pack's values reads what the two policies may have set differently.
    const values = path[0] === VALUES_ROOT ? factsBehind({ ...fact, notFrom: undefined }, policyOf(plan).facts) : [];
    return JSON.stringify([keys, values.map((each) => [each.name, inner(each)])]);
  });
  const ifAbsent = valueIfAbsent(fact);
  return {
    type,
    gather,
    where,
    ifAbsent,
    origins,
    except: fact.except && inner(fact.except),
    actions: definitions.map(definitionText),
    read: fact.read,
    enum: fact.enum,
    paths: gather ? paths.sort() : paths,
  };
}

/** Partially evaluates the condition of a call rule or a result rule for the tool at `index`. */
export function residualOf(rule: Rule, plan: Plan, index: number): Residual {
  const definitions = definitionsOf(plan, index, rule);
  const side = (fact: Fact): unknown => sideOf(fact, plan, index, rule);
  const ofLeaf = (leaf: Leaf, wanted: boolean): Residual => {
    const [fact, value] = [side(leaf.fact), leaf.other ? side(leaf.other) : leaf.value];
    if (factsOf(leaf).some((each) => dependsOnCall(each, definitions)))
      return openComparison(fact, leaf.operator, value, wanted);
    // A fact that cannot be read helps the rule to fire.
    return constant(isObject(fact) || isObject(value) || comparator(leaf.operator).evaluate(fact, value) === wanted);
  };
  const convert = (each: Condition, wanted: boolean): Residual => {
    if (each.kind === "leaf") return ofLeaf(each, wanted);
    if (each.kind === "not") return convert(each.children[0]!, !wanted);
    const parts = each.children.map((child) => convert(child, wanted));
    return { kind: (each.kind === "all") === wanted ? "all" : "any", parts };
  };
  return convert(rule.judged, true);
}

/** Writes `equal`, `notEqual` and `notIn` as `in`, and moves a leading `not:` out of the operator. */
function openComparison(fact: unknown, operator: string, value: unknown, holds: boolean): OpenComparison {
  if (operator.startsWith("not:")) return openComparison(fact, operator.slice("not:".length), value, !holds);
  if (operator === "notEqual" || operator === "notIn")
    return openComparison(fact, operator === "notIn" ? "in" : "equal", value, !holds);
  return operator === "equal" && !isObject(value)
    ? openComparison(fact, "in", [value], holds)
    : { kind: "comparison", holds, fact, operator, value };
}

/** Whether a comparison with the value `b` holds wherever the same comparison with `a` does. */
function valueImplies(operator: string, a: unknown, b: unknown): boolean {
  if (isEqual(a, b)) return true;
  if (isObject(a) || isObject(b) || /swap:|Value:/.test(operator)) return false;
  const base = baseOf(operator);
  const [narrow, wide] = hasPrefix(operator, "not") !== /^(notIn|lessThan)/.test(base) ? [b, a] : [a, b];
  if (/^(greater|less)Than/.test(base)) return (narrow as number) > (wide as number);
  const items = new Set(toArray(wide));
  return (
    /^(in|notIn|i?glob|regex|under|runs|runsOnly|visiblyRuns)\b/.test(base) &&
    toArray(narrow).every((item) => items.has(item))
  );
}

/** True if `b` certainly holds for every call for which `a` holds. False if that is not evident from their forms. */
export function implies(a: Residual, b: Residual): boolean {
  const known = new Map<Residual, Map<Residual, boolean>>();
  const decide = (x: Residual, y: Residual): boolean => {
    if (x.kind === "any") return x.parts.every((part) => recall(part, y));
    if (y.kind === "all") return y.parts.every((part) => recall(x, part));
    if (x.kind === "comparison" && y.kind === "comparison") {
      const isAlike = x.holds === y.holds && x.operator === y.operator && isEqual(x.fact, y.fact);
      const [from, to] = x.holds ? [x, y] : [y, x];
      return isAlike && valueImplies(x.operator, from.value, to.value);
    }
    return (
      (x.kind === "all" && x.parts.some((part) => recall(part, y))) ||
      (y.kind === "any" && y.parts.some((part) => recall(x, part)))
    );
  };
  // Two orders of descent lead to the same pair of parts, so without the table the time would be exponential.
  const recall = (x: Residual, y: Residual): boolean =>
    getOrInsert(
      getOrInsert(known, x, () => new Map<Residual, boolean>()),
      y,
      () => decide(x, y),
    );
  return recall(a, b);
}
