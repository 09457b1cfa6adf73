import type { JsonObject } from "../../../util/json";
import type { CoreFactName } from "../core-facts";
import type { Scope, ToolKind, Value, ValueType } from "../terms";
import type { Merge } from "./precedence";

export interface Parameter {
  /** `any` takes the type of the fact that the event sets. */
  readonly type: ValueType | "number[]" | "any" | "json";
  readonly description: string;
  readonly enum?: readonly string[];
  readonly required?: true;
  /** It cannot come from a fact. */
  readonly literal?: true;
  /** Each `{{name}}` in it must be a fact. In other texts, one that is none stays as it is. */
  readonly template?: true;
  readonly globs?: true;
  /** It means something only where the event decides a call. */
  readonly ofCall?: true;
  /** It means something only for a tool of this kind. */
  readonly onlyFor?: ToolKind;
  /** It names the derived fact that the event sets. That fact has this type, and allows these values. */
  readonly sets?: { readonly type?: ValueType; readonly enum?: readonly string[]; readonly perTool?: true };
}

export type Parameters = Readonly<Record<string, Parameter>>;

type Details = Omit<Parameter, "type" | "description">;

export function param<const T extends Parameter["type"], const D extends Details = object>(
  type: T,
  description: string,
  details?: D,
): { readonly type: T; readonly description: string } & D {
  return { type, description, ...details! };
}

interface Types {
  string: string;
  number: number;
  boolean: boolean;
  "string[]": readonly string[];
  "number[]": readonly number[];
  object: JsonObject;
  any: Value;
  json: unknown;
}

type TypeOf<P extends Parameter> = P extends { readonly enum: readonly (infer Choice)[] }
  ? P["type"] extends "string[]"
    ? readonly Choice[]
    : Choice
  : Types[P["type"]];

/** An event's parameters, once they are checked and facts are filled in. */
export type ValuesOf<P extends Parameters> = {
  readonly [K in keyof P as P[K] extends { required: true } ? K : never]: TypeOf<P[K]>;
} & { readonly [K in keyof P as P[K] extends { required: true } ? never : K]?: TypeOf<P[K]> };

/** All that is known of an event without running it. Checks, schemas and the reference are made from this. */
export interface EventKind<P extends Parameters = Parameters> {
  readonly description: string;
  /** The scopes in which a phase may allow it. */
  readonly scopes: readonly Scope[];
  readonly params: P;
  /** It needs at least one parameter. */
  readonly needsOne?: true;
  /** To fire is the safe side, so its rule does where a comparison is unknown. */
  readonly refuses?: true;
  /** The core's facts that it can change. A derived fact that it sets is named by a parameter. */
  readonly writes: readonly CoreFactName[];
  readonly merge: Merge;
}
