import isEqual from "lodash/isEqual";
import { getOrInsert } from "../../util/caches";
import { EVENTS } from "../policy/events";
import type { OfferParams, Effects, Encoding } from "../policy/events/plan-events";
import { Edit, prevails, type Holders, type Merge } from "../policy/events/precedence";
import type { Fact, Policy, Rule } from "../policy/model";
import { Level, type Value } from "../policy/terms";
import type { ActiveToggles } from "../policy/toggles";
import type { StepContext } from "../step/context";
import type { Facts } from "./facts";
import { Registry } from "./registry";
import { STEP, Tool, type Action, type Batch, type Target } from "./tool";

/** A plan in the making: all that its events have done so far. */
export class Draft {
  readonly registry = new Registry(this);
  readonly warnings: { rule: string | null; tool: string | null; text: string }[] = [];
  readonly settings: { encoding: Encoding; holders: Holders | undefined } = { encoding: {}, holders: undefined };
  /** What events remember, by their type and the fact that they set. */
  readonly memories = new Map<string, object>();
  /** Which rule set each derived fact of the step, and on seeing what. */
  readonly setters = new Map<Fact, { action: Action; target: Target }>();
  /** How the rules of step and server phases came out. Those of the other phases are in each tool's state. */
  readonly actions: Action[] = [];
  /** What the current phase has offered. */
  readonly waiting: Batch[] = [];
  /** Gives each tool its index. */
  toolCount = 0;

  constructor(
    readonly policy: Policy,
    readonly context: StepContext,
    readonly toggles: ActiveToggles,
    readonly facts: Facts,
  ) {}

  warn(rule: string | null, tool: string | null, text: string): void {
    this.warnings.push({ rule, tool, text });
  }

  /** Leaves a tool out for a cause that the core found. That always brings a warning. */
  refuse(tool: Tool, rule: string, text: string): void {
    tool.change({ status: "dropped", reason: Object.freeze({ rule, text }) });
    tool.outcome = text;
    this.warn(rule, tool.origin.key, `Left out. ${text}`);
  }

  collide(id: string): void {
    const fact = this.policy.facts.get("registry.collision")!;
    if (this.facts.read(fact, STEP) === "") this.facts.write(fact, STEP, id);
  }

  /** Sets the fact that the action's event names. @returns Whether it now has that value. */
  setFact(action: Action, target: Target, value: Value, merge: Merge): boolean {
    const { rule } = action;
    const fact = rule.event.writes!;
    const setter = this.facts.setterOf(fact, target);
    if (!prevails(rule, setter, merge)) return isEqual(this.facts.read(fact, target), value);
    const isSum = merge === "all";
    this.facts.write(fact, target, value, isSum ? undefined : rule);
    if (fact.level === Level.step && !isSum)
      this.setters.set(fact, { action, target: target instanceof Tool ? target.asOf(target.state) : target });
    return true;
  }
}

/** One action's way into the draft. It is pointed at each target in turn. */
export class ActionEffects implements Effects {
  readonly rule: Rule;
  target = STEP;
  count = 1;
  readonly #merge: Merge;
  #memory: object | undefined;

  constructor(
    private readonly draft: Draft,
    readonly action: Action,
  ) {
    this.rule = action.rule;
    this.#merge = EVENTS[action.rule.event.type].merge;
  }

  get settings(): Effects["settings"] {
    return new Edit(this.draft.settings, this.rule, this.#merge);
  }

  warn(text: string): void {
    this.draft.warn(this.rule.name, this.target instanceof Tool ? this.target.origin.key : null, text);
  }

  offerTools(params: OfferParams): void {
    this.draft.waiting.push({ action: this.action, params });
  }

  fact(): Value {
    return this.draft.facts.read(this.rule.event.writes!, this.target);
  }

  setFact(value: Value): boolean {
    return this.draft.setFact(this.action, this.target, value, this.#merge);
  }

  memory<T extends object>(make: () => T): T {
    const { type, writes } = this.rule.event;
    return (this.#memory ??= getOrInsert(this.draft.memories, `${type} ${writes!.name}`, make)) as T;
  }
}
