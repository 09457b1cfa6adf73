import type { Document } from "../../util/document";
import type { JsonObject, JsonPath } from "../../util/json";
import type { Source } from "../step/types";
import type { EventType } from "./events";
import type { Reading } from "./readings";
import type { Level, Outcome, Reason, Scope, ToolKind, Value, ValueType } from "./terms";

export interface Layer {
  readonly name: string;
  readonly description: string;
  /** The pack's folder or the rule file. */
  readonly path: string;
  readonly index: number;
  readonly shipped: boolean;
  readonly unlock: readonly string[];
  /** `pack.json` first, if there is one. */
  readonly documents: readonly Document[];
  readonly isPack: boolean;
}

/** Where something is written. */
export interface SourceLocation {
  readonly layer: Layer;
  readonly document: Document;
  readonly path: JsonPath;
}

/** A path into the step. A fact in it stands for one key. */
export type FactPath = readonly (string | Fact)[];

export interface Fact {
  readonly name: string;
  readonly slot: number;
  /** From the core, a path into the step, a pack's constant, or set by rules. */
  readonly origin: "core" | "step" | "value" | "derived";
  readonly type: ValueType;
  readonly description: string;
  readonly level: Level;
  readonly enum?: readonly Value[];
  readonly default?: Value;
  /** The first path that is set gives the value. */
  readonly from?: readonly FactPath[];
  readonly read?: Reading;
  readonly where?: JsonObject;
  /** It says whether the text at its path matches one of the globs in that fact. */
  readonly matches?: Fact;
  /** It reads arguments or `calledTools`, so a plan cannot foresee its value in a call. */
  readonly perCall?: boolean;
  /** It is about the room that tools leave each other. */
  readonly capacity?: boolean;
  /** The feature flag that it reads. */
  readonly feature?: string;
  readonly place?: SourceLocation;
}

export interface Leaf {
  readonly kind: "leaf";
  readonly fact: Fact;
  readonly operator: string;
  /** The literal, unless the comparison is with `other`. */
  readonly value: unknown;
  readonly other: Fact | undefined;
  readonly level: Level;
  readonly place: SourceLocation;
}

export interface Branch {
  readonly kind: "all" | "any" | "not";
  readonly children: readonly Condition[];
  /** Set where this is a named condition, written out. */
  readonly name?: string;
}

export type Condition = Leaf | Branch;

/** A parameter that depends on facts. A literal stands in it as `{ literal }`. */
export type Expression =
  | { readonly fact: Fact }
  | { readonly literal: unknown }
  | { readonly list: readonly Expression[] }
  | { readonly template: readonly Expression[] }
  | { readonly entries: readonly (readonly [string, Expression])[] };

export function factsIn(expression: Expression): Fact[] {
  if ("literal" in expression) return [];
  if ("fact" in expression) return [expression.fact];
  if ("entries" in expression) return expression.entries.flatMap(([, item]) => factsIn(item));
  return ("list" in expression ? expression.list : expression.template).flatMap(factsIn);
}

export interface RuleEvent {
  readonly type: EventType;
  /** As written. */
  readonly params: JsonObject;
  readonly expressions: ReadonlyMap<string, Expression>;
  readonly reads: readonly Fact[];
  readonly writes: Fact | undefined;
}

export interface Rule {
  readonly name: string;
  readonly description: string;
  readonly phase: string;
  readonly priority: number;
  readonly locked: boolean;
  /** No layer or toggle can remove it. Unlike a lock, it holds nothing else. */
  readonly fixed: boolean;
  readonly enabled: boolean;
  /** As written. */
  readonly condition: Condition;
  /** What the engine is asked. It settles unknown paths, and in a locked rule a name also fits a renamed tool. */
  readonly judged: Condition;
  readonly event: RuleEvent;
  /** What a plan says of a tool whose fate it settles. */
  readonly reason: Reason;
  readonly place: SourceLocation;
}

export interface PhaseDeclaration {
  readonly name: string;
  readonly description: string;
  readonly scope: Scope;
  readonly events: readonly EventType[];
  readonly level: Level;
  readonly index: number;
  /** Events apply in this order of the tools, in place of the registry's. */
  readonly order: readonly { readonly fact: Fact; readonly descending: boolean }[];
  readonly place: SourceLocation;
}

