import pickBy from "lodash/pickBy";
import type { Diagnostic, Problem } from "../common/diagnostics";
import { Document } from "../common/document";
import { InvalidPolicyError } from "../common/errors";
import { digest } from "../common/hash";
import { deepFreeze, isArray, isObject, own, type JsonObject } from "../common/json";
import { LIMITS } from "../common/limits";
import { suggest } from "../common/suggest";
import { quote } from "../common/text";
import { validator } from "../common/validate";
import { sortedObject } from "../specs/sorted";
import { Copier } from "../step/snapshot";
import { TOGGLES_SCHEMA } from "./file-schemas";
import { REVISION_LENGTH } from "./load";
import type { Fact, Lock, Policy, Rule } from "./model";
import { patternProblem } from "./patterns";
import { plainName } from "./shadows";
import { diagnoseAll, formatProblem } from "./sources";
import { NAME_LISTS, VALUE_PREFIX, type NameList, type Value } from "./terms";
import { valueProblem } from "./values";

/** The operator's switches, applied above all layers. */
export interface Toggles {
  readonly $schema?: string;
  readonly formatVersion?: number;
  readonly description?: string;
  /** Feature flags, above the step's config. */
  readonly features?: Readonly<Record<string, boolean>>;
  /** Constants that the packs declare, such as `toolMode`. */
  readonly values?: Readonly<Record<string, Value>>;
  /** Rules to switch on or off. */
  readonly rules?: Readonly<Record<string, boolean>>;
  /** The kill switch: globs of any name that a tool goes by. */
  readonly deny?: readonly string[];
  /** Globs like those of `deny`: each call to these tools needs approval. */
  readonly ask?: readonly string[];
}

export const SWITCHES = ["features", "values", "rules"] as const;
export type Switch = (typeof SWITCHES)[number];

/** Valid toggles, frozen, with sorted keys. They have `ask` only if it has an entry, and so keep their revision without. */
export type ActiveToggles = Required<Pick<Toggles, Switch | "deny">> & Pick<Toggles, "ask">;

const validateShape = validator(TOGGLES_SCHEMA);

/** Later toggles win over earlier ones, and `deny` and `ask` add up. */
export function mergeToggles(list: readonly Toggles[]): ActiveToggles {
  const merge = <T>(key: Switch): Record<string, T> =>
    sortedObject(list.flatMap((toggles) => Object.entries(toggles[key] ?? {}))) as Record<string, T>;
  const addUp = (key: NameList): string[] => [...new Set(list.flatMap((toggles) => toggles[key] ?? []))];
  const ask = addUp("ask");
  return deepFreeze({
    features: merge<boolean>("features"),
    values: merge<Value>("values"),
    rules: merge<boolean>("rules"),
    deny: addUp("deny"),
    ...(ask.length > 0 && { ask }),
  });
}

export const NO_TOGGLES = mergeToggles([]);

export function togglesRevision(toggles: ActiveToggles): string {
  return digest(
    JSON.stringify({ ...toggles, deny: toggles.deny.toSorted(), ask: toggles.ask?.toSorted() }),
    REVISION_LENGTH,
  );
}

export function isSwitchedOn(rule: Rule, toggles: ActiveToggles): boolean {
  return own(toggles.rules, rule.name) ?? rule.enabled;
}

export function switchNames(policy: Policy, kind: Switch): string[] {
  if (kind === "rules") return [...policy.rules.keys()];
  const facts = [...policy.facts.values()];
  if (kind === "features") return facts.flatMap((fact) => fact.feature ?? []);
  return facts.filter((fact) => fact.origin === "value").map((fact) => fact.name.slice(VALUE_PREFIX.length));
}

function lockOn(policy: Policy, kind: Switch, name: string): Lock | undefined {
  if (kind === "rules") return policy.locks.find((lock) => lock.rules.has(name));
  return policy.locks.find((lock) =>
    [...lock.facts].some((fact) => (kind === "features" ? fact.feature === name : fact.name === VALUE_PREFIX + name)),
  );
}

