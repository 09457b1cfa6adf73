import { PolicyFailureError } from "../common/errors";
import { isArray, type JsonObject } from "../common/json";
import { EVENTS } from "../policy/events";
import type { Expression, Rule } from "../policy/model";
import { enumProblem } from "../policy/values";
import { Spread, spreadOf, type Facts } from "./facts";
import type { Target } from "./tool";

function asText(value: unknown): string {
  return isArray(value) ? value.join(", ") : typeof value === "string" ? value : JSON.stringify(value);
}

function valueOf(expression: Expression, target: Target, facts: Facts): unknown {
  if ("fact" in expression) return facts.read(expression.fact, target);
  if ("literal" in expression) return expression.literal;
  if ("list" in expression) return expression.list.map((item) => valueOf(item, target, facts));
  if ("entries" in expression)
    return Object.fromEntries(expression.entries.map(([key, item]) => [key, valueOf(item, target, facts)]));
  return expression.template.map((part) => asText(valueOf(part, target, facts))).join("");
}

/** Whether tools that share a state may get different parameters from the rule. */
export function differsByTool({ event }: Rule): boolean {
  return event.reads.some((fact) => spreadOf(fact) === Spread.tool);
}

/** A rule's parameters, with facts filled in as they stand now. */
export function paramsOf({ name, event }: Rule, target: Target, facts: Facts): JsonObject {
  if (event.reads.length === 0) return event.params;
  const params = { ...event.params };
  for (const [key, expression] of event.expressions) {
    params[key] = valueOf(expression, target, facts);
    const { type, enum: allowed } = EVENTS[event.type].params[key]!;
    const typed = type === "any" ? event.writes! : allowed && { type: "string" as const, enum: allowed };
    const problem = typed && enumProblem(params[key], typed, []);
    if (problem) throw new PolicyFailureError(name, `The parameter "${key}" cannot be used. ${problem.message}`);
  }
  return params;
}
