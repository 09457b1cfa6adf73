// How an event and its parameters are described, in the three tables of events.
import type { JsonObject } from "../../../util/json";
import type { CoreFactName } from "../core-facts";
import type { PhaseScope, ToolKind, Value, ValueType } from "../terms";
import type { MergeStrategy } from "./precedence";

export interface EventParameter {
  /** `any` takes the type of the fact that the event sets. */
  readonly type: ValueType | "number[]" | "any" | "json";
  readonly description: string;
  readonly enum?: readonly string[];
  readonly required?: true;
  /** The value cannot come from a fact. */
  readonly literal?: true;
  /** A list of one string may be written as that string. */
  readonly oneOrMore?: true;
  /** Each `{{name}}` in the text must be a fact. In other parameters, an unknown name stays as it is. */
  readonly template?: true;
  /** The value is a list of globs, so the limit on a glob's length applies. */
  readonly globs?: true;
  /** The value is a regular expression. */
  readonly regex?: true;
  /** The parameter is allowed only in a phase that decides calls. */
  readonly ofCall?: true;
  /** The parameter has an effect only on a tool of this kind. */
  readonly onlyFor?: ToolKind;
  /** The parameter names the derived fact that the event sets. The fact must have this type, and allow these values. */
  readonly sets?: { readonly type?: ValueType; readonly enum?: readonly string[]; readonly perTool?: true };
}

export type EventParameters = Readonly<Record<string, EventParameter>>;

type Details = Omit<EventParameter, "type" | "description">;

export function param<const T extends EventParameter["type"], const D extends Details = object>(
  type: T,
  description: string,
  details?: D,
): { readonly type: T; readonly description: string } & D {
  return { type, description, ...details! };
}

interface ParameterTypes {
  string: string;
  number: number;
  boolean: boolean;
  "string[]": readonly string[];
  "number[]": readonly number[];
  object: JsonObject;
  any: Value;
  json: unknown;
}

type TypeOf<P extends EventParameter> = P extends { readonly enum: readonly (infer Choice)[] }
  ? P["type"] extends "string[]"
    ? readonly Choice[]
    : Choice
  : ParameterTypes[P["type"]];

/** An event's parameters, once they are checked and facts are filled in. */
export type ValuesOf<P extends EventParameters> = {
  readonly [K in keyof P as P[K] extends { required: true } ? K : never]: TypeOf<P[K]>;
} & { readonly [K in keyof P as P[K] extends { required: true } ? never : K]?: TypeOf<P[K]> };

/** The static description of an event. Load checks, editor schemas and the reference are all made from it. */
export interface EventKind<P extends EventParameters = EventParameters> {
  readonly description: string;
  /** The scopes in which a phase may allow the event. */
  readonly scopes: readonly PhaseScope[];
  readonly params: P;
  /** The event needs at least one parameter. */
  readonly needsOne?: true;
  /** The event restricts a tool or call, so its rule fails closed: it fires if a comparison is unknown. */
  readonly refuses?: true;
  /** The core facts that the event can change. A derived fact that it sets is named by a parameter instead. */
  readonly writes: readonly CoreFactName[];
  readonly merge: MergeStrategy;
}
