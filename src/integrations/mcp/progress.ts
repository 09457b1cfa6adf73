/** A change in one server's state. */
export interface Progress {
  readonly server: string;
  readonly status: "starting" | "listing" | "ready" | "failed";
  /** How many have been listed so far. */
  readonly tools: number;
  readonly error?: string;
}
