import { printable } from "../common/text";
import type { Fact, Policy } from "../policy/model";
import type { ActiveToggles } from "../policy/toggles";
import type { Context } from "../step/context";
import type { Action } from "./actions";
import { Facts, STEP } from "./facts";
import type { Encoding } from "./params";
import { Registry } from "./registry";
import { ShapeChain } from "./shape-chain";
import type { Entrance, Subject, Tool } from "./tool";

export interface Warning {
  /** The rule behind it, or null for one from the core. */
  readonly rule: string | null;
  /** The key of the tool that it is about. */
  readonly tool: string | null;
  /** Safe to print. */
  readonly message: string;
}

export interface Budget {
  spent: number;
  readonly outcomes: Map<string, boolean>;
}

/** All that the events of one plan have done so far. */
export class PlanState {
  readonly facts: Facts;
  readonly registry = new Registry(this);
  readonly warnings: Warning[] = [];
  readonly shapes = new ShapeChain();
  readonly claims = new Map<Fact, Map<string, string | undefined>>();
  readonly budgets = new Map<Fact, Budget>();
  /** Which rule set each derived fact of the step, and on seeing what. */
  readonly setters = new Map<Fact, { action: Action; subject: Subject }>();
  /** How the rules of step and server phases came out. Those of the other phases are in each tool's visits. */
  readonly actions: Action[] = [];
  /** What the current phase has offered, to be admitted at its end. */
  readonly waiting: Entrance[] = [];
  encoding: Encoding = {};

  constructor(
    readonly policy: Policy,
    readonly context: Context,
    readonly toggles: ActiveToggles,
  ) {
    this.facts = new Facts(policy, context, toggles);
  }

  warn(rule: string | null, tool: string | null, text: string): void {
    this.warnings.push(Object.freeze({ rule, tool, message: printable(tool === null ? text : `${tool}: ${text}`) }));
  }

  /** Leaves a tool out for a cause that the core found. That always brings a warning. */
  refuse(tool: Tool, rule: string, text: string): void {
    tool.state.status = "dropped";
    tool.reason = Object.freeze({ rule, text });
    tool.outcome = text;
    this.warn(rule, tool.offer.key, `Left out. ${text}`);
  }

  collide(id: string): void {
    const fact = this.policy.facts.get("registry.collision")!;
    if (!this.facts.isSet(fact, STEP)) this.facts.write(fact, STEP, id);
  }
}
