// Lists the public names that a policy declares, for `specplan facts` and the generated reference pages.
import { EVENTS } from "../../core/policy/events";
import type { EventKind } from "../../core/policy/events/definition";
import { ACTION_ROOT, ARGUMENTS_ROOT, CONVERSATION_ROOT, RESULT_ROOT } from "../../core/policy/fact-declaration";
import { readsLabels, valueIfAbsent } from "../../core/policy/facts";
import { isTotal } from "../../core/policy/history-facts";
import { isInternal } from "../../core/policy/internal-names";
import {
  factsOf,
  leavesOf,
  pathsOf,
  type Condition,
  type Fact,
  type HistoryDefinition,
  type Policy,
} from "../../core/policy/model";
import { DECORATORS, OPERATORS } from "../../core/policy/operators";
import { Level, VALUE_PREFIX, type Value } from "../../core/policy/terms";
import { formatDuration } from "../../util/duration";
import { NONE } from "../../util/json";

export interface FactInfo {
  readonly name: string;
  readonly type: string;
  readonly enum: readonly Value[] | null;
  /** Null for a fact that is required, or that the core supplies. */
  readonly default: Value | null;
  readonly per: "step" | "server" | "tool" | "call" | "result";
  readonly setBy: string;
  readonly description: string;
}

export interface ConditionInfo {
  readonly name: string;
  /** The condition can be used only in a phase that runs per step, server, tool, call or result, as given here. */
  readonly per: FactInfo["per"];
  /** The condition as one line of text. Other named conditions appear in it by name. */
  readonly holdsIf: string;
  readonly description: string;
}

/** The public names of a policy, and the events and operators that its rules may use. */
export interface Reference {
  readonly facts: readonly FactInfo[];
  readonly values: readonly FactInfo[];
  readonly phases: readonly { name: string; scope: string; events: readonly string[]; description: string }[];
  /** The names of `namedConditions`. */
  readonly conditions: readonly string[];
  readonly namedConditions: readonly ConditionInfo[];
  readonly events: Readonly<Record<string, EventKind>>;
  readonly operators: Readonly<Record<string, string>>;
}

export interface ReferenceTable {
  readonly title: string;
  readonly header: readonly string[];
  readonly rows: readonly (readonly string[])[];
}

/** Printed in place of an internal name. */
export const INTERNAL = "(internal)";

const READING_PHRASES: Readonly<Record<string, string>> = { value: "", flag: "", present: "presence of " };

const PER_LEVEL = new Map<number, FactInfo["per"]>([
  [Level.step, "step"],
  [Level.server, "server"],
  [Level.call, "call"],
  [Level.result, "result"],
]);

const INPUT_NAMES = new Map<unknown, string>([
  [RESULT_ROOT, "the result"],
  [CONVERSATION_ROOT, "the conversation"],
  [ARGUMENTS_ROOT, "the call"],
  [ACTION_ROOT, "the call"],
]);

function pathsText(fact: Fact): string {
  const reading = READING_PHRASES[fact.read!] ?? `${fact.read} of `;
  return `${reading}${pathsOf(fact).join(fact.gather ? ", and " : ", else ")}`;
}

function historyText({ kind, calls, value, same, per, withinMs }: HistoryDefinition): string {
  const what = {
    count: () => "the number of calls",
    sum: () => `the sum of ${value!.name} over the calls`,
    latest: () => `${pathsText(value!)}, from the latest successful call`,
    gather: () => `${pathsText(value!)}, from all successful calls`,
  }[kind]();
  return [
    `the history: ${what} to ${calls.join(" or ")}`,
    same.length > 0 && `with the same ${same.map(({ name }) => name).join(" and ")}`,
    per && `in all conversations with the same ${per.name}`,
    withinMs && `within ${formatDuration(withinMs)}`,
  ]
    .filter(Boolean)
    .join(", ");
}

function notFromText({ notFrom }: Fact): string {
  const origins = [...(notFrom?.user ? ["the user's words"] : []), ...(notFrom?.facts ?? []).map(({ name }) => name)];
  return origins.length > 0 ? `, without the values from ${origins.join(" or ")}` : "";
}

function setBy(fact: Fact, policy: Policy): string {
  if (fact.origin === "core") return "the core";
  if (fact.origin === "value") return "packs and toggles";
  if (fact.origin === "derived") {
    const setters = [...policy.rules.values()].filter(({ event }) => event.writes === fact);
    const names = new Set(setters.map((rule) => (isInternal(rule) ? INTERNAL : rule.name)));
    return names.size > 0 ? `rules: ${[...names].join(", ")}` : "no rule";
  }
  if (fact.history) return historyText(fact.history);
  const input = [...INPUT_NAMES].find(([root]) => fact.from!.some(([first]) => first === root))?.[1] ?? "the step";
  const matching = fact.matches ? `, if it matches ${fact.matches.name}` : "";
  return `${input}: ${pathsText(fact)}${matching}${fact.except ? `, except ${fact.except.name}` : ""}`;
}

const perOf = (level: number): FactInfo["per"] => PER_LEVEL.get(level) ?? "tool";