export interface Phase extends PhaseDeclaration {
  /** In the order in which their events apply. */
  readonly rules: readonly Rule[];
}

/** A tool that a pack defines, and that a rule may register. */
export interface ToolDefinition {
  readonly id: string;
  readonly namespace: string;
  readonly name: string;
  readonly source: Source;
  readonly kind: ToolKind;
  readonly namespaceFrom: Fact | undefined;
  /** As written. */
  readonly body: JsonObject;
  readonly place: SourceLocation;
}

/** What a locked rule depends on, directly or through the rules that set its facts. */
export interface Lock {
  readonly rule: Rule;
  readonly rules: ReadonlySet<string>;
  readonly facts: ReadonlySet<Fact>;
  readonly conditions: ReadonlySet<string>;
  /** It would miss a renamed tool, so it also depends on how MCP tools are named. */
  readonly holdsNaming: boolean;
}

/** The claim that no tool which meets the condition ever has an outcome. It changes no plan. */
export interface Invariant {
  readonly name: string;
  readonly description: string;
  readonly never: Outcome;
  /** As written. */
  readonly condition: Condition;
  /** It holds on unknown paths, as that of a rule that refuses does. */
  readonly judged: Condition;
  /** How a later layer has changed what a shipped one reads, so that it no longer says what it did. */
  readonly changedBy: { readonly what: string; readonly place: SourceLocation } | undefined;
  readonly place: SourceLocation;
}

export interface NamedCondition {
  readonly description: string;
  readonly condition: Condition;
  readonly place: SourceLocation;
  /** Where a layer replaces a shipped pack's, with no sign that it means to. */
  readonly unawareOfStock: SourceLocation | undefined;
}

/** A stack of layers, merged and checked. */
export interface Policy {
  readonly revision: string;
  readonly layers: readonly Layer[];
  readonly facts: ReadonlyMap<string, Fact>;
  readonly phases: readonly Phase[];
  readonly rules: ReadonlyMap<string, Rule>;
  readonly conditions: ReadonlyMap<string, NamedCondition>;
  readonly tools: ReadonlyMap<string, ToolDefinition>;
  /** Each prefix that some layer gives MCP namespaces, the empty one too. */
  readonly prefixes: readonly string[];
  /** The facts that hold globs. */
  readonly patterns: ReadonlySet<Fact>;
  readonly locks: readonly Lock[];
  readonly invariants: readonly Invariant[];
}

export function leavesOf(condition: Condition): Leaf[] {
  return condition.kind === "leaf" ? [condition] : condition.children.flatMap(leavesOf);
}

/** @param change Is also told which outcome of the leaf helps the condition to hold. */
export function mapLeaves(
  condition: Condition,
  change: (leaf: Leaf, wanted: boolean) => Condition,
  wanted = true,
): Condition {
  if (condition.kind === "leaf") return change(condition, wanted);
  const children = condition.children.map((child) =>
    mapLeaves(child, change, condition.kind === "not" ? !wanted : wanted),
  );
  return { ...condition, children };
}

export function factsOf({ fact, other }: Leaf): Fact[] {
  return other ? [fact, other] : [fact];
}

/** The facts that a rule's conditions and event read. */
export function factsReadBy(rule: Rule): Fact[] {
  return [...new Set([...leavesOf(rule.condition).flatMap(factsOf), ...rule.event.reads])];
}

/** The facts, with those that their paths go through and those that they match. */
export function withKeyFacts(facts: Iterable<Fact>): Set<Fact> {
  const all = new Set(facts);
  // A set's iterator also reaches what is added meanwhile.
  for (const { from = [], matches = [] } of all)
    for (const key of [from.flat(), matches].flat()) if (typeof key !== "string") all.add(key);
  return all;
}

/** A fact's paths as they are written. */
export function pathsOf({ from = [] }: Fact): string[] {
  return from.map((path) => path.map((key) => (typeof key === "string" ? key : `{${key.name}}`)).join("."));
}

/** A tool's id, from its id or the name of a plain tool. */
export function toolId(written: string): string {
  return written.includes(".") ? written : `functions.${written}`;
}
