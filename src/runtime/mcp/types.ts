/** A change in one server's state. */
export interface Progress {
  readonly server: string;
  readonly status: "starting" | "listing" | "ready" | "failed";
  /** How many have been listed so far. */
  readonly tools: number;
  readonly error?: string;
}

/** How far a call has got, as its server says. */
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

export interface CallOptions {
  /** The default is the list's limit for this server, or else a minute with no answer or progress. */
  readonly timeoutMs?: number;
  /** The server is told that the call is cancelled. */
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: CallProgress) => void;
  /** Asked if the call has had to wait for a new session. On false it is not sent. A session gives this. */
  readonly confirm?: () => Promise<boolean>;
  /** For this call alone, over those of the list. A server on stdio refuses the call. */
  readonly headers?: Readonly<Record<string, string>>;
}
