import { kept } from "../common/caches";
import { PolicyFailureError } from "../common/errors";
import { isArray, own, type JsonObject } from "../common/json";
import { EVENTS, type EventKind } from "../policy/events";
import { Level, type Expression, type Rule, type RuleEvent, type Value } from "../policy/model";
import type { ActiveToggles } from "../policy/toggles";
import { enumProblem } from "../policy/values";
import type { Decision } from "./decision-cache";
import { rowOf, type Facts } from "./facts";
import type { Verdict } from "./judge";
import type { Subject } from "./tool";

/** The rule that settled a tool's fate. */
export interface Reason {
  readonly rule: string;
  readonly text: string;
}

/** A rule as it came out in one plan. */
export interface Action {
  readonly rule: Rule;
  readonly verdict: Verdict;
  /** `overruled`: an earlier rule set the same thing. `off`: it held, but is switched off. */
  readonly outcome: "applied" | "overruled" | "off" | "failed";
  readonly reason: Reason;
}

/** What only one event in a phase may set. */
function targetOf({ type, params }: RuleEvent): string | undefined {
  if (type === "deny" || type === "drop") return "fate";
  if (type === "setExposure") return "exposure";
  return type === "setSurface" ? (params.surface as string) : undefined;
}

const reasons = new WeakMap<Rule, Reason>();

export function reasonOf(rule: Rule): Reason {
  return kept(reasons, rule, () =>
    Object.freeze({ rule: rule.name, text: rule.description || `The rule says ${rule.event.type}.` }),
  );
}

export function isSwitchedOn(rule: Rule, toggles: ActiveToggles): boolean {
  return own(toggles.rules, rule.name) ?? rule.enabled;
}

export function actionsOf(decision: Decision, toggles: ActiveToggles): Action[] {
  const settled = new Set<string | undefined>();
  return decision.map(({ rule, verdict }) => {
    const target = targetOf(rule.event);
    let outcome: Action["outcome"] = "applied";
    if (!verdict.holds) outcome = "failed";
    else if (!isSwitchedOn(rule, toggles)) outcome = "off";
    else if (target !== undefined && settled.has(target)) outcome = "overruled";
    else settled.add(target);
    return { rule, verdict, outcome, reason: reasonOf(rule) };
  });
}

function asText(value: unknown): string {
  return isArray(value) ? value.join(", ") : typeof value === "string" ? value : JSON.stringify(value);
}

function valueOf(expression: Expression, subject: Subject, facts: Facts): unknown {
  if ("fact" in expression) return facts.read(expression.fact, subject);
  if ("literal" in expression) return expression.literal;
  if ("list" in expression) return expression.list.map((item) => valueOf(item, subject, facts));
  return expression.template.map((part) => asText(valueOf(part, subject, facts))).join("");
}

function fillIn({ name, event }: Rule, subject: Subject, facts: Facts): JsonObject {
  const params = { ...event.params };
  for (const [key, expression] of event.expressions) {
    params[key] = valueOf(expression, subject, facts);
    const parameter = (EVENTS[event.type] as EventKind).params[key]!;
    const typed =
      parameter.type === "any"
        ? event.writes!
        : parameter.enum && { type: "string" as const, enum: parameter.enum as readonly Value[] };
    const problem = typed && enumProblem(params[key], typed, []);
    if (problem) throw new PolicyFailureError(name, `The parameter "${key}" cannot be used. ${problem.message}`);
  }
  return params;
}

/** Gives a rule's parameters with facts filled in. Tools that would get equal ones get the same object. */
export function paramsReader(rule: Rule, facts: Facts): (subject: Subject) => JsonObject {
  const { params, reads } = rule.event;
  if (reads.length === 0) return () => params;
  const level = Math.max(...reads.map((fact) => fact.level)) as Level;
  if (level > Level.server) return (subject) => fillIn(rule, subject, facts);
  const rows: JsonObject[] = [];
  return (subject) => (rows[rowOf(level, subject)] ??= fillIn(rule, subject, facts));
}
