// Edits the text of a toggles file, and computes how to undo edits. The rest of the text, including comments, is
// preserved.
import countBy from "lodash/countBy";
import groupBy from "lodash/groupBy";
import isEqual from "lodash/isEqual";
import mapValues from "lodash/mapValues";
import partition from "lodash/partition";
import { isList, SWITCHES } from "../../core/policy/toggles";
import { diagnoseToggles, partsOf } from "../../core/policy/toggles/checks";
import { itemsOf, keyOf, type ToggleItem, type ToggleAddress } from "../../core/policy/toggles/items";
import { SCOPE_KEYS } from "../../core/policy/toggles/scopes";
import { JsonDocument } from "../../util/document";
import { InvalidPolicyError, SpecplanError } from "../../util/errors";
import { isArray, isObject, type JsonObject, type JsonPath } from "../../util/json";
import { addItems, putKey, removeIfEmpty, removeItems } from "../../util/jsonc-edit";
import { didYouMean, suggest } from "../../util/suggest";
import { quote } from "../../util/text";

/**
 * Sets one item of a toggles file, or removes it if `value` is undefined. The `value` of a new scoped entry may include
 * the entry's toggles.
 */
export interface ToggleEdit extends ToggleItem {
  /** The position of a new scoped entry. The default is last. */
  readonly index?: number;
  /** If true, a list or object that this edit leaves empty is removed too. */
  readonly removesEmptyParent?: boolean;
}

/** How one item changed. `from` is unset if the item was added, and `to` is unset if it was removed. */
export interface ToggleChange extends ToggleAddress {
  readonly from?: unknown;
  readonly to?: unknown;
  /** The position that a scoped entry had, if it was removed. */
  readonly index?: number;
}

/** True for an edit that need not be checked against the policy: adding to a list, removing, or changing a scope. */
export const isAlwaysSafe = ({ section, value }: ToggleEdit): boolean =>
  value === undefined || (section ? isList(section) : !SWITCHES.some((kind) => kind in (value as JsonObject)));

/** The position of each scoped entry, by its name. */
const entryIndexes = (toggles: unknown): Map<unknown, number> =>
  new Map(partsOf(toggles).flatMap(({ part, at }) => (at.length > 0 ? [[String(part.name), at[1] as number]] : [])));

/** The scoped entry with this name and its JSON path, or the top level of the file if `scope` is undefined. */
function findScope(toggles: unknown, scope: string | undefined): { part: JsonObject; at: JsonPath } | undefined {
  return partsOf(toggles).find(({ part, at }) => (at.length === 0 ? scope === undefined : part.name === scope));
}

function noSuchScope({ file, value }: JsonDocument, scope: string): SpecplanError {
  const names = [...itemsOf(value).values()].flatMap((item) => item.scope ?? []);
  const message = `${file} has no scoped entry ${quote(scope)}.${didYouMean(suggest(scope, names))}`;
  return new SpecplanError("invalid_call", message);
}

function noSuchItem({ file, value }: JsonDocument, { scope, section, name }: ToggleAddress): SpecplanError {
  const items = [...itemsOf(value).values()].filter((item) => item.section === section);
  const elsewhere = items.find((item) => item.name === name);
  const names = items.flatMap((item) => (item.scope === scope ? item.name! : []));
  const advice = !elsewhere
    ? didYouMean(suggest(name!, names))
    : elsewhere.scope === undefined
      ? " It is set for every step: give no scope."
      : ` A scoped entry has it: add --name ${quote(elsewhere.scope)}.`;
  const within = scope === undefined ? "" : ` of ${quote(scope)}`;
  return new SpecplanError("invalid_call", `${file} has no ${quote(name)} under ${quote(section)}${within}.${advice}`);
}

function addEntries(document: JsonDocument, edits: readonly ToggleEdit[]): string {
  const { text, value: toggles } = document as { text: string; value: JsonObject };
  if (edits.length === 0) return text;
  if ("scoped" in toggles && !isArray(toggles.scoped)) throw new InvalidPolicyError(diagnoseToggles(document));
  const entries = edits.map(({ scope, value, index }) => ({ value: { name: scope, ...(value as JsonObject) }, index }));
  return addItems("scoped" in toggles ? text : putKey(text, [], "scoped", [], true), ["scoped"], entries);
}

function removeEntries(document: JsonDocument, edits: readonly ToggleEdit[]): string {
  if (edits.length === 0) return document.text;
  const indexes = entryIndexes(document.value);
  const unknown = edits.find(({ scope }) => !indexes.has(scope));
  if (unknown) throw noSuchScope(document, unknown.scope!);
  const removedIndexes = edits.map(({ scope }) => indexes.get(scope)!);
  return removeIfEmpty(removeItems(document.text, ["scoped"], removedIndexes), ["scoped"]);
}

function editScope({ text, value: toggles }: JsonDocument, { scope, value }: ToggleEdit): string {
  const [{ part, at }, settings] = [findScope(toggles, scope)!, value as JsonObject];
  return SCOPE_KEYS.filter((key) => !isEqual(part[key], settings[key])).reduce(
    (edited, key) => (key in settings ? putKey(edited, at, key, settings[key]) : removeItems(edited, at, [key])),
    text,
  );
}

