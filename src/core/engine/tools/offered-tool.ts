// The things that rules are evaluated for (the step, a server, a tool), and the state that events change.
import difference from "lodash/difference";
import isEmpty from "lodash/isEmpty";
import { PolicyFailureError } from "../../../util/errors";
import { NONE, type JsonObject } from "../../../util/json";
import type { OfferParams } from "../../policy/events/plan-events";
import { initialToolState, isAlive, type ToolState } from "../../policy/events/tool-events";
import type { Fact, Rule } from "../../policy/model";
import type { Reason, Value } from "../../policy/terms";
import type { Caller } from "../../step/types";
import type { ToolNames } from "../../tools/names/spellings";
import type { WireName } from "../../tools/names/wire-names";
import { isClosed } from "../../tools/schema/read-keywords";
import { UnusableSchemaError } from "../../tools/schema/refs";
import type { DefinitionEdits, ToolSpec } from "../../tools/tool-spec";
import type { Columns, ColumnRow } from "../caches/columns";
import type { ConditionResult } from "../evaluate/conditions";
import type { HistoryValue } from "../history/cells";
import type { TracedOrigins } from "../history/origins";
import type { UserWords } from "../history/types";
import type { ResultFacts, TraceStep } from "../result";
import type { NamedSourceTool, SourceTool } from "./source-tool";

/** The outcome of one rule for one target, or for one class of targets. */
export interface RuleRun {
  readonly rule: Rule;
  readonly result: ConditionResult;
  outcome: TraceStep["outcome"];
}

/** The tools of one `register` or `offer` event. They are registered at the end of the phase. */
export interface OfferBatch {
  readonly offeredBy: RuleRun;
  readonly params: OfferParams;
  /** Set once all of the tools have names. */
  tools?: readonly OfferedTool[];
}

/** A tool's state, with its history. Each phase replaces the object, so the trace can show what each rule saw. */
export interface TracedState extends ToolState {
  /** True if a tool that was registered in an earlier phase owns this tool's id. */
  readonly isTaken: boolean;
  /** The rules that held in the latest phase in which any rule held. */
  ruleRuns: readonly RuleRun[];
  /** The state at the start of that phase. */
  before: TracedState | undefined;
}

export function initialClass({ source, exposure }: SourceTool, { params }: OfferBatch): EquivalenceClass {
  return new EquivalenceClass({
    ...initialToolState(source, params.exposure ?? exposure),
    isTaken: false,
    ruleRuns: [],
    before: undefined,
  });
}

export function withChanges(state: TracedState, changes?: Partial<TracedState>): TracedState {
  const copy = { ...state };
  return changes ? Object.assign(copy, changes) : copy;
}

/**
 * Targets that the rules have treated alike so far. The members share one state and agree on all facts of their
 * servers, so an event that changes the state is applied once for all of them.
 */
export class EquivalenceClass {
  members: RuleTarget[] = [];

  /** @param state Only a class of tools has a state. */
  constructor(public state?: TracedState) {}
}

/** A call while it is being judged. Nothing keeps a reference to it afterwards. */
export interface CallInProgress {
  readonly caller: Caller;
  /** What the paths of facts read in place of the step's keys: `arguments`, `calledTools` and `conversation`. */
  readonly data: JsonObject;
  readonly result: ResultFacts | undefined;
  /** The history facts that the rules read. Any other history fact is unknown. */
  readonly stored?: ReadonlyMap<Fact, HistoryValue>;
  readonly userWords?: UserWords;
  /** How `notFrom` has applied to each fact that was read, for explanations. */
  origins?: Map<Fact, TracedOrigins>;
  readonly values: Map<Fact, Value>;
}

/** What a rule is evaluated for: the step, a server, a tool, or a call to a tool. */
export class RuleTarget {
  declare readonly call?: CallInProgress;
  /** The target's position in the current partition. */
  position = 0;

  /**
   * @param serverIndex Counts from 1. A target with no server has 0.
   * @param index The position among the plan's tools.
   */
  constructor(
    public eqClass = new EquivalenceClass(),
    readonly server = "",
    readonly serverIndex = 0,
    readonly index = 0,
  ) {}
}

/** The target for reading facts of the step. */
export const STEP: RuleTarget = new RuleTarget();

