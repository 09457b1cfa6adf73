import { getOrInsert } from "../../../util/caches";
import type { Encoding } from "../../../core/policy/events/plan-events";
import type { Fact, Policy, Rule } from "../../../core/policy/model";
import type { PolicySnapshot } from "../../../core/policy/snapshot";
import { Level } from "../../../core/policy/terms";
import { FALSE, type Bool } from "../logic/formula";
import { constant } from "../values/json";
import type { Unknowns } from "../values/unknowns";
import type { Inputs } from "./inputs";
import { Slot } from "./slot";
import { Switches } from "./toggles";
import type { Batch, Target, Tool } from "./tool";

export interface Options {
  /** Any toggles may lie above the release's. */
  readonly anyToggles?: boolean;
  /** In a diff: what tells this side from the other, and the rules that are not the same on both. */
  readonly side?: { readonly name: string; readonly changed: ReadonlySet<string> };
}

/** A way for the plan to fail. */
export interface Failure {
  readonly when: Bool;
  readonly cause: Rule | Fact;
}

/** When the value of a fact is malformed: of the wrong type, or else not in its enum. */
export interface Misreading {
  readonly fact: Fact;
  readonly isRead: Bool;
  readonly isMalformed: Bool;
  readonly isMistyped: Bool;
}

export interface Firing {
  readonly target: Target;
  /** Its condition holds and it is switched on, whatever has become of the target. */
  readonly holds: Bool;
  readonly fires: Bool;
}

/** As `engine/draft.ts`: all that the events have done so far, in every step at once. */
export class Draft {
  readonly policy: Policy;
  readonly unknowns: Unknowns;
  readonly switches: Switches;
  /** In the order in which they were offered. */
  readonly tools: Tool[] = [];
  /** What the current phase has offered. */
  readonly waiting: Batch[] = [];
  readonly failures: Failure[] = [];
  readonly misreadings: Misreading[] = [];
  /** What holds of the unknowns in every step. */
  readonly givens: Bool[] = [];
  readonly firings = new Map<Rule, Firing[]>();
  /** The phase that last brought tools in. */
  lastIntake = "";
  readonly #slots = new Map<unknown, Map<string, Slot>>();

  constructor(
    release: PolicySnapshot,
    readonly inputs: Inputs,
    private readonly options: Options,
  ) {
    this.policy = release.policy;
    this.unknowns = inputs.unknowns;
    this.switches = new Switches(release, inputs.scopes, options.anyToggles ? inputs.setting : undefined);
  }

  fail(when: Bool, cause: Rule | Fact): void {
    if (when !== FALSE) this.failures.push({ when, cause });
  }

  /** Whether both sides of a diff may take the rule to leave the same room for a tool. */
  isCommon({ name, place }: Rule): boolean {
    return place.layer.shipped && this.options.side?.changed.has(name) === false;
  }

  /** Names the unknowns that stand for what a rule does to tools that are not followed. */
  nameOf(rule: Rule): string {
    return this.isCommon(rule) ? rule.name : `${rule.name} ${this.side}`;
  }

  get side(): string {
    return this.options.side?.name ?? "";
  }

  /** A derived fact, as one target has it. */
  slot(fact: Fact, { supplier, tool }: Target): Slot {
    const row = fact.level === Level.step ? undefined : fact.level === Level.server ? (supplier ?? tool) : tool;
    return this.#slot(row, fact.name, fact.default);
  }

  setting(key: keyof Encoding): Slot {
    return this.#slot(this, key, undefined);
  }

  #slot(row: unknown, name: string, first: unknown): Slot {
    const slots = getOrInsert(this.#slots, row, () => new Map<string, Slot>());
    return getOrInsert(slots, name, () => new Slot(constant(first)));
  }
}
