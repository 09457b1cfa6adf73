// The messages between the host and a worker thread.
import type { ContentBlock } from "../../providers/types";
import type { ScriptCallResult, ScriptEnding, Script } from "./types";

export const GLOBALS = [
  "tools",
  "ALL_TOOLS",
  "text",
  "image",
  "audio",
  "generatedImage",
  "content",
  "notify",
  "store",
  "load",
  "exit",
  "setTimeout",
  "clearTimeout",
  "yield_control",
  "as_settled",
  "stream_settled",
] as const;

/** A script's tools as JSON text. They are sent only if they differ from the tools of the thread's previous script. */
export interface SerializedTools {
  readonly names: string;
  readonly all: string;
}

export type HostMessage =
  | ({ readonly type: "run"; readonly tools: SerializedTools | undefined } & Omit<Script, "tools">)
  | { readonly type: "answer"; readonly id: number; readonly answer: ScriptCallResult }
  | { readonly type: "suspend" }
  | { readonly type: "resume" };

export type WorkerMessage =
  | { readonly type: "ready" | "yield" }
  /** `suspended` confirms `suspend`. `wake` says that the suspended script has a timer or an answer to handle. */
  | { readonly type: "suspended" | "wake" }
  | { readonly type: "emit"; readonly block: ContentBlock }
  | { readonly type: "notify"; readonly text: string }
  | { readonly type: "call"; readonly id: number; readonly name: string; readonly json: string | undefined }
  /** `isUnusable` is true if the thread's heap may be corrupted, so that it must run no more scripts. */
  | { readonly type: "end"; readonly ending: ScriptEnding; readonly isUnusable: boolean };
