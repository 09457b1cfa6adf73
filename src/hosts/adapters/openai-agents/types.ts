import type { Tool } from "@openai/agents";
import type { Session } from "../../../runtime/session/session";
import type { AdapterPlan } from "../shared/adapter-plan";
import type { AdapterOptions } from "../shared/options";
import type { ModelCalls } from "./model-calls";
import type { Run } from "./run";
import type { Sdk } from "./sdk";

/** The session, or a function that returns the session for a run's `context`. */
export type SessionSource<Context = unknown> = Session | ((context: Context) => Session | Promise<Session>);

/** The arguments of one `withPolicy`. The agents that its agent hands off to get the same. */
export interface Policy extends AdapterOptions {
  readonly source: SessionSource;
}

export type Plan = AdapterPlan<Tool>;

/** What a tool needs in order to send its calls through the policy. */
export interface Gate {
  readonly plan: Plan;
  readonly run: Run;
  readonly sdk: Sdk;
  readonly calls: ModelCalls;
  /** True if the tool serves the paused response of a saved run. */
  readonly isRestored: boolean;
}
