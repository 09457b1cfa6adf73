// Models core/engine/params.ts.
import mapValues from "lodash/mapValues";
import { EVENTS } from "../../../core/policy/events";
import type { Expression, Rule } from "../../../core/policy/model";
import { always, casesOf, combined, mapCases } from "../logic/cases";
import { and, any, not, type Bool } from "../logic/formula";
import { term } from "../strings/terms";
import { constant, ofMembers, ofText, type SymbolicJson, type SymbolicString } from "../values/json";
import type { SymbolicParams } from "./edits";
import type { SymbolicFacts } from "./facts";
import { fitsEnum } from "./read-path";
import type { SymbolicTarget } from "./tool";

export function fill(expression: Expression, target: SymbolicTarget, facts: SymbolicFacts): SymbolicJson {
  const inner = (each: Expression): SymbolicJson => fill(each, target, facts);
  if ("fact" in expression) return facts.read(expression.fact, target).value;
  if ("literal" in expression) return constant(expression.literal);
  if ("entries" in expression)
    return ofMembers(
      "object",
      expression.entries.map(([key, item]) => [key, inner(item)]),
    );
  if ("list" in expression)
    return ofMembers(
      "array",
      expression.list.map((item, at) => [`${at}`, inner(item)]),
    );

  const asText = (part: Expression): SymbolicString => {
    const [value, type] = [inner(part), "fact" in part ? part.fact.type : "string"];
    if (type === "string") return value.text();
    if (type === "boolean") return mapCases(casesOf(value.bool()), (each) => term(`${each}`));
    const [first, second] = value.forms();
    if (!second && typeof first!.value === "number") return always(term(`${first!.value}`));
    return always(facts.draft.variables.text(`as text ${value.identity()}`, "0"));
  };
  const text = mapCases(combined(expression.template.map(asText)), (parts) => term(...parts));
  return text.length === 1 && text[0]!.value.text !== undefined ? constant(text[0]!.value.text) : ofText(text);
}

/** A rule's parameters, with the current values of facts filled in. The plan fails if one is unreadable or invalid. */
export function paramsOf(rule: Rule, target: SymbolicTarget, fires: Bool, facts: SymbolicFacts): SymbolicParams {
  const { type, params, expressions, reads, writes } = rule.event;
  const errors = reads.map((fact) => facts.read(fact, target).isUnreadable);
  const filled = mapValues(params, (written, key) => {
    const expression = expressions.get(key);
    if (!expression) return constant(written);
    const [value, parameter] = [fill(expression, target, facts), EVENTS[type].params[key]!];
    const typed =
      parameter.type === "any"
        ? writes!
        : { type: parameter.type === "string[]" ? parameter.type : ("string" as const), enum: parameter.enum };
    errors.push(not(fitsEnum(value, typed)));
    return value;
  });
  facts.draft.fail(and(fires, any(errors)), rule);
  return filled;
}