/** A tool that a rule has offered, while one plan is being made. */
export class OfferedTool extends RuleTarget implements ColumnRow {
  /** `named`, `names` and `wire` are set when names are assigned. No rule can read them earlier. */
  named: NamedSourceTool = undefined!;
  names: ToolNames = undefined!;
  wire: WireName = undefined!;
  /** A key for the naming rules that produced `wire`. */
  wireRules = "";
  /** Set once the schema is converted. */
  converted: ToolSpec | undefined = undefined;
  /** The cached values of this tool, at `row`. Set only for an MCP tool that has the names its catalog set gave it. */
  columns: Columns | undefined = undefined;
  row = 0;
  loadedOrder = 0;
  /** Why the tool was left out, if the core did that and not a rule. */
  outcome: string | undefined = undefined;

  constructor(
    readonly origin: SourceTool,
    readonly batch: OfferBatch,
    eqClass: EquivalenceClass,
    { server, serverIndex }: RuleTarget,
    index: number,
  ) {
    super(eqClass, server, serverIndex, index);
  }

  /** A tool outside any plan. */
  static outsidePlan(named: NamedSourceTool, offeredBy: RuleRun): OfferedTool {
    const batch = { offeredBy, params: {} };
    return new OfferedTool(named.origin, batch, initialClass(named.origin, batch), STEP, 0).name(named);
  }

  get state(): TracedState {
    return this.eqClass.state!;
  }

  get reason(): Reason {
    return this.state.reason ?? this.batch.offeredBy.rule.reason;
  }

  /** Changes the state of this tool alone, which moves the tool to a class of its own. */
  change(changes: Partial<TracedState>): void {
    this.eqClass = new EquivalenceClass(withChanges(this.state, changes));
  }

  name(named: NamedSourceTool, names = named.names, wire = named.wire): this {
    this.named = named;
    this.names = names;
    this.wire = wire;
    return this;
  }

  /** The parameters that the tool's source gave it, and the parameters that a patch adds. */
  get parameters(): readonly string[] {
    const added = this.state.patch?.parameters;
    return added ? [...new Set([...this.origin.parameters, ...Object.keys(added)])] : this.origin.parameters;
  }

  /**
   * False if the schema refuses every key that the tool's source did not declare. A host's own tool may always get such
   * a key, because its validator can add one.
   */
  get takesUndeclaredKeys(): boolean {
    const { inputSchema, source } = this.origin;
    return !isClosed(inputSchema) || source === "dynamic" || !isEmpty(this.state.patch?.parameters);
  }

  /** The parameters that rules have bound. */
  get bound(): readonly string[] {
    const { bound } = this.state;
    return bound ? Object.keys(bound).filter((name) => this.parameters.includes(name)) : NONE;
  }

  /** The converted definition, with the patches and bindings so far. */
  get spec(): ToolSpec | undefined {
    const { converted, bound } = this;
    const { patch } = this.state;
    if ((!patch && bound.length === 0) || !converted || !this.isAlive) return converted;
    return this.#edited({ ...patch, omitParameters: [...(patch?.omitParameters ?? []), ...bound] });
  }

  /**
   * The definition that a call's final arguments must satisfy. A bound parameter stays in the schema and takes any
   * value, because its value may decide what the other parameters must be.
   */
  get specForCalls(): ToolSpec {
    const { bound } = this;
    if (bound.length === 0) return this.spec!;
    const { parameters, omitParameters } = this.state.patch ?? {};
    const anyValues = Object.fromEntries(bound.map((name) => [name, {}]));
    return this.#edited({
      parameters: { ...parameters, ...anyValues },
      omitParameters: difference(omitParameters, bound),
    });
  }

  #edited(edits: DefinitionEdits): ToolSpec {
    try {
      return this.converted!.edited(edits);
    } catch (error) {
      if (!(error instanceof UnusableSchemaError)) throw error;
      throw new PolicyFailureError(
        "patch",
        `The patched schema of ${this.origin.key} cannot be used: ${error.message}.`,
      );
    }
  }

  /** True if the tool has not been denied or dropped. */
  get isAlive(): boolean {
    return isAlive(this.state);
  }

  get isRegistered(): boolean {
    return this.state.status === "registered";
  }

  /** The tool as it was in an earlier state. */
  asOf(state: TracedState): OfferedTool {
    return Object.assign(new OfferedTool(this.origin, this.batch, this.eqClass, this, this.index), this, {
      eqClass: new EquivalenceClass(state),
    });
  }

  inCall(call: CallInProgress): OfferedTool {
    return Object.assign(this.asOf(this.state), { call });
  }
}

/** An invented tool of a server that lists no tools. See server-access.ts. */
export class SyntheticTool extends OfferedTool {}
