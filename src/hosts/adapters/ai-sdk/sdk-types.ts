// The parts of ai 6 and ai 7 that the adapter reads. The SDK's own types describe only the installed version.
import type { FlexibleSchema, LanguageModel, ModelMessage, ToolResultPart } from "ai";
import type { JsonObject } from "../../../util/json";
import type { AdapterPlan } from "../shared/adapter-plan";

type Awaitable<T> = T | PromiseLike<T>;

export type Plan = AdapterPlan<SdkTool>;
export type ModelOutput = ToolResultPart["output"];

/** What the SDK passes to a tool's functions beside the input. */
export interface CallOptions {
  readonly toolCallId: string;
  readonly messages?: readonly ModelMessage[];
  readonly abortSignal?: AbortSignal;
  readonly context?: unknown;
}

export interface SdkTool {
  readonly type?: string;
  readonly id?: string;
  readonly args?: JsonObject;
  readonly isProviderExecuted?: boolean;
  readonly description?: string | ((about: object) => string);
  readonly inputSchema?: FlexibleSchema<unknown>;
  readonly inputExamples?: readonly { readonly input: JsonObject }[];
  readonly outputSchema?: FlexibleSchema<unknown>;
  readonly contextSchema?: FlexibleSchema<unknown>;
  readonly deferLoading?: boolean;
  readonly needsApproval?: boolean | ((input: unknown, options: CallOptions) => Awaitable<boolean>);
  /** Set on a tool that calls other tools. For each step, the SDK replaces the tool with what `bind` returns. */
  readonly experimental_toolCaller?: { readonly bind?: (tools: SdkTools) => SdkTool };
  readonly onInputAvailable?: (options: CallOptions & { readonly input: unknown }) => Awaitable<void>;
  readonly execute?: (input: unknown, options: CallOptions) => unknown;
  readonly toModelOutput?: (call: { toolCallId: string; input: unknown; output: unknown }) => Awaitable<ModelOutput>;
}

export type SdkTools = Readonly<Record<string, SdkTool>>;

export type ApprovalStatus = string | { readonly type: string } | undefined;

/** What the SDK passes to `toolApproval`, and to the callback that it awaits before it executes a call. */
export interface CallStart {
  readonly toolCall: { readonly toolCallId: string; readonly toolName: string; readonly input: unknown };
  readonly messages: readonly ModelMessage[];
}

export type ToolApproval =
  | ((query: CallStart) => Awaitable<ApprovalStatus>)
  | Readonly<Record<string, ApprovalStatus | ((input: unknown, options: CallOptions) => Awaitable<ApprovalStatus>)>>;

export interface Prompt {
  readonly prompt?: string | readonly ModelMessage[];
  readonly messages?: readonly ModelMessage[];
}

/** The settings that `prepareStep` may change. */
export interface StepSettings {
  readonly model?: LanguageModel;
  readonly messages?: readonly ModelMessage[];
  readonly activeTools?: readonly string[];
  readonly toolChoice?: string | { readonly toolName: string };
  readonly providerOptions?: Readonly<Record<string, JsonObject>>;
  readonly toolsContext?: JsonObject;
  readonly experimental_sandbox?: unknown;
}

export interface StepStart extends StepSettings {
  readonly stepNumber?: number;
  /** The SDK passes the same list to every step of a run. */
  readonly steps?: readonly unknown[];
}

type PrepareStep = (step: StepStart) => Awaitable<StepSettings | undefined>;
type OnCallStart = (event: CallStart) => Awaitable<void>;
type OnStart = (event: Prompt & StepSettings & { readonly tools?: SdkTools }) => Awaitable<void>;

/** The options of `generateText`, `streamText` or `ToolLoopAgent`. */
export interface Settings extends Prompt, StepSettings {
  readonly tools?: SdkTools;
  readonly abortSignal?: AbortSignal;
  readonly timeout?: number | { readonly tools?: JsonObject };
  readonly toolApproval?: ToolApproval;
  readonly experimental_activeTools?: readonly string[];
  readonly experimental_toolCallers?: JsonObject;
  readonly experimental_refineToolInput?: Readonly<Record<string, ((input: unknown) => unknown) | undefined>>;
  readonly onStart?: OnStart;
  readonly experimental_onStart?: OnStart;
  readonly onToolExecutionStart?: OnCallStart;
  readonly experimental_onToolCallStart?: OnCallStart;
  readonly prepareStep?: PrepareStep;
  readonly experimental_prepareStep?: PrepareStep;
  readonly prepareCall?: (call: Settings) => Awaitable<Settings | undefined>;
}

/** A request to a model, after the SDK has merged the settings of the run and the step. */
export interface ModelRequest {
  readonly tools?: readonly { readonly name: string }[];
  readonly toolChoice?: { readonly type: string };
  readonly providerOptions?: Readonly<Record<string, JsonObject>>;
  readonly abortSignal?: AbortSignal;
}

/** A part of a model's response or stream. */
export interface ResponsePart {
  readonly type: string;
  readonly toolCallId?: string;
  readonly toolName?: string;
  readonly input?: string;
  readonly providerExecuted?: boolean;
  readonly providerMetadata?: JsonObject;
  readonly result?: unknown;
  readonly finishReason?: string | { readonly unified: string };
}
