import { PolicyFailureError } from "../../util/errors";
import { NONE, type JsonObject } from "../../util/json";
import type { OfferParams } from "../policy/events/plan-events";
import { firstState, isAlive, type ToolState } from "../policy/events/tool-events";
import type { Fact, Rule } from "../policy/model";
import type { Reason, Value } from "../policy/terms";
import { UnusableSchema } from "../tools/schema-refs";
import type { ToolNames } from "../tools/spellings";
import type { ToolSpec } from "../tools/tool-spec";
import type { WireName } from "../tools/wire-names";
import type { Caller } from "../step/types";
import type { Columns, Row } from "./caches/columns";
import type { Verdict } from "./judge";
import type { TraceStep } from "./result";
import type { NamedTool, SourceTool } from "./source-tool";

/** A rule as it came out in one plan. */
export interface Action {
  readonly rule: Rule;
  readonly verdict: Verdict;
  outcome: TraceStep["outcome"];
}

/** A `register` or `offer` event, whose tools come in at the end of its phase. */
export interface Batch {
  readonly action: Action;
  readonly params: OfferParams;
  /** Set once they are all named. */
  tools?: readonly Tool[];
}

/** A tool's state, and how it came about. It is replaced and never changed, so the trace can show what each rule saw. */
export interface State extends ToolState {
  /** A tool that was registered in an earlier phase holds its id. */
  readonly isTaken: boolean;
  /** The rules that held in the last phase in which any did. */
  actions: readonly Action[];
  /** The state that they saw. */
  before: State | undefined;
}

export function firstClass({ source, exposure }: SourceTool, { params }: Batch): TargetClass {
  return new TargetClass({
    ...firstState(source, params.exposure ?? exposure),
    isTaken: false,
    actions: [],
    before: undefined,
  });
}

export function changed(state: State, changes?: Partial<State>): State {
  const copy = { ...state };
  return changes ? Object.assign(copy, changes) : copy;
}

/**
 * Targets that the rules have treated alike so far. They have one state and agree on all that the step says of their
 * servers, so a rule is judged and applied once for all of them.
 */
export class TargetClass {
  members: Target[] = [];

  /** @param state Only tools have one. */
  constructor(public state?: State) {}
}

/** A call while it is judged. Nothing keeps it afterwards. */
export interface Called {
  readonly caller: Caller;
  /** What paths read in place of the step: the arguments, and all of `calledTools`. */
  readonly data: JsonObject;
  readonly values: Map<Fact, Value>;
}

/** What a rule is asked about: the step, a server, a tool, or a call to one. */
export class Target {
  declare readonly call?: Called;
  /** Its place among the targets of the current phase. */
  place = 0;

  /**
   * @param serverIndex From 1. What has no server has 0.
   * @param index Among the plan's tools.
   */
  constructor(
    public itsClass = new TargetClass(),
    readonly server = "",
    readonly serverIndex = 0,
    readonly index = 0,
  ) {}
}

/** For reading the facts of the step. */
export const STEP: Target = new Target();

/** One offered tool on its way through one plan. */
export class Tool extends Target implements Row {
  /** These three are set once names are given out. No rule can read them earlier. */
  named: NamedTool = undefined!;
  names: ToolNames = undefined!;
  wire: WireName = undefined!;
  /** Identifies the rules by which it got its wire name. */
  wireRules = "";
  /** Set once its schema is converted. */
  converted: ToolSpec | undefined = undefined;
  /** Set while it is an MCP tool under the names that its catalog set gave it. */
  columns: Columns | undefined = undefined;
  row = 0;
  loadedOrder = 0;
  /** Set where the core, and no rule's event, settled its fate. */
  outcome: string | undefined = undefined;

  constructor(
    readonly origin: SourceTool,
    readonly batch: Batch,
    itsClass: TargetClass,
    { server, serverIndex }: Target,
    index: number,
  ) {
    super(itsClass, server, serverIndex, index);
  }

  /** A tool outside any plan. */
  static alone(named: NamedTool, action: Action): Tool {
    const batch = { action, params: {} };
    return new Tool(named.origin, batch, firstClass(named.origin, batch), STEP, 0).name(named);
  }

  get state(): State {
    return this.itsClass.state!;
  }

  get reason(): Reason {
    return this.state.reason ?? this.batch.action.rule.reason;
  }

  /** Changes this tool alone, which takes it out of its class. */
  change(changes: Partial<State>): void {
    this.itsClass = new TargetClass(changed(this.state, changes));
  }

  name(named: NamedTool, names = named.names, wire = named.wire): this {
    this.named = named;
    this.names = names;
    this.wire = wire;
    return this;
  }

  /** Its source's, and those that a patch adds. */
  get parameters(): readonly string[] {
    const added = this.state.patch?.parameters;
    return added ? [...new Set([...this.origin.parameters, ...Object.keys(added)])] : this.origin.parameters;
  }

  /** Those of them that rules have bound. */
  get bound(): readonly string[] {
    const { bound } = this.state;
    return bound ? Object.keys(bound).filter((name) => this.parameters.includes(name)) : NONE;
  }

  /** As it was converted, and as rules have patched and bound it so far. */
  get spec(): ToolSpec | undefined {
    const { converted, bound } = this;
    const { patch } = this.state;
    if ((!patch && bound.length === 0) || !converted || !this.isAlive) return converted;
    try {
      return converted.edited({ ...patch, omitParameters: [...(patch?.omitParameters ?? []), ...bound] });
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
    return Object.assign(new Tool(this.origin, this.batch, this.itsClass, this, this.index), this, {
      itsClass: new TargetClass(state),
    });
  }

  inCall(call: Called): Tool {
    return Object.assign(this.asOf(this.state), { call });
  }
}

/** A made-up tool of a server that lists none. It is judged to learn what the rules make of that server. */
export class StandIn extends Tool {}