function editItem(document: JsonDocument, edit: ToggleEdit): string {
  const { scope, section, name, value } = edit as Required<ToggleEdit>;
  const { part, at } = findScope(document.value, scope) ?? {};
  if (!part || !at) throw noSuchScope(document, scope);
  const empty = isList(section) ? [] : {};
  const items = part[section] ?? empty;
  if (!(isList(section) ? isArray(items) : isObject(items))) throw new InvalidPolicyError(diagnoseToggles(document));
  const path = [...at, section];
  const keys = Object.entries(items).flatMap(([key, item]): (string | number)[] =>
    isArray(items) ? (item === name ? [Number(key)] : []) : key === name ? [key] : [],
  );

  if (value === undefined) {
    if (keys.length === 0) throw noSuchItem(document, edit);
    const without = removeItems(document.text, path, keys);
    return edit.removesEmptyParent ? removeIfEmpty(without, path) : without;
  }
  const text = items === empty ? putKey(document.text, at, section, empty) : document.text;
  if (!isList(section)) return putKey(text, path, name, value);
  return keys.length > 0 ? text : addItems(text, path, [{ value: name }]);
}

/**
 * Applies edits, and returns the same document if they change nothing. Scoped entries are added before all other edits
 * and removed after them, each in one batch.
 */
export function applyEdits(given: JsonDocument, edits: readonly ToggleEdit[]): JsonDocument {
  if (edits.length > 0 && !isObject(given.value)) throw new InvalidPolicyError(diagnoseToggles(given));
  const indexes = entryIndexes(given.value);
  const {
    added = [],
    others = [],
    removed = [],
  } = groupBy(edits, ({ scope, section, value }) =>
    section ? "others" : value === undefined ? "removed" : indexes.has(scope) ? "others" : "added",
  );
  const withText = (document: JsonDocument, text: string): JsonDocument =>
    text === document.text ? document : new JsonDocument(document.file, text);
  const edited = others.reduce(
    (document, edit) => withText(document, (edit.section ? editItem : editScope)(document, edit)),
    withText(given, addEntries(given, added)),
  );
  return withText(edited, removeEntries(edited, removed));
}

/** The items that differ between two versions of a toggles file. */
export function changesBetween(before: unknown, after: unknown): ToggleChange[] {
  const [oldItems, newItems, indexes] = [itemsOf(before), itemsOf(after), entryIndexes(before)];
  return [...new Map([...oldItems, ...newItems])].flatMap(([key, { scope, section, name }]) => {
    const [from, to] = [oldItems.get(key)?.value, newItems.get(key)?.value];
    const index = section === undefined && to === undefined ? indexes.get(scope) : undefined;
    return isEqual(from, to) ? [] : { scope, section, name, from, to, index };
  });
}

/** Rebuilds the toggles that these changes removed from one scoped entry. */
function removedBy(changes: readonly ToggleChange[]): JsonObject {
  return mapValues(groupBy(changes, "section"), (each, section) =>
    isList(section) ? each.map(({ name }) => name) : Object.fromEntries(each.map(({ name, from }) => [name!, from])),
  );
}

/**
 * Returns the edits that undo these changes, and the conflicts: changes that cannot be undone, because their items have
 * been edited again since.
 */
export function reversal(
  changes: readonly ToggleChange[],
  toggles: unknown,
): { edits: ToggleEdit[]; conflicts: ToggleChange[] } {
  const items = itemsOf(toggles);
  const valueAt = (place: ToggleAddress): unknown => items.get(keyOf(place))?.value;
  const isEdited = (change: ToggleChange): boolean => !isEqual(valueAt(change), change.to);
  const editOf = ({ scope, section, name, from, index }: ToggleChange): ToggleEdit => ({
    scope,
    section,
    name,
    value: from,
    index,
    removesEmptyParent: true,
  });
  const entryOf = ({ scope }: ToggleAddress): string => keyOf({ scope });
  const sizes = countBy(
    [...items.values()].filter(({ section }) => section),
    entryOf,
  );

  const outstanding = changes.filter((change) => !isEqual(valueAt(change), change.from));
  const parts = Object.entries(groupBy(outstanding, entryOf)).map(([entry, all]): ReturnType<typeof reversal> => {
    const [itemChanges, [entryChange]] = partition(all, "section");
    const [conflicts, undone] = partition(itemChanges, isEdited);
    const isEntryEdited = entryChange ? isEdited(entryChange) : all[0]!.scope !== undefined && !items.has(entry);
    if (isEntryEdited) return { edits: [], conflicts: all };
    if (!entryChange) return { edits: undone.map(editOf), conflicts };
    if (entryChange.to === undefined)
      return {
        edits: [{ ...editOf(entryChange), value: { ...(entryChange.from as JsonObject), ...removedBy(undone) } }],
        conflicts,
      };
    if (entryChange.from !== undefined) return { edits: [entryChange, ...undone].map(editOf), conflicts };
    // The change created this entry. If items were added to it later, they need its scope, so the entry stays.
    return { edits: ((sizes[entry] ?? 0) > undone.length ? undone : [entryChange]).map(editOf), conflicts };
  });
  return { edits: parts.flatMap(({ edits }) => edits), conflicts: parts.flatMap(({ conflicts }) => conflicts) };
}
