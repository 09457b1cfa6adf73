// The types of the engine's output.
import type { JsonObject } from "../../util/json";
import type { ActionDefinition, FileSystem } from "../actions/types";
import type { ToolStatus } from "../policy/core-facts";
import type { EventType } from "../policy/events";
import type { CALL_DECISIONS, CALL_EVENTS } from "../policy/events/call-events";
import type { Encoding } from "../policy/events/plan-events";
import type { Paragraph, Patch, Surface } from "../policy/events/tool-events";
import type { Fact, Rule } from "../policy/model";
import type { Reason, ToolKind, Value } from "../policy/terms";
import type { Wording } from "../policy/wording";
import type { Redaction } from "../redaction/redactor";
import type { Api, Caller, Exposure, ServerStatus, Source } from "../step/types";
import type { NamedTool, ToolNames } from "../tools/names/spellings";
import type { WireName } from "../tools/names/wire-names";
import type { Searchable } from "../tools/searchable";
import type { ToolSpec } from "../tools/tool-spec";
import type { CallEffects, History, Recheck, ResultEffects } from "./history/types";

/** A tool that was offered, with its outcome. A tool that is not registered is on no surface. */
export interface PlannedTool extends Searchable, Readonly<Record<Surface, boolean>> {
  readonly names: ToolNames;
  readonly wire: WireName;
  readonly source: Source;
  readonly kind: ToolKind;
  readonly status: ToolStatus;
  readonly exposure: Exposure;
  readonly reason: Reason;
  /** Why the tool was left out, if the core did that and not a rule. */
  readonly outcome: string | undefined;
  /** The entries of the kill switch that match this tool. */
  readonly denyEntries: readonly string[];
  /** True if the request lists this tool after the others. */
  readonly last: boolean;
  /** The tool's position in the step's `loadedTools`, from 1. It is 0 if the tool is not loaded. */
  readonly loadedOrder: number;
  /** The tool's own description, without the appended paragraphs. */
  readonly description: string;
  readonly appended: readonly Paragraph[];
  /** The description with the appended paragraphs. Undefined if a paragraph depends on other tools. */
  readonly fullDescription: string | undefined;
  /** The schema of the arguments, when the tool is sent as a function. */
  readonly parameters: JsonObject;
  readonly annotations: JsonObject | undefined;
  readonly patch: Patch | undefined;
  /** The name under which the search tool lists this tool's source. */
  readonly searchSource: string | undefined;
  /** The definition as the tool's source gave it. */
  readonly definition: JsonObject;
  /** The converted definition. Undefined if the tool was refused before its schema was converted. */
  readonly spec: ToolSpec | undefined;
}

export interface Warning {
  /** The rule that gave the warning, or null if the core did. */
  readonly rule: string | null;
  /** The key of the tool that the warning is about. */
  readonly tool: string | null;
  /** Safe to print. */
  readonly message: string;
}

export interface ServerState {
  readonly name: string;
  readonly status: ServerStatus;
  readonly error: string | null;
}

/** What one glob of the kill switch matched. */
export interface DenyMatch {
  readonly glob: string;
  /** The keys of the tools that the glob matched. */
  readonly tools: readonly string[];
}

/** What one rule did to a tool or a call, and why. */
export interface TraceStep {
  readonly phase: string;
  readonly rule: string;
  readonly description: string;
  readonly file: string;
  readonly line: number;
  readonly event: { readonly type: EventType; readonly params: Readonly<Record<string, unknown>> };
  /**
   * `overruled`: another rule set the same thing. `off`: the rule is switched off. `failed`: its conditions did not
   * hold.
   */
  readonly outcome: "applied" | "overruled" | "off" | "failed";
  /** The facts that decided, with their values in this plan. */
  readonly facts: Readonly<Record<string, Value>>;
  /** The facts of the call that the rule read, and that are unknown. */
  readonly unknown?: readonly string[];
  /**
   * For each fact that reads earlier calls or has `notFrom`: how its value came about, or why it is unknown. For a
   * shell script: the command that decided the comparison, or why the script is unknown.
   */
  readonly notes?: Readonly<Record<string, string>>;
  /** The config key behind each fact, where the fact's name does not show the key. */
  readonly settings: Readonly<Record<string, string>>;
  /** The toggles that affected the outcome, such as `features.NAME = false`. */
  readonly toggles: readonly string[];
  /** The rules that set those facts, or that would have. */
  readonly causes: readonly TraceStep[];
}

