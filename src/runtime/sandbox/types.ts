// All that a session knows of a sandbox.
import type { ContentBlock } from "../../providers/types";

export interface SandboxLimits {
  /** How long one script may take, with its calls and timers, and without waits for approval. The default is a minute. */
  readonly timeoutMs: number;
  /** One script's heap. The default is 64 MiB, and less than 10 MiB counts as that. */
  readonly memoryBytes: number;
  /** The calls that one script may make. The default is 1,000. */
  readonly maxCalls: number;
  /** What one script may emit, images too. The default is 8 MiB. */
  readonly maxOutputBytes: number;
  /** How many scripts run at once, each in a thread. Further ones wait. The default is 32. */
  readonly maxScripts: number;
}

/** Stored values by their keys, each as JSON text. */
export type Store = ReadonlyMap<string, string>;

export interface Script {
  readonly source: string;
  readonly tools: readonly { readonly name: string; readonly description: string }[];
  readonly store: Store;
  /** If not, it fails once it waits for something that cannot happen. */
  readonly canYield: boolean;
}

/** What a script's call comes to: a value as JSON text, or the words that it rejects with. */
export type CallAnswer = { readonly json: string | undefined } | { readonly error: string };

/** Runs `wait` while the script's clock stands still. */
export type OffTheClock = <T>(wait: () => Promise<T>) => Promise<T>;

/** The one way out of a sandbox. */
export interface ScriptHost {
  /** Stops the script. */
  readonly signal: AbortSignal;
  /** It has a thread, and its time counts from now. */
  start(): void;
  emit(block: ContentBlock): void;
  notify(text: string): void;
  yield(): void;
  /** @param json The argument, or undefined for none. It never rejects. */
  call(name: string, json: string | undefined, offTheClock: OffTheClock): Promise<CallAnswer>;
}

export type Ending = { readonly stored?: Store } & (
  | { readonly status: "completed" | "stopped" }
  | { readonly status: "failed"; readonly error: string }
  | { readonly status: "exceeded"; readonly name: Exclude<keyof SandboxLimits, "maxScripts">; readonly limit: number }
);

/** Runs the scripts of Code Mode. Any number of sessions can share one. */
export interface Sandbox {
  /** The names that a script finds, beside those of JavaScript. */
  readonly globals: readonly string[];
  /** It never rejects. @internal */
  run(script: Script, host: ScriptHost): Promise<Ending>;
  /** Stops all scripts and threads. A process can end without it. */
  close(): Promise<void>;
}
