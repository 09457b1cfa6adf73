import type { JsonObject } from "../../util/json";
import type { Status } from "../policy/core-facts";
import type { EventType } from "../policy/events";
import type { CALL_DECISIONS } from "../policy/events/call-events";
import type { Encoding } from "../policy/events/plan-events";
import type { Paragraph, Patch, Surface } from "../policy/events/tool-events";
import type { Fact } from "../policy/model";
import type { Reason, ToolKind, Value } from "../policy/terms";
import type { Wording } from "../policy/wording";
import type { Searchable } from "../tools/search-index";
import type { Named, ToolNames } from "../tools/spellings";
import type { ToolSpec } from "../tools/tool-spec";
import type { WireName } from "../tools/wire-names";
import type { Api, Caller, Exposure, ServerStatus, Source } from "../step/types";

/** One tool that was offered, and what became of it. A tool that is not registered is on no surface. */
export interface PlannedTool extends Searchable, Readonly<Record<Surface, boolean>> {
  readonly names: ToolNames;
  readonly wire: WireName;
  readonly source: Source;
  readonly kind: ToolKind;
  readonly status: Status;
  readonly exposure: Exposure;
  readonly reason: Reason;
  /** Set where the core, and no rule's event, settled its fate. */
  readonly outcome: string | undefined;
  /** The entries of the kill switch that name it. */
  readonly denyEntries: readonly string[];
  /** It is listed after the other tools. */
  readonly last: boolean;
  /** Its place in the step's `loadedTools`, from 1; else 0. */
  readonly loadedOrder: number;
  /** Its own, without the appended paragraphs. */
  readonly description: string;
  readonly appended: readonly Paragraph[];
  /** With those paragraphs, unless one of them depends on other tools. */
  readonly fullDescription: string | undefined;
  /** As a function takes them. */
  readonly parameters: JsonObject;
  readonly annotations: JsonObject | undefined;
  readonly patch: Patch | undefined;
  /** What the search tool calls its source. */
  readonly searchSource: string | undefined;
  /** Has its size and declaration. Undefined if it was refused before its schema was converted. */
  readonly spec: ToolSpec | undefined;
}

export interface Warning {
  /** The rule behind it, or null for one from the core. */
  readonly rule: string | null;
  /** The key of the tool that it is about. */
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
  /** Keys. */
  readonly tools: readonly string[];
}

/** One rule's part in a tool's fate. */
export interface TraceStep {
  readonly phase: string;
  readonly rule: string;
  readonly description: string;
  readonly file: string;
  readonly line: number;
  readonly event: { readonly type: EventType; readonly params: Readonly<Record<string, unknown>> };
  /** `overruled`: another rule settled what it sets. `off`: it is switched off. `failed`: its conditions did not hold. */
  readonly outcome: "applied" | "overruled" | "off" | "failed";
  /** The facts that decided, with their values in this plan. */
  readonly facts: Readonly<Record<string, Value>>;
  /** The arguments that it read, and that are unknown. */
  readonly unknown?: readonly string[];
  /** Where in the config each of those facts is set, if its name does not say. */
  readonly settings: Readonly<Record<string, string>>;
  /** The toggles that had a part in it, such as `features.NAME = false`. */
  readonly toggles: readonly string[];
  /** The rules that set those facts, or that would have. */
  readonly causes: readonly TraceStep[];
}

export type RuleOutcome = Pick<TraceStep, "rule" | "outcome">;

/** Why each tool is where it is. Its answers are worked out when they are asked for. */
export interface Trace {
  /** The rule that offered the tool at this place of `tools`, then each rule that held for it. */
  steps(index: number): TraceStep[];
  /** The rules of those steps, last first, each before its causes. For many tools it is far faster. */
  outcomes(index: number): RuleOutcome[];
  /** The tools that a pack defines and nothing offered, each with the rules that would have registered it. */
  unoffered(): { readonly tool: PlannedTool; readonly id: string; readonly steps: () => TraceStep[] }[];
  /** A fact of the tool at this place, as it ended. */
  read(index: number, fact: Fact): Value;
  /** The names of the rules that held and are switched on. */
  fired(): Set<string>;
}

/** A call rule, with where it is written. */
export interface CallRule extends Pick<TraceStep, "rule" | "description" | "file" | "line"> {
  readonly decision: CallDecision["decision"];
}

/** What calls to one tool by one caller must meet. */
export interface CallConstraints {
  /** Its top-level parameters, those that the model does not see too. */
  readonly parameters: readonly string[];
  readonly bound: JsonObject;
  /** Some call rule could fire. */
  readonly isJudged: boolean;
  /** Each way into the arguments that such a rule reads, and each name that a rule binds. */
  readonly paths: readonly (readonly string[])[];
}

export interface CallFacts {
  readonly caller: Caller;
  /** As the tool would get them. */
  readonly arguments: JsonObject;
  /** Beside the step's. */
  readonly calledTools: readonly string[];
}

/** What the strongest of the rules that fired says. */
export interface CallDecision {
  readonly decision: (typeof CALL_DECISIONS)[number];
  readonly reason: Reason;
  /** The rule's own. */
  readonly message: string | undefined;
}

export interface CallEvaluation {
  /** Undefined if no rule fired. */
  readonly outcome: CallDecision | undefined;
  /** How each rule that could fire came out. */
  readonly steps: () => TraceStep[];
}

/** The call phase of a finished plan. Tools go by their places in `tools`. */
export interface CallPhase {
  constraints(index: number, caller: Caller): CallConstraints;
  /** False if no rule binds an argument of it. */
  isBound(index: number): boolean;
  /** The rules that could fire for some call. */
  rules(index: number): CallRule[];
  judge(index: number, call: CallFacts): Promise<CallEvaluation>;
  /** A fact as the rules of that call read it. */
  read(index: number, call: CallFacts, fact: Fact): Value;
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
  /** The servers that are not ready, and that the model may hear of. */
  readonly unavailable: readonly ServerState[];
  readonly denyMatches: readonly DenyMatch[];
  /** Those of the step that this plan still has. */
  readonly loadedTools: readonly string[];
  readonly warnings: () => readonly Warning[];
  /** Whether the `deny` or `ask` toggle would name a tool that the plan does not have. */
  readonly wouldStop: (tool: Named) => boolean;
  readonly calls: CallPhase;
  readonly trace: Trace;
}

export function toolsOn({ tools }: PlanResult, surface: Surface): PlannedTool[] {
  return tools.filter((tool) => tool[surface]);
}
