import { getOrInsert } from "../../../util/caches";
import type { Encoding } from "../../../core/policy/events/plan-events";
import type { Fact, Policy, Rule } from "../../../core/policy/model";
import type { PolicySnapshot } from "../../../core/policy/snapshot";
import { Level } from "../../../core/policy/terms";
import { FALSE, type Bool } from "../logic/formula";
import { constant } from "../values/json";
import type { VariablePool } from "../values/variables";
import type { SymbolicInputs } from "./inputs";
import { SymbolicSlot } from "./slot";
import { SymbolicToggles } from "./toggles";
import type { SymbolicBatch, SymbolicTarget, SymbolicTool } from "./tool";

export interface RunOptions {
  /** Any toggles may lie above the release's. */
  readonly anyToggles?: boolean;
  /** In a diff: what tells this side from the other, and the rules that are not the same on both. */
  readonly side?: { readonly name: string; readonly changed: ReadonlySet<string> };
}

/** A way for the plan to fail. */
export interface PlanFailure {
  readonly when: Bool;
  readonly cause: Rule | Fact;
}

/** When the value of a fact is malformed: of the wrong type, or else not in its enum. */
export interface MalformedFact {
  readonly fact: Fact;
  readonly isRead: Bool;
  readonly isMalformed: Bool;
  readonly isMistyped: Bool;
}

export interface RuleFiring {
  readonly target: SymbolicTarget;
  /** Its condition holds and it is switched on, whatever has become of the target. */
  readonly holds: Bool;
  readonly fires: Bool;
}

/** As `engine/draft.ts`: all that the events have done so far, in every step at once. */
export class SymbolicDraft {
  readonly policy: Policy;
  readonly variables: VariablePool;
  readonly toggles: SymbolicToggles;
  /** In the order in which they were offered. */
  readonly tools: SymbolicTool[] = [];
  /** What the current phase has offered. */
  readonly waiting: SymbolicBatch[] = [];
  readonly failures: PlanFailure[] = [];
  readonly malformedFacts: MalformedFact[] = [];
  /** What holds of the unknowns in every step. */
  readonly axioms: Bool[] = [];
  readonly firings = new Map<Rule, RuleFiring[]>();
  /** The phase that last brought tools in. */
  lastRegistration = "";
  readonly #slots = new Map<unknown, Map<string, SymbolicSlot>>();

  constructor(
    snapshot: PolicySnapshot,
    readonly inputs: SymbolicInputs,
    private readonly options: RunOptions,
  ) {
    this.policy = snapshot.policy;
    this.variables = inputs.variables;
    this.toggles = new SymbolicToggles(snapshot, inputs.scopes, options.anyToggles ? inputs.jsonOptions : undefined);
  }

  fail(when: Bool, cause: Rule | Fact): void {
    if (when !== FALSE) this.failures.push({ when, cause });
  }

  /** Whether both sides of a diff may take the rule to leave the same room for a tool. */
  isUnchangedShipped({ name, place }: Rule): boolean {
    return place.layer.shipped && this.options.side?.changed.has(name) === false;
  }

  /** Names the unknowns that stand for what a rule does to tools that are not followed. */
  variableKeyOf(rule: Rule): string {
    return this.isUnchangedShipped(rule) ? rule.name : `${rule.name} ${this.side}`;
  }

  get side(): string {
    return this.options.side?.name ?? "";
  }

  /** A derived fact, as one target has it. */
  slot(fact: Fact, { suppliedMcp, tool }: SymbolicTarget): SymbolicSlot {
    const row = fact.level === Level.step ? undefined : fact.level === Level.server ? (suppliedMcp ?? tool) : tool;
    return this.#slot(row, fact.name, fact.default);
  }

  setting(key: keyof Encoding): SymbolicSlot {
    return this.#slot(this, key, undefined);
  }

  #slot(row: unknown, name: string, first: unknown): SymbolicSlot {
    const slots = getOrInsert(this.#slots, row, () => new Map<string, SymbolicSlot>());
    return getOrInsert(slots, name, () => new SymbolicSlot(constant(first)));
  }
}