export type RuleOutcome = Pick<TraceStep, "rule" | "outcome">;

/** Explains each tool's outcome. The answers are computed on demand. `index` is a position in `PlanResult.tools`. */
export interface Trace {
  /** The rule that offered the tool, then each rule that held for the tool. */
  steps(index: number): TraceStep[];
  /** The rules of `steps`, last first, each before its causes. This is much faster than `steps` for many tools. */
  outcomes(index: number): RuleOutcome[];
  /** The tools that a pack defines and nothing offered, each with the rules that would have registered it. */
  unoffered(): { readonly tool: PlannedTool; readonly id: string; readonly steps: () => TraceStep[] }[];
  /** The value of a fact of the tool at the end of planning. */
  read(index: number, fact: Fact): Value;
  /** The names of the rules that held and are switched on. */
  fired(): Set<string>;
}

/** A call rule or a result rule, with where it is written. */
export interface CallRule extends Pick<TraceStep, "rule" | "description" | "file" | "line"> {
  /** The rule's event. */
  readonly decision: CallDecision["decision"] | keyof typeof CALL_EVENTS;
  /** The event's parameters, as the file has them. */
  readonly params: TraceStep["event"]["params"];
}

/** The keys that lead to a value inside a call's arguments. `null` stands for any key or index. */
export type ArgumentPath = readonly (string | null)[];

/** What calls to one tool by one caller must meet. */
export interface CallConstraints {
  /** The tool's top-level parameters, including those that the model does not see. */
  readonly parameters: readonly string[];
  /** The value of each bound parameter. Every call gets these values. */
  readonly bound: JsonObject;
  /**
   * The values that rules bind to names which the schema does not declare. A call gets one only if it sends the key.
   */
  readonly boundIfSent: JsonObject;
  /** Has the schema that the final arguments must satisfy. Undefined for a tool that is not registered. */
  readonly spec: ToolSpec | undefined;
  /** The default that the tool's own schema declares for each patched parameter. A call that omits one gets it. */
  readonly patchedDefaults: JsonObject;
  /** True if a call rule or a result rule could fire, or a history fact reads the call. */
  readonly isJudged: boolean;
  /** Each path into the arguments that such a rule reads, or that a rule binds, omits or patches. */
  readonly paths: readonly ArgumentPath[];
  /** The paths at which the policy judges a number, as a double. */
  readonly numberPaths: readonly ArgumentPath[];
  /** The paths at which the policy asks whether a number is a certain large number, which may be a rounded id. */
  readonly idPaths: readonly ArgumentPath[];
}

export interface CallFacts {
  readonly caller: Caller;
  /** The arguments, as the tool would get them. */
  readonly arguments: JsonObject;
  /** The tools that have run, in addition to the step's `calledTools`. */
  readonly calledTools: readonly string[];
  /** The tools that may have run too. They can make a rule fire, and never keep a rule from firing. */
  readonly unconfirmedTools?: readonly string[];
  /** The conversation's history. Without it, history facts and labels are unknown, and the user has said nothing. */
  readonly history?: History;
  /** Without it, the paths of the action are resolved as text. */
  readonly files?: FileSystem;
  /** Set in the result phase. */
  readonly result?: ResultFacts;
}

/** A result, as rules read it. */
export interface ResultFacts {
  readonly text: string;
  readonly isError: boolean;
  /** The structured content, or else the text parsed as JSON. Undefined if there is neither. */
  readonly data: unknown;
}

/** The decision of the strongest rules that fired. */
export interface CallDecision {
  readonly decision: (typeof CALL_DECISIONS)[number];
  /** Each rule that fired with this decision, in the order of their priorities. There is at least one. */
  readonly reasons: readonly Reason[];
  /** The first rule's message for the model. */
  readonly message: string | undefined;
  /** True if a rule that fired depends on whether an unconfirmed tool has run. */
  readonly isInDoubt?: boolean;
  /** Set if a rule fired on a shell script that is unknown. A clause that says why the script is. */
  readonly whyUnknown?: string;
}

export interface CallEvaluation {
  /** Undefined if no rule fired. */
  readonly outcome: CallDecision | undefined;
  /** What the call adds to the history if it starts, beside its tool's key. */
  readonly effects?: CallEffects;
  /** Set if the rules have read the history. */
  readonly recheck?: Recheck;
  /** The outcome of each rule that could fire. */
  readonly steps: () => TraceStep[];
}

/** Identifies a tool across plans, because a result may come under a later plan than its call. */
export interface ToolIdentity {
  readonly key: string;
  readonly source: Source;
}

