// The messages between the host and a thread.
import type { ContentBlock } from "../../providers/types";
import type { CallAnswer, Ending, Script } from "./types";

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

/** A script's tools as JSON text. They are sent only if they differ from those of the thread's last script. */
export interface ToolTexts {
  readonly names: string;
  readonly all: string;
}

export type Order =
  | ({ readonly type: "run"; readonly tools: ToolTexts | undefined } & Omit<Script, "tools">)
  | { readonly type: "answer"; readonly id: number; readonly answer: CallAnswer };

export type Report =
  | { readonly type: "ready" | "yield" }
  | { readonly type: "emit"; readonly block: ContentBlock }
  | { readonly type: "notify"; readonly text: string }
  | { readonly type: "call"; readonly id: number; readonly name: string; readonly json: string | undefined }
  /** A thread that is spent may hold a damaged heap, and runs nothing more. */
  | { readonly type: "end"; readonly ending: Ending; readonly isSpent: boolean };
