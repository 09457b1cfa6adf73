// What a hook's process knows about its resident, and what it tells a new resident.

export interface ResidentSpec {
  /** Hooks with the same key share a resident. */
  readonly key: string;
  /** The folders that may hold the socket, best first. */
  readonly folders: readonly string[];
  /** The program to run. It calls `serveAsResident`. */
  readonly script: string;
  /** A word for the resident's command line. */
  readonly label: string;
  /** The resident's whole environment. */
  readonly env: Readonly<Record<string, string>>;
  /** JSON for the program. */
  readonly data: unknown;
}

export interface Launch extends Pick<ResidentSpec, "key" | "data"> {
  readonly socket: string;
  readonly socketIdentity: string;
}

/** Holds the `Launch` as JSON. */
export const LAUNCH_VARIABLE = "SPECPLAN_HOOK_LAUNCH";
