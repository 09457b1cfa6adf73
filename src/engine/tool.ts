import { PolicyFailureError } from "../common/errors";
import type { Arrival } from "../policy/events/plan-events";
import { isAlive, type ToolState } from "../policy/events/tool-events";
import type { Rule } from "../policy/model";
import { UnusableSchema } from "../specs/schema-refs";
import type { ToolNames } from "../specs/spellings";
import type { ToolSpec } from "../specs/tool-spec";
import type { WireName } from "../specs/wire-names";
import type { Verdict } from "./judge";
import type { NamedTool, SourceTool } from "./source-tool";

/** A rule as it came out in one plan. */
export interface Action {
  readonly rule: Rule;
  readonly verdict: Verdict;
  /** `overruled`: it held, but what it sets was settled by another rule. `off`: it held, but is switched off. */
  outcome: "applied" | "overruled" | "off" | "failed";
}

/** A `register` or `offer` event, whose tools come in at the end of its phase. */
export interface Batch {
  readonly action: Action;
  readonly params: Arrival;
}

/**
 * A tool's state, and how it came about. Tools share one for as long as the rules treat them alike, so it is replaced
 * and never changed. Those that share one have the same server, source and `generated`.
 */
export interface State extends ToolState {
  /** The rules that held in the last phase in which any did. */
  actions: readonly Action[];
  /** The state that they saw. */
  before: State | undefined;
}

export function firstState({ source, exposure }: SourceTool, { action, params }: Batch): State {
  return {
    status: "offered",
    reason: action.rule.reason,
    exposure: params.exposure ?? exposure,
    exposedIn: "",
    final: false,
    pinned: false,
    listed: false,
    searchable: false,
    nested: false,
    declared: false,
    last: false,
    shape: {},
    patch: undefined,
    appended: [],
    holders: undefined,
    isHosted: source === "hosted",
    isLoaded: false,
    actions: [],
    before: undefined,
  };
}

/** What a rule is asked about: the step, a server or a tool. */
export interface Target {
  /** Among the plan's tools. */
  readonly index: number;
  readonly server: string;
  /** From 1. What has no server has 0. */
  readonly serverIndex: number;
}

export const STEP: Target = { index: 0, server: "", serverIndex: 0 };

/** One offered tool on its way through one plan. */
export class Tool implements Target {
  readonly server: string;
  /** These three are set once names are given out. No rule can read them earlier. */
  named: NamedTool = undefined!;
  names: ToolNames = undefined!;
  wire: WireName = undefined!;
  /** Set once its schema is converted. */
  converted: ToolSpec | undefined = undefined;
  taken = false;
  loadedOrder = 0;
  /** Set when it is first asked for. */
  denyEntries: readonly string[] | undefined = undefined;
  /** Set where the core, and no rule's event, settled its fate. */
  outcome: string | undefined = undefined;

  constructor(
    readonly origin: SourceTool,
    readonly batch: Batch,
    public state: State,
    readonly index: number,
    readonly serverIndex: number,
  ) {
    this.server = origin.server;
  }

  /** A tool outside any plan. */
  static alone(named: NamedTool, action: Action): Tool {
    const batch = { action, params: {} };
    return new Tool(named.origin, batch, firstState(named.origin, batch), 0, 0).name(named);
  }

  name(named: NamedTool): this {
    this.named = named;
    this.names = named.names;
    this.wire = named.wire;
    return this;
  }

  /** As it was converted, and as rules have patched it so far. */
  get spec(): ToolSpec | undefined {
    const { converted, state } = this;
    if (!state.patch || !converted || !this.isAlive) return converted;
    try {
      return converted.edited(state.patch);
    } catch (error) {
      if (!(error instanceof UnusableSchema)) throw error;
      throw new PolicyFailureError(
        "patch",
        `The patched schema of ${this.origin.key} cannot be used: ${error.message}.`,
      );
    }
  }

  /** Nothing has refused it. */
  get isAlive(): boolean {
    return isAlive(this.state);
  }

  get isRegistered(): boolean {
    return this.state.status === "registered";
  }

  /** The tool as it was in an earlier state. */
  asOf(state: State): Tool {
    return Object.create(this, { state: { value: state } }) as Tool;
  }
}

/** A made-up tool of a server that lists none. It is judged to learn what the rules make of that server. */
export class StandIn extends Tool {}
