// The small closed vocabularies of the policy language.
import type { JsonObject } from "../../util/json";

export const VALUE_TYPES = ["string", "number", "boolean", "string[]", "object"] as const;
export type ValueType = (typeof VALUE_TYPES)[number];
export type Value = string | number | boolean | readonly string[] | JsonObject;

/** Rules read a pack's value as the fact `values.NAME`. */
export const VALUE_PREFIX = "values.";

/**
 * How much of a tool, or of a call to it, must be known before a fact has a value. Each level includes those before it.
 */
export const Level = { step: 0, server: 1, raw: 2, named: 3, shaped: 4, call: 5, result: 6 } as const;
export type Level = (typeof Level)[keyof typeof Level];

/** What a phase runs for. The scope decides which facts the phase's rules may read. */
export const SCOPES = {
  step: "Runs once for the step. It cannot read tool facts.",
  server: "Runs for each MCP server. The only tool facts that it can read are tool.server and those that depend on it.",
  raw: "Runs for each MCP tool before tools are named. It can read raw names and hints.",
  offer: "Part of every registration: runs for each tool that is offered, whatever its source.",
  tool: "Runs for each registered tool.",
  entry: "Runs for each tool offered so far, including refused tools.",
  call: "Runs for one call, on the finished plan. It can also read the caller, the arguments and earlier calls.",
  result: "Runs for the result of one call. It can read the result, and all that a call phase can.",
} as const;
export type PhaseScope = keyof typeof SCOPES;

/** Whether a phase of this scope runs for each call, and not while planning. */
export const runsPerCall = (scope: unknown): boolean => scope === "call" || scope === "result";

/** What the event `redact` can find without a pattern. */
export const REDACTION_KINDS = ["secret", "email", "card"] as const;
export type RedactionKind = (typeof REDACTION_KINDS)[number];

/** The toggles that are lists of globs over tools' names. */
export const NAME_LISTS = ["deny", "ask"] as const;
export type NameList = (typeof NAME_LISTS)[number];

/** What an invariant may say that a tool never is. */
export const OUTCOMES = ["listed", "searchable", "nested", "reachable", "allowed"] as const;
export type InvariantOutcome = (typeof OUTCOMES)[number];

export const TOOL_KINDS = ["function", "custom", "search", "webSearch"] as const;
export type ToolKind = (typeof TOOL_KINDS)[number];

/** The rule that decided a tool's outcome. */
export interface Reason {
  readonly rule: string;
  readonly text: string;
}
