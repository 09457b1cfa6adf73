import { EVENTS } from "../policy/events";
import type { EventKind } from "../policy/events/definition";
import { pathsOf, type Fact, type Policy } from "../policy/model";
import { DECORATORS, OPERATORS } from "../policy/operators";
import { Level, VALUE_PREFIX, type Value } from "../policy/terms";

export interface FactInfo {
  readonly name: string;
  readonly type: string;
  readonly enum: readonly Value[] | null;
  /** Null for a fact that is required, or that the core supplies. */
  readonly default: Value | null;
  readonly per: "step" | "server" | "tool";
  readonly setBy: string;
  readonly description: string;
}

/** What a stack declares. */
export interface Reference {
  readonly facts: readonly FactInfo[];
  readonly values: readonly FactInfo[];
  readonly phases: readonly { name: string; scope: string; events: readonly string[]; description: string }[];
  readonly conditions: readonly string[];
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
  const how = fact.read === "count" ? "count of " : fact.read === "present" ? "presence of " : "";
  return `the step: ${how}${pathsOf(fact).join(", else ")}`;
}

export function referenceOf(policy: Policy): Reference {
  const infos = [...policy.facts.values()].map((fact): FactInfo => ({
    name: fact.name,
    type: fact.type,
    enum: fact.enum ?? null,
    default: fact.default ?? null,
    per: fact.level === Level.step ? "step" : fact.level === Level.server ? "server" : "tool",
    setBy: setBy(fact, policy),
    description: fact.description,
  }));
  return {
    facts: infos.filter(({ name }) => !name.startsWith(VALUE_PREFIX)),
    values: infos
      .filter(({ name }) => name.startsWith(VALUE_PREFIX))
      .map((info) => ({ ...info, name: info.name.slice(VALUE_PREFIX.length) })),
    phases: policy.phases.map(({ name, scope, events, description }) => ({ name, scope, events, description })),
    conditions: policy.conditions,
    events: EVENTS,
    operators: {
      ...OPERATORS,
      ...Object.fromEntries(Object.entries(DECORATORS).map(([name, text]) => [`${name}:`, `A prefix. ${text}`])),
    },
  };
}

const typeOf = ({ type, enum: allowed }: { type: string; enum?: readonly Value[] | null }): string =>
  allowed ? `${type}: ${allowed.map((value) => JSON.stringify(value)).join(", ")}` : type;

export function tablesOf({ facts, values, phases, events, operators }: Reference): Table[] {
  const defaultOf = (fact: FactInfo): string =>
    fact.default !== null ? JSON.stringify(fact.default) : /^the core|values\./.test(fact.setBy) ? "" : "required";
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