/** The names that toggles may set. */
export function openSwitches(policy: Policy, kind: Switch): string[] {
  const isFixed = (name: string): boolean => kind === "rules" && policy.rules.get(name)!.fixed;
  return switchNames(policy, kind).filter((name) => !isFixed(name) && !lockOn(policy, kind, name));
}

function switchProblem(policy: Policy, kind: Switch, name: string, value: unknown): Problem | undefined {
  const path = [kind, name];
  const known = switchNames(policy, kind);
  if (!known.includes(name)) {
    const code = kind === "rules" ? "unknown_rule" : kind === "values" ? "unknown_value" : "unknown_fact";
    return {
      code,
      path,
      atKey: true,
      message: `Unknown ${kind.slice(0, -1)} ${quote(name)}.`,
      suggestion: suggest(name, known),
    };
  }
  if (kind === "rules" && policy.rules.get(name)!.fixed)
    return { code: "locked", path, atKey: true, message: `Toggles cannot switch ${quote(name)}.` };
  const lock = lockOn(policy, kind, name);
  if (lock)
    return {
      code: "locked",
      path,
      atKey: true,
      message: `Toggles cannot reach the locked rule ${quote(lock.rule.name)} or what it reads.`,
    };
  if (kind !== "values") return undefined;
  const fact = policy.facts.get(VALUE_PREFIX + name)!;
  return valueProblem(value, fact, path) ?? (policy.patterns.has(fact) ? patternProblem(value, path) : undefined);
}

/** @param policy Without one, only the shape is checked. */
export function togglesProblems(value: unknown, policy?: Policy): Problem[] {
  const newer = formatProblem(value);
  if (newer) return [newer];
  const entries = (kind: Switch): [string, unknown][] =>
    Object.entries(isObject(value) && isObject(value[kind]) ? value[kind] : {});
  const stale = policy
    ? SWITCHES.flatMap((kind) => entries(kind).flatMap(([name, item]) => switchProblem(policy, kind, name, item) ?? []))
    : [];
  return [...validateShape(value), ...stale];
}

export function diagnoseToggles(document: Document, policy?: Policy): Diagnostic[] {
  return diagnoseAll(document, togglesProblems(document.value, policy));
}

/**
 * Checks and copies toggles that came from code.
 *
 * @param name What a diagnostic calls them.
 * @throws InvalidPolicyError
 */
export function acceptToggles(given: unknown, policy: Policy, name: string): Toggles {
  const value = new Copier(name, LIMITS.policyFileBytes).copy(given);
  if (togglesProblems(value, policy).length === 0) return value as Toggles;
  throw new InvalidPolicyError(diagnoseToggles(new Document(name, JSON.stringify(value ?? null, null, 2)), policy));
}

/** Leaves out the entries that this policy would refuse, such as a rule that has since been renamed or locked. */
export function withoutStale(toggles: Toggles, policy: Policy): Toggles {
  const fresh = (kind: Switch): JsonObject =>
    pickBy(toggles[kind], (value, name) => !switchProblem(policy, kind, name, value));
  return { ...toggles, features: fresh("features"), values: fresh("values"), rules: fresh("rules") } as Toggles;
}

/** The usable `deny` and `ask` entries of toggles that are otherwise invalid. */
export function salvageLists(value: unknown): Record<NameList, string[]> {
  const usable = (key: NameList): string[] =>
    (isObject(value) && isArray(value[key]) && !formatProblem(value) ? value[key] : []).filter(
      (entry): entry is string => togglesProblems({ [key]: [entry] }).length === 0,
    );
  return { deny: usable("deny"), ask: usable("ask") };
}

/** Which list of the toggles the fact holds, if any. */
export function listIn({ origin, name }: Fact): NameList | undefined {
  return origin === "core" ? NAME_LISTS.find((key) => plainName(name) === `toggles.${key}`) : undefined;
}

/** What the toggles make of the fact, if they set it. */
export function toggledValue(fact: Fact, toggles: ActiveToggles): Value | undefined {
  if (fact.feature !== undefined) return own(toggles.features, fact.feature);
  if (fact.origin === "value") return own(toggles.values, fact.name.slice(VALUE_PREFIX.length));
  const list = listIn(fact);
  return list && toggles[list];
}
