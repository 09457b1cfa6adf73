// The interface between a session and a sandbox.
import type { Wording } from "../../core/policy/wording";
import type { ContentBlock } from "../../providers/types";

export interface SandboxLimits {
  /**
   * How long one script may run, including its calls and timers but not waits for approval. The default is a minute.
   */
  readonly timeoutMs: number;
  /** The heap size of one script. The default is 64 MiB. A value under 10 MiB is treated as 10 MiB. */
  readonly memoryBytes: number;
  /** How many tool calls one script may make. The default is 1,000. */
  readonly maxCalls: number;
  /** How much output one script may emit, including images. The default is 8 MiB. */
  readonly maxOutputBytes: number;
  /**
   * How many scripts can run at once. Further scripts are queued. The last free slot is kept for a conversation and
   * requester with no running script. The default is 32.
   */
  readonly maxScripts: number;
  /**
   * How many scripts can wait for approval, besides those that run. Past that, a script's call that needs approval is
   * refused. The default is 64, or twice `maxScripts` if that is more.
   */
  readonly maxWaitingScripts: number;
}

/** The values that scripts saved with `store()`, by key, each as JSON text. */
export type StoredValues = ReadonlyMap<string, string>;

export interface Script {
  /** Identifies the script's conversation among all that share the sandbox. */
  readonly conversation: string;
  /** The tenant or caller that the conversation belongs to, if it is known. */
  readonly requester?: string;
  readonly source: string;
  readonly tools: readonly { readonly name: string; readonly description: string }[];
  /** The names of the tools that the model can call and a script cannot. */
  readonly directTools: readonly string[];
  /** The sentences for a script that asks for a tool that it does not have. */
  readonly wording: Pick<Wording, "unknownTool" | "suggestion" | "notFromCode" | "useDirect">;
  readonly store: StoredValues;
  /** If false, the script fails as soon as it awaits a promise that nothing can settle. */
  readonly canYield: boolean;
}

/** The result of a script's tool call. */
export interface ScriptCallResult {
  /** The value that the call resolves to, as JSON text. If it is unset, the call rejects with `error`. */
  readonly value?: { readonly json: string | undefined };
  /** Why the call failed. An MCP tool's error has a value too. */
  readonly error?: string;
}

/** A call whose outcome the script never saw. It was still under way, unless it has an `error`. */
export interface LeftCall {
  readonly name: string;
  readonly error?: string;
}

/**
 * Runs `wait`, which waits for a person. While the script has nothing else to do, its timeout is paused and another
 * script can run in its place. If too many scripts wait already, this rejects without calling `wait`. The host must
 * then not run the call, and the sandbox tells the script why.
 */
export type WithTimeoutPaused = <T>(wait: () => Promise<T>) => Promise<T>;

/** The callbacks through which a script reaches the host. It has no other access to the outside. */
export interface ScriptHost {
  /** Stops the script. */
  readonly signal: AbortSignal;
  /** Called when the script starts. Its timeout starts then. */
  start(): void;
  emit(block: ContentBlock): void;
  notify(text: string): void;
  yield(): void;
  /**
   * Calls a tool. It never rejects.
   *
   * @param json The argument as JSON text, or undefined if there is none.
   */
  call(name: string, json: string | undefined, withTimeoutPaused: WithTimeoutPaused): Promise<ScriptCallResult>;
}

/** How a script ended, with the values that it stored and the calls that it left. */
export type ScriptEnding = { readonly stored?: StoredValues; readonly leftCalls?: readonly LeftCall[] } & (
  | { readonly status: "completed" | "stopped" }
  | { readonly status: "failed"; readonly error: string }
  | {
      readonly status: "exceeded";
      readonly name: Exclude<keyof SandboxLimits, "maxScripts" | "maxWaitingScripts">;
      readonly limit: number;
    }
);

/** Runs the scripts of Code Mode. Any number of sessions can share one. */
export interface Sandbox {
  /** The globals that a script can use, in addition to JavaScript's own. */
  readonly globals: readonly string[];
  /** Runs a script to its end. It never rejects. @internal */
  run(script: Script, host: ScriptHost): Promise<ScriptEnding>;
  /** Stops all scripts and threads. The process can exit without calling this. */
  close(): Promise<void>;
}
