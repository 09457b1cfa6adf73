import type { Problem } from "../common/diagnostics";
import { InvalidStepError } from "../common/errors";
import { isArray, isObject, own, type JsonObject } from "../common/json";
import { hostOf } from "../common/places";
import { quote } from "../common/text";
import { wrongType } from "../common/validate";
import { isCounted } from "../policy/facts";
import type { Fact } from "../policy/model";
import type { Value } from "../policy/terms";
import { valueProblem } from "../policy/values";

function refuse(problem: Problem): never {
  throw new InvalidStepError([problem]);
}

/** In a config, a feature or a tool may be a bare flag where its options would stand. */
function mayBeFlag(keys: readonly string[], depth: number): boolean {
  return depth === 3 && keys[0] === "config" && (keys[1] === "features" || keys[1] === "tools");
}

/** What stands at a path. Null counts as not set. */
export function walk(root: unknown, keys: readonly string[]): unknown {
  let value = root;
  for (let depth = 0; depth < keys.length && value !== undefined; depth++) {
    const key = keys[depth]!;
    if (isObject(value) || (isArray(value) && /^\d+$/.test(key))) value = own(value as JsonObject, key) ?? undefined;
    else if (typeof value === "boolean" && mayBeFlag(keys, depth)) return undefined;
    else refuse(wrongType(keys.slice(0, depth), ["object"], value));
  }
  return value;
}

function count(items: unknown, { where }: Fact, keys: readonly string[]): number {
  if (!isArray(items) && !isObject(items)) refuse(wrongType(keys, ["array", "object"], items));
  return Object.values(items).filter((item) => isCounted(item, where)).length;
}

function hostsOf(found: unknown, path: readonly string[]): unknown {
  const message = "Expected a URL with a host, and with no credentials or backslash.";
  const read = (url: unknown): unknown =>
    typeof url === "string" ? (hostOf(url) ?? refuse({ code: "invalid_value", path, message })) : url;
  return isArray(found) ? found.map(read) : read(found);
}

/**
 * A fact's value, from what stands at one of its paths.
 *
 * @throws InvalidStepError if that has the wrong type.
 */
export function valueFrom(found: unknown, keys: readonly string[], fact: Fact): Value | undefined {
  if (found === undefined) return undefined;
  if (fact.read === "present") return true;
  if (fact.read === "count") return count(found, fact, keys);
  if (fact.read === "flag" && isObject(found))
    return valueFrom(own(found, "enabled") ?? undefined, [...keys, "enabled"], { ...fact, read: "value" });
  const value = fact.read === "host" ? hostsOf(found, keys) : found;
  const problem = valueProblem(value, fact, keys);
  return problem ? refuse(problem) : (value as Value);
}

/** Reads from what a server sent, where an odd value must not fail the step. `keys[0]` is the definition itself. */
export function readDefinition(definition: JsonObject, keys: readonly string[], fact: Fact): Value | undefined {
  let value: unknown = definition;
  for (let depth = 1; depth < keys.length && value !== undefined; depth++)
    value = isObject(value) ? own(value, keys[depth]!) : undefined;
  if (value === undefined) return undefined;
  if (fact.type === "string[]" && isArray(value)) value = value.filter((item) => typeof item === "string");
  try {
    return valueFrom(value, [], fact);
  } catch (error) {
    if (error instanceof InvalidStepError) return undefined;
    throw error;
  }
}

export function missingFact(fact: Fact, keys: readonly string[]): never {
  return refuse({
    code: "missing_key",
    path: keys,
    message: `It is missing. The policy requires the fact ${quote(fact.name)} (${fact.type}), which has no default.`,
  });
}
