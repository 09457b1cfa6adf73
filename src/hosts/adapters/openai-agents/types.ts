import type { RunContext, Tool } from "@openai/agents";
import type { Session } from "../../../runtime/session/session";
import type { AdapterPlan } from "../shared/adapter-plan";
import type { AdapterOptions } from "../shared/options";
import type { FrameworkCall, StartedCall } from "../shared/types";

/** The session, or a function that returns the session for a run's `context`. */
export type SessionSource<Context = unknown> = Session | ((context: Context) => Session | Promise<Session>);

/** The arguments of one `withPolicy`. The agents that its agent hands off to get the same. */
export interface Policy extends AdapterOptions {
  readonly source: SessionSource;
}

export type Plan = AdapterPlan<Tool>;

/** A call as the SDK's event `agent_tool_start` gives it. */
export interface LocalCall {
  readonly callId?: string;
  readonly status?: string;
  readonly action?: object;
  readonly actions?: readonly object[];
}

/** Sends the calls of one shell, patch or computer tool through the policy. */
export interface LocalGate {
  readonly plan: Plan;
  /** The call that the SDK has started last. */
  readonly current: { readonly runContext: RunContext; readonly call: LocalCall } | undefined;
  callOf(id: string | undefined, args: object): FrameworkCall;
  /** Admits the current call. A string is the text of a refusal. */
  admit(args: object): Promise<StartedCall | string>;
}
