// The ways to read a fact from the value at its path: the key `read` of a fact's declaration.
// A new way is one entry in READINGS. The loader, the editor schemas, the engine and the prover all follow this table.
import type { Problem } from "../../util/diagnostics";
import { InvalidStepError } from "../../util/errors";
import { isArray, isObject, own, toArray, type JsonObject } from "../../util/json";
import { hostOf } from "../../util/paths-and-hosts";
import { wrongType } from "../../util/validate";
import type { Value, ValueType } from "./terms";
import { valueProblem, type TypeDeclaration } from "./values";

/** The part of a fact's declaration that a reading uses. */
export interface ReadOptions extends TypeDeclaration {
  readonly where?: JsonObject;
}

export interface ReadingDefinition {
  /** What the fact holds, for editors and the reference. */
  readonly description: string;
  /** The types that the fact may have. Undefined allows every type. */
  readonly types?: readonly ValueType[];
  /** The fact's value when no path is set and the fact has no default. Undefined makes the fact required. */
  readonly whenAbsent?: Value;
  /** The paths that the reading follows inside the found value. `null` stands for every item. */
  innerPaths?(fact: ReadOptions): (string | null)[][];
  /**
   * @param found The value at the path, which is never undefined or null.
   * @param path For error messages.
   * @returns Undefined if the path counts as not set.
   * @throws InvalidStepError if `found` has the wrong form.
   */
  read(found: unknown, fact: ReadOptions, path: readonly string[]): Value | undefined;
}

export function rejectStep(problem: Problem): never {
  throw new InvalidStepError([problem]);
}

function checked(value: unknown, fact: TypeDeclaration, path: readonly string[]): Value {
  const problem = valueProblem(value, fact, path);
  return problem ? rejectStep(problem) : (value as Value);
}

/** Whether a fact that is read as `count` counts the item. */
export function isCounted(item: unknown, where: ReadOptions["where"]): boolean {
  const fits = ([key, allowed]: [string, unknown]): boolean =>
    toArray(allowed).includes(own(item as JsonObject, key) ?? null);
  return !where || (isObject(item) && Object.entries(where).every(fits));
}

/** Refuses a `where` that no item could ever meet. */
export function whereProblem(where: JsonObject, read: string): Problem | undefined {
  const isCondition = "fact" in where && "operator" in where;
  const key = Object.keys(where).find((each) => toArray(where[each]).some((item) => isObject(item) || isArray(item)));
  if (read !== "count")
    return { code: "invalid_fact", path: [], atKey: true, message: '"where" goes with "read": "count".' };
  const message = '"where" takes no conditions. Give each key of an item a value or a list, as in { "force": true }.';
  return isCondition || key !== undefined ? { code: "invalid_fact", path: toArray(key ?? []), message } : undefined;
}

const TABLE = {
  value: { description: "the value itself", read: checked },
  text: {
    description: "a string, number or boolean as text, such as an id of either type",
    types: ["string", "string[]"],
    read(found, fact, path) {
      const text = (item: unknown): unknown => (typeof item === "object" ? item : `${item as string}`);
      return checked(isArray(found) ? found.map(text) : text(found), fact, path);
    },
  },
  flag: {
    description: "true or { enabled: true }",
    types: ["boolean"],
    innerPaths: () => [["enabled"]],
    read(found, fact, path) {
      if (!isObject(found)) return checked(found, fact, path);
      const enabled = own(found, "enabled") ?? undefined;
      return enabled === undefined ? undefined : checked(enabled, fact, [...path, "enabled"]);
    },
  },
  present: { description: "whether the path is set", types: ["boolean"], whenAbsent: false, read: () => true },
  count: {
    description: "the number of items in a list or object",
    types: ["number"],
    whenAbsent: 0,
    innerPaths: ({ where = {} }) => Object.keys(where).map((key) => [null, key]),
    read(found, { where }, path) {
      if (!isArray(found) && !isObject(found)) rejectStep(wrongType(path, ["array", "object"], found));
      return Object.values(found).filter((item) => isCounted(item, where)).length;
    },
  },
  host: {
    description: "the host name of a web URL, or of each URL in a list",
    types: ["string", "string[]"],
    read(found, fact, path) {
      const message = "Expected an http, https, ws or wss URL, with no credentials or backslash.";
      const host = (url: unknown): unknown =>
        typeof url === "string" ? (hostOf(url) ?? rejectStep({ code: "invalid_value", path, message })) : url;
      return checked(isArray(found) ? found.map(host) : host(found), fact, path);
    },
  },
} satisfies Record<string, ReadingDefinition>;

export type Reading = keyof typeof TABLE;

export const READINGS: Readonly<Record<Reading, ReadingDefinition>> = TABLE;
