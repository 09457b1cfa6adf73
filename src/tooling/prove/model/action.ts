// Models core/engine/tools/tool-action.ts and core/actions/. An action's kind is exact, and so is a command that is one
// string argument. Paths and hosts are an uninterpreted function of the tool's `setAction` and the arguments it names.
import { actionOf, isFixed, parametersIn } from "../../../core/actions/action";
import { ACTION_KEYS, type ActionDefinition, type ActionKey } from "../../../core/actions/types";
import { EVENTS } from "../../../core/policy/events";
import { prevails } from "../../../core/policy/events/precedence";
import { isAbove, type Rule } from "../../../core/policy/model";
import { definitionText } from "../../../runtime/planner/compare/action-definitions";
import { toArray } from "../../../util/json";
import { always, either, mapCases, type Cases } from "../logic/cases";
import { FALSE, variable } from "../logic/formula";
import { term, type StringTerm } from "../strings/terms";
import { choose, constant, firstOf, ofMembers, type SymbolicJson } from "../values/json";
import { symbolicDocument } from "../values/json-variable";
import { sampleActionOf } from "./action-samples";
import type { SymbolicInputs } from "./inputs";
import type { SymbolicTool } from "./tool";
import { anyValueOf } from "./unconstrained";

/** Tools whose definitions have the same key share their formulas. */
export type SymbolicDefinition = Cases<{ readonly key: string; readonly definition: ActionDefinition }>;

/** @param lock A locked rule. If given, the layers that the lock binds have no say. */
export function definitionOf({ actionSetters, origin }: SymbolicTool, lock?: Rule): SymbolicDefinition {
  const isBound = ({ place: { layer } }: Rule): boolean =>
    lock !== undefined && isAbove(layer, lock.place.layer) && !layer.unlock.includes(lock.name);
  let winners: Cases<Rule | undefined> = always(undefined);
  for (const { rule, holds } of actionSetters.filter((each) => !isBound(each.rule))) {
    const withRule = mapCases(winners, (winner) => (prevails(rule, winner, EVENTS.setAction.merge) ? rule : winner));
    winners = either(holds, withRule, winners);
  }
  return mapCases(winners, (winner) => {
    const definition = (winner?.event.params ?? {
      kind: origin.source === "mcp" ? "mcp" : "other",
    }) as unknown as ActionDefinition;
    return { key: definitionText(definition), definition };
  });
}

/** A value that has no keys, so that a fact which reads one of them is unknown. */
const UNKNOWN_ACTION = constant(false);

const holding = (key: ActionKey, value: SymbolicJson): SymbolicJson => ofMembers("object", [[key, value]]);

/** An action that has only this key. */
function actionWith(
  key: ActionKey,
  definition: ActionDefinition,
  args: SymbolicJson,
  name: string,
  inputs: SymbolicInputs,
): SymbolicJson {
  if (isFixed(key, definition)) return holding(key, constant(actionOf(definition, {}, {}, undefined)[key]));
  const sample = inputs.variables.shared(`sample of ${name}`, () => sampleActionOf(definition, args, inputs));
  const anyValue = holding(key, anyValueOf(key === "command" ? "string" : "string[]", inputs));
  const approximated = choose(
    sample.isLeft,
    choose(variable("boolean"), UNKNOWN_ACTION, anyValue),
    holding(key, sample.valueOf(key)),
  );
  const [script, ...others] = toArray(definition.script).map((parameter) => args.at(term(parameter)));
  const isExact = key === "command" && others.length === 0 && !definition.interpreter;
  return choose(isExact ? script!.is("string") : FALSE, holding(key, script ?? anyValue), approximated);
}

/**
 * The action of a call, as far as one path reads it.
 *
 * @param keys The path, after its root.
 */
export function actionAt(
  keys: readonly StringTerm[],
  definitions: SymbolicDefinition,
  args: SymbolicJson,
  inputs: SymbolicInputs,
): SymbolicJson {
  const key = keys.length === 1 ? ACTION_KEYS.find((each) => each === keys[0]!.text) : undefined;
  const cases = definitions.map(({ when, value: { key: text, definition } }) => {
    const given = parametersIn(definition).map((parameter) => args.at(term(parameter)).identity());
    const name = `action ${text} ${JSON.stringify(given)}`;
    // Any other path, such as one to the first item of a list, may lead to any value.
    const make = (): SymbolicJson =>
      key
        ? actionWith(key, definition, args, name, inputs)
        : symbolicDocument({}, inputs.jsonOptions).at(term("value"));
    return { when, value: inputs.variables.shared(`${name} ${keys.map((each) => each.key).join(".")}`, make) };
  });
  return firstOf(cases.slice(0, -1), cases.at(-1)!.value);
}