/** @param isOperand True inside a larger condition, where "a and b" needs parentheses. */
function inOneLine(condition: Condition, policy: Policy, isOperand = false): string {
  if (condition.kind === "leaf") {
    const { fact, operator, other, value } = condition;
    if (factsOf(condition).some(isInternal)) return INTERNAL;
    return `${fact.name} ${operator} ${other?.name ?? JSON.stringify(value)}`;
  }
  const { kind, name, children } = condition;
  if (name !== undefined) return isInternal({ name, place: policy.conditions.get(name)!.place }) ? INTERNAL : name;
  const [first] = children;
  if (!first) return "always";
  if (kind === "not") {
    const text = inOneLine(first, policy, true);
    return first.kind === "leaf" && text !== INTERNAL ? `not (${text})` : `not ${text}`;
  }
  if (children.length === 1) return inOneLine(first, policy, isOperand);
  const text = children.map((child) => inOneLine(child, policy, true)).join(kind === "all" ? " and " : " or ");
  return isOperand ? `(${text})` : text;
}

/** A fact's value if nothing gives it another: a count starts at zero, and a list of gathered values is empty. */
function defaultValueOf(fact: Fact): Value | undefined {
  const { history } = fact;
  if (history) return fact.default ?? (isTotal(history) ? 0 : history.kind === "gather" ? NONE : undefined);
  return readsLabels(fact) ? NONE : fact.origin === "step" ? valueIfAbsent(fact) : fact.default;
}

export function referenceOf(policy: Policy): Reference {
  const facts = [...policy.facts.values()]
    .filter((fact) => !isInternal(fact))
    .map((fact): FactInfo => ({
      name: fact.name,
      type: fact.type,
      enum: fact.enum ?? null,
      default: defaultValueOf(fact) ?? null,
      per: perOf(fact.level),
      setBy: setBy(fact, policy) + notFromText(fact),
      description: fact.description,
    }));
  const conditions = [...policy.conditions].filter(([name, { place }]) => !isInternal({ name, place }));
  return {
    facts: facts.filter(({ name }) => !name.startsWith(VALUE_PREFIX)),
    values: facts
      .filter(({ name }) => name.startsWith(VALUE_PREFIX))
      .map((info) => ({ ...info, name: info.name.slice(VALUE_PREFIX.length) })),
    phases: policy.phases
      .filter((phase) => !isInternal(phase))
      .map(({ name, scope, events, description }) => ({ name, scope, events, description })),
    conditions: conditions.map(([name]) => name),
    namedConditions: conditions.map(([name, { description, condition }]) => ({
      name,
      per: perOf(Math.max(Level.step, ...leavesOf(condition).map(({ level }) => level))),
      holdsIf: inOneLine(condition, policy),
      description,
    })),
    events: EVENTS,
    operators: {
      ...OPERATORS,
      ...Object.fromEntries(Object.entries(DECORATORS).map(([name, text]) => [`${name}:`, `A prefix. ${text}`])),
    },
  };
}

const typeOf = ({ type, enum: allowed }: { type: string; enum?: readonly Value[] | null }): string =>
  allowed ? `${type}: ${allowed.map((value) => JSON.stringify(value)).join(", ")}` : type;

function defaultOf(fact: FactInfo): string {
  if (fact.default !== null) return JSON.stringify(fact.default);
  // A fact that the core supplies, or that falls back on a value, is always set.
  if (/^the core|^the step: .*values\.|^the result: result\.(text|isError)$/.test(fact.setBy)) return "";
  return fact.per === "call" || fact.per === "result" ? "unknown" : "required";
}

/** A formula with internal parts says little, so the description replaces it. */
function conditionText({ holdsIf, description }: ConditionInfo): string {
  if (description === "") return holdsIf;
  return holdsIf.includes(INTERNAL) ? description : `${holdsIf}. ${description}`;
}

/** One row for the event, and one for each of its parameters. */
function eventRows([event, { description, params }]: [string, EventKind]): string[][] {
  return [
    [event, "", description],
    ...Object.entries(params).map(([name, parameter]) => [
      `${event}.${name}`,
      typeOf(parameter) + (parameter.required ? " (required)" : ""),
      parameter.description,
    ]),
  ];
}

export function tablesOf({ facts, values, namedConditions, phases, events, operators }: Reference): ReferenceTable[] {
  return [
    {
      title: "Facts",
      header: ["Fact", "Type", "Default", "Per", "Set by", "Meaning"],
      rows: facts.map((fact) => [fact.name, typeOf(fact), defaultOf(fact), fact.per, fact.setBy, fact.description]),
    },
    {
      title: "Values",
      header: ["Value", "Type", "Default", "Meaning"],
      rows: values.map((value) => [value.name, typeOf(value), defaultOf(value), value.description]),
    },
    {
      title: "Conditions",
      header: ["Condition", "Per", "Holds if"],
      rows: namedConditions.map((condition) => [condition.name, condition.per, conditionText(condition)]),
    },
    {
      title: "Phases",
      header: ["Phase", "Scope", "Events", "Meaning"],
      rows: phases.map((phase) => [phase.name, phase.scope, phase.events.join(", "), phase.description]),
    },
    {
      title: "Events",
      header: ["Event or parameter", "Type", "Meaning"],
      rows: Object.entries(events).flatMap(eventRows),
    },
    { title: "Operators", header: ["Operator", "Meaning"], rows: Object.entries(operators) },
  ];
}
