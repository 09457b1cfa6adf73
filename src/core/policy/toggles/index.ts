// What toggles are, how they add up, and which of them apply to a step.
import isEmpty from "lodash/isEmpty";
import mapValues from "lodash/mapValues";
import omitBy from "lodash/omitBy";
import pick from "lodash/pick";
import uniqBy from "lodash/uniqBy";
import { digest } from "../../../util/hash";
import { compact, deepFreeze, isObject, own, type JsonObject } from "../../../util/json";
import { sortedObject } from "../../../util/sorted-keys";
import { quote } from "../../../util/text";
import { REVISION_LENGTH } from "../compile";
import type { Fact, Policy, Rule } from "../model";
import { NAME_LISTS, VALUE_PREFIX, type NameList, type Value } from "../terms";
import { applies, SCOPE_KEYS, type ToggleScope } from "./scopes";

/** What toggles set, for every step or in a scope. */
export interface Switches {
  /** Feature flags, above the step's config. */
  readonly features?: Readonly<Record<string, boolean>>;
  /** Constants that the packs declare, such as `toolMode`. */
  readonly values?: Readonly<Record<string, Value>>;
  /** Rules to switch on or off. */
  readonly rules?: Readonly<Record<string, boolean>>;
  /** The kill switch: globs of any of a tool's names. */
  readonly deny?: readonly string[];
  /** Globs like those of `deny`: each call to these tools needs approval. */
  readonly ask?: readonly string[];
}

/** Toggles that apply to some steps, or for some time. */
export interface ScopedToggles extends ToggleScope, Switches {}

/** The operator's switches, applied above all layers. */
export interface Toggles extends Switches {
  readonly $schema?: string;
  readonly formatVersion?: number;
  readonly description?: string;
  /** An entry that applies overrides the unscoped toggles, and a later entry overrides an earlier one. */
  readonly scoped?: readonly ScopedToggles[];
}

export const SWITCHES = ["features", "values", "rules"] as const;
export type SwitchKind = (typeof SWITCHES)[number];
export const SECTIONS = [...SWITCHES, ...NAME_LISTS] as const;
export type ToggleSection = SwitchKind | NameList;

export const isList = (section: unknown): section is NameList => NAME_LISTS.includes(section as NameList);

/**
 * Valid toggles, frozen, with sorted keys. `ask` and `scoped` are absent when empty, because the revision is a hash of
 * this object, and journals store revisions.
 */
export type ActiveToggles = Required<Pick<Toggles, SwitchKind | "deny">> & Pick<Toggles, "ask" | "scoped">;

/** The entry with sorted keys, without empty parts and without the switches that later toggles set for every step. */
function normalizedEntry(entry: ScopedToggles, later: readonly Toggles[]): ScopedToggles {
  const parts = compact(pick(entry, "name", ...SCOPE_KEYS, ...SECTIONS));
  const isKept = (key: string, name: string): boolean =>
    key === "where" || !later.some((toggles) => sets(toggles, key as SwitchKind, name));
  const sorted = mapValues(parts, (part: unknown, key) =>
    isObject(part) ? sortedObject(Object.entries(part).filter(([name]) => isKept(key, name))) : part,
  );
  return omitBy(sorted, (part) => typeof part === "object" && isEmpty(part)) as unknown as ScopedToggles;
}

/** Later toggles win over earlier ones, scoped or not, and `deny` and `ask` add up. */
export function mergeToggles(list: readonly Toggles[]): ActiveToggles {
  const merge = <T>(key: SwitchKind): Record<string, T> =>
    sortedObject(list.flatMap((toggles) => Object.entries(toggles[key] ?? {}))) as Record<string, T>;
  const addUp = (key: NameList): string[] => [...new Set(list.flatMap((toggles) => toggles[key] ?? []))];
  const ask = addUp("ask");
  const entries = list.flatMap(({ scoped = [] }, at) =>
    scoped.map((entry) => normalizedEntry(entry, list.slice(at + 1))),
  );
  const scoped = uniqBy(entries.reverse(), JSON.stringify).reverse();
  return deepFreeze({
    features: merge<boolean>("features"),
    values: merge<Value>("values"),
    rules: merge<boolean>("rules"),
    deny: addUp("deny"),
    ...(ask.length > 0 && { ask }),
    ...(scoped.length > 0 && { scoped }),
  });
}

export const NO_TOGGLES = mergeToggles([]);

export function togglesRevision(toggles: ActiveToggles): string {
  const sorted = (part: Switches): object => ({ ...part, deny: part.deny?.toSorted(), ask: part.ask?.toSorted() });
  return digest(JSON.stringify({ ...sorted(toggles), scoped: toggles.scoped?.map(sorted) }), REVISION_LENGTH);
}

/**
 * The toggles of one step: each scoped entry that applies is merged in. `scoped` then has only those entries, with their names
 * and what they add.
 *
 * @param now In milliseconds since 1970.
 */
export function togglesFor(toggles: ActiveToggles, step: JsonObject, now: number): ActiveToggles {
  if (!toggles.scoped) return toggles;
  const { scoped, ...common } = toggles;
  const added = (entry: Switches, list: NameList): string[] | undefined =>
    entry[list]?.filter((glob) => !common[list]?.includes(glob));
  const applied = scoped
    .filter((entry) => applies(entry, step, now))
    .map((entry) => ({ ...pick(entry, "name", ...SWITCHES), deny: added(entry, "deny"), ask: added(entry, "ask") }));
  return applied.length === 0 ? common : { ...mergeToggles([common, ...applied]), scoped: applied };
}

function sets(toggles: Switches, section: ToggleSection, name: string): boolean {
  return isList(section) ? (toggles[section]?.includes(name) ?? false) : Object.hasOwn(toggles[section] ?? {}, name);
}

/** ` (scoped "NAME")` if a scoped entry gave a step's toggles this switch or glob, and otherwise an empty string. */
export function scopeNote({ scoped }: ActiveToggles, section: ToggleSection, name: string): string {
  const entry = scoped?.findLast((each) => sets(each, section, name));
  return entry ? ` (scoped ${quote(entry.name)})` : "";
}

export function isSwitchedOn(rule: Rule, toggles: ActiveToggles): boolean {
  return own(toggles.rules, rule.name) ?? rule.enabled;
}

export function switchNames(policy: Policy, kind: SwitchKind): string[] {
  if (kind === "rules") return [...policy.rules.keys()];
  const facts = [...policy.facts.values()];
  if (kind === "features") return facts.flatMap((fact) => fact.feature ?? []);
  return facts.filter((fact) => fact.origin === "value").map((fact) => fact.name.slice(VALUE_PREFIX.length));
}

/** Which list of the toggles the fact holds, if any. */
export function listIn({ origin, name }: Fact): NameList | undefined {
  return origin === "core" ? NAME_LISTS.find((key) => name === `toggles.${key}`) : undefined;
}

/** The toggle that sets a fact, which must be a feature or a value. */
export function switchOf({ feature, name }: Fact): [kind: SwitchKind, name: string] {
  return feature === undefined ? ["values", name.slice(VALUE_PREFIX.length)] : ["features", feature];
}

/** The value that the toggles give the fact, if they set it. */
export function toggledValue(fact: Fact, toggles: Switches): Value | undefined {
  if (fact.feature !== undefined) return own(toggles.features ?? {}, fact.feature);
  if (fact.origin === "value") return own(toggles.values ?? {}, fact.name.slice(VALUE_PREFIX.length));
  const list = listIn(fact);
  return list && toggles[list];
}
