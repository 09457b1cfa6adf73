// The public type of `policyMiddleware`'s first parameter. It names no type of LangChain.
import type { Session } from "../../../runtime/session/session";

/** What a run was invoked with. */
export interface RunInfo<Context = unknown> {
  readonly context: Context;
  readonly configurable: { readonly thread_id?: string; readonly [key: string]: unknown };
}

export type SessionSource<Context = unknown> = Session | ((run: RunInfo<Context>) => Session | Promise<Session>);