export interface ResultEvaluation {
  readonly redactions: readonly Redaction[];
  /** Set if a rule withholds the result. */
  readonly withheld: { readonly message: string | undefined } | undefined;
  /** Each rule that fired. */
  readonly reasons: readonly Reason[];
  readonly effects: ResultEffects;
  /** The outcome of each rule that could fire. */
  readonly steps: () => TraceStep[];
}

/** The most that the result rules could do to any result of one tool. */
export interface PossibleChanges {
  readonly redactions: readonly Redaction[];
  readonly mayWithhold: boolean;
}

/** The result phase of a finished plan. */
export interface ResultPhase {
  /** False if the policy has no result rule, and no fact that reads earlier results. */
  readonly isNeeded: boolean;
  /** True if the tool was offered in this plan, even if it was refused. */
  knows(tool: ToolIdentity): boolean;
  /** Rejects if the plan lacks the tool, a rule cannot be evaluated, or the history cannot be read. */
  judge(tool: ToolIdentity, call: CallFacts & { readonly result: ResultFacts }): Promise<ResultEvaluation>;
  /** For output that comes before or beside a result, such as progress. The default is any caller. */
  possibleChanges(tool: ToolIdentity, caller?: Caller): PossibleChanges;
}

/** The call phase of a finished plan. `index` is a position in `PlanResult.tools`. */
export interface CallPhase {
  readonly results: ResultPhase;
  constraints(index: number, caller: Caller): CallConstraints;
  /** False if no rule binds an argument of the tool. */
  isBound(index: number): boolean;
  /** What the tool's calls do. With a locked rule, the layers that the rule binds have no say. */
  actionDefinition(index: number, lock?: Rule): ActionDefinition | undefined;
  /** The call rules and result rules that could fire for some call. */
  rules(index: number): CallRule[];
  judge(index: number, call: CallFacts): Promise<CallEvaluation>;
  /** A fact as the rules of that call read it. */
  read(index: number, call: CallFacts, fact: Fact): Value;
  /** Like `read`, for several facts, which may need the call's history. A label in doubt is left out. */
  readAll(index: number, call: CallFacts, facts: readonly Fact[]): Promise<Map<Fact, Value>>;
}

/** Why a request may have no web search. */
export interface SearchRefusal {
  /** Null if no one rule decided. */
  readonly rule: string | null;
  readonly text: string;
}

/** What the policy does to any web search in a request. `allowed` has the options that the rules have set. */
export type SearchVerdict = { readonly allowed: PlannedTool } | (SearchRefusal & { readonly allowed?: undefined });

/** How the policy may pick out a tool or a parameter that the step does not list. */
export interface NamesInRules {
  /** The names and globs that rules compare `tool.server` with. */
  readonly servers: readonly string[];
  /** The names and globs in the toggles, and those that rules compare with a fact of a tool. */
  readonly names: readonly string[];
  /** The keys and globs that rules compare with the history. */
  readonly inHistory: readonly string[];
  /** True if a rule that is not shipped looks for a regular expression in a fact of a tool. */
  readonly hasRegex: boolean;
}

/** All that the engine gives for one step. It never changes. */
export interface PlanResult {
  readonly revision: string;
  /** The names of the scoped toggles that applied. */
  readonly scoped: readonly string[];
  readonly api: Api;
  readonly encoding: Encoding;
  readonly wording: Wording;
  /** In the registry's order. */
  readonly tools: readonly PlannedTool[];
  readonly servers: readonly ServerState[];
  /** The servers that are not ready, and that the model may be told about. */
  readonly unavailable: readonly ServerState[];
  readonly denyMatches: readonly DenyMatch[];
  /** The step's `loadedTools`, without those that are gone, denied or hidden. */
  readonly loadedTools: readonly string[];
  readonly warnings: () => readonly Warning[];
  /** Whether the `deny` or `ask` toggle would name a tool that the plan does not have. */
  readonly wouldStop: (tool: NamedTool) => boolean;
  /** True if the policy reads `calledTools`, labels or a history fact. */
  readonly readsHistory: boolean;
  readonly namesInRules: () => NamesInRules;
  /** The verdict holds for the caller's own web search too, even if the plan lists none. */
  readonly webSearch: () => SearchVerdict;
  readonly calls: CallPhase;
  readonly trace: Trace;
}

export function toolsOn({ tools }: PlanResult, surface: Surface): PlannedTool[] {
  return tools.filter((tool) => tool[surface]);
}
