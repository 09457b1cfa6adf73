import isEqual from "lodash/isEqual";
import mapValues from "lodash/mapValues";
import pickBy from "lodash/pickBy";
import { overlay, toArray, type JsonObject } from "../../common/json";
import { VALUES_ROOT } from "../../policy/facts";
import type { Fact, Policy } from "../../policy/model";
import { Level, type Value } from "../../policy/terms";
import { EMPTY } from "../../policy/values";
import { instanceOf } from "../candidates";

const MOST_ITEMS = 4;

/** Whether a step can be written to give the fact a chosen value. */
export function isWritable({ origin, level, from }: Fact): boolean {
  return origin === "step" && level <= Level.server && from![0]![0] !== VALUES_ROOT;
}

function written(fact: Fact, value: Value, policy: Policy): unknown {
  if (fact.read === "count") {
    const item = pickBy(
      mapValues(fact.where, (allowed) => toArray(allowed)[0]),
      (allowed) => allowed !== null,
    );
    const ids = Array.from(
      { length: Math.max(0, Math.min(Math.ceil(value as number), MOST_ITEMS)) },
      (_, index) => `example${index + 1}`,
    );
    return fact.from![0]![0] === "config"
      ? Object.fromEntries(ids.map((id) => [id, item]))
      : ids.map((id) => ({ id, ...item }));
  }
  if (fact.matches) return value ? (fact.matches.default as string[] | undefined)?.map(instanceOf)[0] : undefined;
  if (fact.read === "flag") return { enabled: value };
  if (fact.read !== "present") return value;
  const twin = [...policy.facts.values()].find(
    (other) => other.read === "value" && isEqual(other.from?.[0], fact.from![0]),
  );
  return value ? EMPTY[twin?.type ?? "object"] : undefined;
}

/** The part of a step that gives the fact this value, on each of these servers if it is a server's fact. */
export function stepWith(fact: Fact, value: Value, policy: Policy, servers: readonly string[]): JsonObject {
  const leaf = written(fact, value, policy);
  if (leaf === undefined || (fact.enum && value === "")) return {};
  const parts = (fact.level === Level.server ? servers : [""]).map((server) => {
    const keys = fact.from![0]!.map((key) =>
      typeof key === "string"
        ? key
        : key.level === Level.server
          ? server
          : ((key.default as string | undefined) ?? "example"),
    );
    return keys.reduceRight<unknown>((inner, key) => ({ [key]: inner }), leaf);
  });
  return parts.reduce(overlay, {}) as JsonObject;
}
