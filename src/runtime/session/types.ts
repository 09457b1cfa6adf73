import type { ToolResult } from "../../providers/types";
import type { Verdict } from "../../core/plan/authorize";
import type { Entry } from "../../core/plan/entries";
import type { Plan } from "../planner/plan";
import type { Planner } from "../planner/planner";
import type { Reason } from "../../core/policy/terms";
import type { Sandbox } from "../sandbox/types";
import type { Api, Caller, Catalog, DynamicFunction, Step } from "../../core/step/types";
import type { SessionState } from "./state";

export interface ToolContext {
  /** Aborted if the call is cancelled, its script ends or its session is closed. */
  readonly signal: AbortSignal;
  readonly caller: Caller;
}

export interface ServerContext extends ToolContext {
  /** Judges the call again, for a client that cannot send it at once. */
  readonly confirm: () => Promise<boolean>;
}

/** What a validator gives. JSON Schema has no type, and with `unknown` each use of an argument would need a cast. */
type ArgumentsOf<Schema> = Schema extends { readonly "~standard": { readonly types?: { output: infer Output } } }
  ? Output
  : // eslint-disable-next-line @typescript-eslint/no-explicit-any
    Record<string, any>;

/** A tool that runs in this process. */
export interface OwnTool<Schema = unknown> extends Omit<DynamicFunction, "type" | "name" | "inputSchema"> {
  /** JSON Schema, or a validator that has Standard JSON Schema, such as zod's. */
  readonly inputSchema?: Schema;
  /** It may give a text, any JSON or an MCP result. What it throws goes to the model as an error. */
  execute(args: ArgumentsOf<Schema>, context: ToolContext): unknown;
}

/** A call that a rule wants approved. */
export interface Approval extends ToolContext {
  readonly entry: Entry;
  /** A copy of those that the tool would get. */
  readonly arguments: Record<string, unknown>;
  readonly reason: Reason;
}

type SessionStep<A extends Api, Attributes extends object> = Step<Attributes> & {
  readonly provider?: { readonly api?: A };
};

export interface SessionOptions<
  A extends Api = Api,
  Attributes extends object = object,
  Schemas = Record<string, unknown>,
> {
  readonly planner: Planner<Attributes>;
  /** A function is asked before each request and each call. */
  readonly step?:
    | SessionStep<A, NoInfer<Attributes>>
    | (() => SessionStep<A, NoInfer<Attributes>> | Promise<SessionStep<A, NoInfer<Attributes>>>);
  /** As `connectServers` gives them. */
  readonly servers?: {
    readonly catalogs: Readonly<Record<string, Catalog>>;
    call(entry: Entry, args: Record<string, unknown>, context: ServerContext): Promise<ToolResult>;
  };
  readonly tools?: { readonly [Name in keyof Schemas]: OwnTool<Schemas[Name]> };
  /** Runs any other tool of the plan, such as a pack's built-in. It may give what an own tool may. */
  readonly execute?: (entry: Entry, args: Record<string, unknown>, context: ToolContext) => unknown;
  /** Only `true` approves. Without it, each call that needs approval is refused. */
  readonly approve?: (approval: Approval) => boolean | Promise<boolean>;
  /** From `specplan/sandbox`, for Code Mode. */
  readonly sandbox?: Sandbox;
  /** What `toJSON` gave, to go on with that conversation. */
  readonly state?: SessionState;
}

export interface SessionCall {
  readonly name: string;
  readonly namespace?: string | null;
  /** An object, or JSON text as a model writes it. For a custom tool, its text. */
  readonly arguments?: unknown;
}

export interface CallOptions {
  /** Cancels the call. It then gives an error result at once. */
  readonly signal?: AbortSignal;
}

/** A call that is over. */
export interface CallEvent {
  readonly name: string;
  readonly namespace: string | undefined;
  readonly caller: Caller;
  /** The last that it got. */
  readonly verdict: Verdict;
  /** Whether it was started. With the decision `ask`, that is whether it was approved. */
  readonly ran: boolean;
  readonly result: ToolResult;
  /** What the tool, `approve` or planning threw. */
  readonly error?: unknown;
  /** Of the policy that gave the verdict. */
  readonly revision: string;
  readonly durationMs: number;
}

export interface SessionEvents {
  call: CallEvent;
  /** The plan for a request. Log its warnings. */
  plan: Plan;
  /** What a script gave to `notify`. */
  notify: string;
}
