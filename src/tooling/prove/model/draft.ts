import type { Encoding } from "../../../core/policy/events/plan-events";
import type { Fact, Policy, Rule } from "../../../core/policy/model";
import type { PolicySnapshot } from "../../../core/policy/snapshot";
import { Level } from "../../../core/policy/terms";
import { getOrInsert } from "../../../util/caches";
import { FALSE, type Bool } from "../logic/formula";
import { constant } from "../values/json";
import type { VariablePool } from "../values/variables";
import type { SymbolicInputs } from "./inputs";
import { SymbolicSlot } from "./slot";
import { SymbolicToggles } from "./toggles";
import type { SymbolicBatch, SymbolicTarget, SymbolicTool } from "./tool";

export interface RunOptions {
  /** If true, arbitrary toggles may be added on top of the snapshot's own. */
  readonly anyToggles?: boolean;
  /** In a diff: a name that tells this run from the other, and the rules that differ between the two policies. */
  readonly diffSide?: { readonly name: string; readonly changed: ReadonlySet<string> };
}

/** A condition under which the plan fails, with the rule or fact that causes the failure. */
export interface PlanFailure {
  readonly when: Bool;
  readonly cause: Rule | Fact;
}

/**
 * When a fact's value is malformed. `isMistyped` is the wrong type, and `isMalformed` also covers a value outside the
 * enum.
 */
export interface MalformedFact {
  readonly fact: Fact;
  readonly isRead: Bool;
  readonly isMalformed: Bool;
  readonly isMistyped: Bool;
}

export interface RuleFiring {
  readonly target: SymbolicTarget;
  /**
   * The rule is enabled and its condition holds. Unlike `fires`, this ignores whether the target is still in the plan.
   */
  readonly holds: Bool;
  readonly fires: Bool;
}

/** Models core/engine/draft.ts: all that the events have done so far, for every step at once. */
export class SymbolicDraft {
  readonly policy: Policy;
  readonly variables: VariablePool;
  readonly toggles: SymbolicToggles;
  /** The tools, in the order in which they were offered. */
  readonly tools: SymbolicTool[] = [];
  /** The batches that the current phase has offered, which are registered when the phase ends. */
  readonly waiting: SymbolicBatch[] = [];
  readonly failures: PlanFailure[] = [];
  readonly malformedFacts: MalformedFact[] = [];
  /** Constraints on the variables that hold in every step. */
  readonly axioms: Bool[] = [];
  readonly firings = new Map<Rule, RuleFiring[]>();
  /** The name of the last phase that registered tools. */
  lastRegistration = "";
  readonly #slots = new Map<unknown, Map<string, SymbolicSlot>>();

  constructor(
    readonly snapshot: PolicySnapshot,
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

  /**
   * True in a diff for a shipped rule that both policies have unchanged. Such a rule is assumed to leave a tool the
   * same capacity under both.
   */
  isUnchangedShipped({ name, place }: Rule): boolean {
    return place.layer.shipped && this.options.diffSide?.changed.has(name) === false;
  }

  /**
   * A key for the variables that stand for a rule's effect on untracked tools. Runs with equal keys share the
   * variables.
   */
  variableKeyOf(rule: Rule): string {
    return this.isUnchangedShipped(rule) ? rule.name : `${rule.name} ${this.diffSide}`;
  }

  get diffSide(): string {
    return this.options.diffSide?.name ?? "";
  }

  /** The slot that holds a derived fact for the target. */
  slot(fact: Fact, { suppliedMcp, tool }: SymbolicTarget): SymbolicSlot {
    const owner = fact.level === Level.step ? undefined : fact.level === Level.server ? (suppliedMcp ?? tool) : tool;
    return this.#slot(owner, fact.name, fact.default);
  }

  /** The slot that holds one setting of the `configure` event. */
  setting(key: keyof Encoding): SymbolicSlot {
    return this.#slot(this, key, undefined);
  }

  #slot(owner: unknown, name: string, first: unknown): SymbolicSlot {
    const slots = getOrInsert(this.#slots, owner, () => new Map<string, SymbolicSlot>());
    return getOrInsert(slots, name, () => new SymbolicSlot(constant(first)));
  }
}
