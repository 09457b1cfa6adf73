// Toggles as a flat list, so that two versions can be compared item by item.
import pick from "lodash/pick";
import { isArray, isObject, type JsonObject } from "../../../util/json";
import { quote } from "../../../util/text";
import { isList, scopeNote, SECTIONS, type ActiveToggles, type ToggleSection, type Toggles } from ".";
import { partsOf } from "./checks";
import { describeScope, hasExpired, SCOPE_KEYS, type ToggleScope } from "./scopes";

/** Identifies one switch or glob. With no section, it identifies a scoped entry's scope: `where`, `until` and so on. */
export interface ToggleAddress {
  /** The name of the scoped entry, if the switch or glob is in one. */
  readonly scope?: string;
  readonly section?: ToggleSection;
  /** A feature, value or rule; or a glob. */
  readonly name?: string;
}

export interface ToggleItem extends ToggleAddress {
  /** True for a glob. */
  readonly value: unknown;
}

export const keyOf = ({ scope, section, name }: ToggleAddress): string => JSON.stringify([scope, section, name]);

function switchesIn(part: JsonObject, scope: string | undefined): ToggleItem[] {
  return SECTIONS.flatMap((section) => {
    const given = part[section];
    const pairs = isList(section)
      ? (isArray(given) ? given : []).map((glob) => [String(glob), true] as const)
      : Object.entries(isObject(given) ? given : {});
    return pairs.map(([name, value]) => ({ scope, section, name, value }));
  });
}

/** The items by `keyOf`. A scoped entry comes before its switches and globs. The toggles may be invalid. */
export function itemsOf(toggles: unknown): Map<string, ToggleItem> {
  const items = partsOf(toggles).flatMap(({ part, at }) => {
    if (at.length === 0) return switchesIn(part, undefined);
    const scope = String(part.name);
    return [{ scope, value: pick(part, SCOPE_KEYS) }, ...switchesIn(part, scope)];
  });
  return new Map(items.map((item) => [keyOf(item), item]));
}

/** Like `itemsOf`, but without the scoped entries that have expired. */
export function liveItemsOf(toggles: Toggles, now: number): Map<string, ToggleItem> {
  return itemsOf({ ...toggles, scoped: toggles.scoped?.filter((entry) => !hasExpired(entry, now)) });
}

export function addressText({ scope, section, name }: ToggleAddress): string {
  const within = scope === undefined ? [] : [`scoped ${quote(scope)}`];
  const own = section === undefined ? [] : [isList(section) ? `${section} ${quote(name)}` : `${section}.${name}`];
  return [...within, ...own].join(": ");
}

export function itemText(item: ToggleItem): string {
  if (item.section === undefined) return `${addressText(item)} ${describeScope(item.value as ToggleScope)}`;
  return isList(item.section) ? addressText(item) : `${addressText(item)} = ${quote(item.value)}`;
}

/** One of a step's toggles, with the scoped entry that it comes from. */
export function toggleText(toggles: ActiveToggles, section: ToggleSection, name: string, value?: unknown): string {
  return itemText({ section, name, value }) + scopeNote(toggles, section, name);
}
