import { EVENTS } from "../../core/policy/events";
import type { EventKind } from "../../core/policy/events/definition";
import { leavesOf, pathsOf, type Condition, type Fact, type Policy } from "../../core/policy/model";
import { DECORATORS, OPERATORS } from "../../core/policy/operators";
import { Level, VALUE_PREFIX, type Value } from "../../core/policy/terms";

export interface FactInfo {
  readonly name: string;
  readonly type: string;
  readonly enum: readonly Value[] | null;
  /** Null for a fact that is required, or that the core supplies. */
  readonly default: Value | null;
  readonly per: "step" | "server" | "tool" | "call";
  readonly setBy: string;
  readonly description: string;
}

export interface ConditionInfo {
  readonly name: string;
  /** What a phase must judge to use it. */
  readonly per: FactInfo["per"];
  /** The condition in one line. Others that it uses stand by name. */
  readonly holdsIf: string;
  readonly description: string;
}

/** What a stack declares. */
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

export interface Table {
  readonly title: string;
  readonly header: readonly string[];
  readonly rows: readonly (readonly string[])[];
}

function setBy(fact: Fact, policy: Policy): string {
  if (fact.origin === "core") return "the core";
  if (fact.origin === "value") return "packs and toggles";
  if (fact.origin === "derived") {
    const setters = [...policy.rules.values()].filter(({ event }) => event.writes === fact);
    return setters.length > 0 ? `rules: ${setters.map(({ name }) => name).join(", ")}` : "no rule";
  }
  const how = { value: "", flag: "", count: "count of ", present: "presence of ", host: "host of " }[fact.read!];
  return `${fact.level === Level.call ? "the call" : "the step"}: ${how}${pathsOf(fact).join(", else ")}${fact.matches ? `, if it matches ${fact.matches.name}` : ""}`;
}

const perOf = (level: number): FactInfo["per"] =>
  level === Level.step ? "step" : level === Level.server ? "server" : level === Level.call ? "call" : "tool";

function inOneLine(condition: Condition, isPart = false): string {
  if (condition.kind === "leaf")
    return `${condition.fact.name} ${condition.operator} ${condition.other?.name ?? JSON.stringify(condition.value)}`;
  const { kind, name, children } = condition;
  if (name !== undefined) return name;
  if (kind === "not")
    return children[0]!.kind === "leaf" ? `not (${inOneLine(children[0]!)})` : `not ${inOneLine(children[0]!, true)}`;
  if (children.length <= 1) return children[0] ? inOneLine(children[0], isPart) : "always";
  const text = children.map((child) => inOneLine(child, true)).join(kind === "all" ? " and " : " or ");
  return isPart ? `(${text})` : text;
}

export function referenceOf(policy: Policy): Reference {
  const infos = [...policy.facts.values()].map((fact): FactInfo => ({
    name: fact.name,
    type: fact.type,
    enum: fact.enum ?? null,
    default: fact.default ?? null,
    per: perOf(fact.level),
    setBy: setBy(fact, policy),
    description: fact.description,
  }));
  return {
    facts: infos.filter(({ name }) => !name.startsWith(VALUE_PREFIX)),
    values: infos
      .filter(({ name }) => name.startsWith(VALUE_PREFIX))
      .map((info) => ({ ...info, name: info.name.slice(VALUE_PREFIX.length) })),
    phases: policy.phases.map(({ name, scope, events, description }) => ({ name, scope, events, description })),
    conditions: [...policy.conditions.keys()],
    namedConditions: [...policy.conditions].map(([name, { description, condition }]) => ({
      name,
      per: perOf(Math.max(Level.step, ...leavesOf(condition).map(({ level }) => level))),
      holdsIf: inOneLine(condition),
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

export function tablesOf({ facts, values, namedConditions, phases, events, operators }: Reference): Table[] {
  const defaultOf = (fact: FactInfo): string =>
    fact.default !== null
      ? JSON.stringify(fact.default)
      : /^the core|values\./.test(fact.setBy)
        ? ""
        : fact.per === "call"
          ? "unknown"
          : "required";
  const parameters = ([event, { description, params }]: [string, EventKind]): string[][] => [
    [event, "", description],
    ...Object.entries(params).map(([name, parameter]) => [
      `${event}.${name}`,
      typeOf(parameter) + (parameter.required ? " (required)" : ""),
      parameter.description,
    ]),
  ];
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
      rows: namedConditions.map(({ name, per, holdsIf, description }) => [
        name,
        per,
        description ? `${holdsIf}. ${description}` : holdsIf,
      ]),
    },
    {
      title: "Phases",
      header: ["Phase", "Scope", "Events", "Meaning"],
      rows: phases.map((phase) => [phase.name, phase.scope, phase.events.join(", "), phase.description]),
    },
    {
      title: "Events",
      header: ["Event or parameter", "Type", "Meaning"],
      rows: Object.entries(events).flatMap(parameters),
    },
    { title: "Operators", header: ["Operator", "Meaning"], rows: Object.entries(operators) },
  ];
}
