import type { JsonObject } from "../../util/json";

/** A change in one server's state. */
export interface Progress {
  readonly server: string;
  readonly status: "starting" | "listing" | "ready" | "failed";
  /** How many tools have been listed so far. */
  readonly tools: number;
  readonly error?: string;
}

/** A call's progress, as reported by its server. */
export interface CallProgress {
  readonly progress: number;
  readonly total?: number;
  readonly message?: string;
}

/** A server's log message. MCP does not say which call it is about. */
export interface LogMessage {
  readonly level: "debug" | "info" | "notice" | "warning" | "error" | "critical" | "alert" | "emergency";
  readonly logger?: string;
  readonly data: unknown;
}

/** A request that a server makes of its client. @internal */
export interface ServerQuestion {
  readonly method: "elicitation/create" | "roots/list" | "sampling/createMessage";
  readonly params: JsonObject;
  /** Since protocol revision 2026-07-28: the server's name for the question. */
  readonly key?: string;
}

/** Answers a server's questions on behalf of one client. @internal */
export interface Respondent {
  /** The same object for all respondents that may see each other's questions. */
  readonly owner: object;
  /** The client capabilities that a request declares, since protocol revision 2026-07-28. */
  readonly capabilities: JsonObject;
  /**
   * Resolves to the question's result, or rejects to refuse it. The server may get the error's message and `code`.
   *
   * @param signal Aborted when the answer is no longer needed.
   */
  answer(question: ServerQuestion, signal: AbortSignal): Promise<JsonObject>;
}

export interface CallOptions {
  /** The default is the server's timeout in the list, or else a minute with no response or progress. */
  readonly timeoutMs?: number;
  /** Cancels the call, and notifies the server. */
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: CallProgress) => void;
  /**
   * Called if the call had to wait, as for a reconnection or a busy server. If it resolves to false, the call is not
   * sent. A `Session` sets this, to judge the call again.
   *
   * @param hasStarted True if the server has had the call already, and has asked for it to be sent again with more input.
   */
  readonly confirm?: (hasStarted?: boolean) => Promise<boolean>;
  /**
   * Called when it is certain that the server has not received the call: before the call waits to be sent again, and
   * when it fails without having been sent. A `Session` sets this, to keep such a call out of `calledTools`.
   */
  readonly onUnsent?: () => void;
  /**
   * HTTP headers for this call only, which override the headers in the list. If the server is on stdio, the call fails.
   */
  readonly headers?: Readonly<Record<string, string>>;
  /** The `_meta` to send with the request. @internal */
  readonly meta?: JsonObject;
  /** Answers the questions that the server asks during this call. Without it, they are refused. @internal */
  readonly respondent?: Respondent;
}
