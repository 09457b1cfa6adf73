// Changes to the text of a toggles file. All other text, comments too, stays as it is.
import countBy from "lodash/countBy";
import groupBy from "lodash/groupBy";
import isEqual from "lodash/isEqual";
import mapValues from "lodash/mapValues";
import partition from "lodash/partition";
import { Document } from "../../util/document";
import { InvalidPolicyError, SpecplanError } from "../../util/errors";
import { isArray, isObject, type JsonObject, type JsonPath } from "../../util/json";
import { didYouMean, suggest } from "../../util/suggest";
import { quote } from "../../util/text";
import { isList, SWITCHES } from "../../core/policy/toggles";
import { diagnoseToggles, partsOf } from "../../core/policy/toggles/checks";
import { itemsOf, keyOf, type Item, type Place } from "../../core/policy/toggles/items";
import { SCOPE_KEYS } from "../../core/policy/toggles/scopes";
import { addItems, putKey, removeIfEmpty, removeItems } from "../../util/jsonc-edit";

/** An undefined `value` removes the item. That of a new scoped entry may hold its toggles too. */
export interface Edit extends Item {
  /** Where a new scoped entry goes. The default is last. */
  readonly index?: number;
  /** A list or an object that it leaves empty goes too. */
  readonly isTidy?: boolean;
}

/** What became of one item. Either side is unset where the item was not there. */
export interface Change extends Place {
  readonly from?: unknown;
  readonly to?: unknown;
  /** The place that a scoped entry had, if it was removed. */
  readonly index?: number;
}

/** Adding to a list, removing, and changing a scope need no policy to be safe. */
export const isAlwaysSafe = ({ section, value }: Edit): boolean =>
  value === undefined || (section ? isList(section) : !SWITCHES.some((kind) => kind in (value as JsonObject)));

/** The place of each scoped entry, by its name. */
const placesIn = (toggles: unknown): Map<unknown, number> =>
  new Map(partsOf(toggles).flatMap(({ part, at }) => (at.length > 0 ? [[String(part.name), at[1] as number]] : [])));

function partNamed(toggles: unknown, scope: string | undefined): { part: JsonObject; at: JsonPath } | undefined {
  return partsOf(toggles).find(({ part, at }) => (at.length === 0 ? scope === undefined : part.name === scope));
}

function noSuchScope({ file, value }: Document, scope: string): SpecplanError {
  const names = [...itemsOf(value).values()].flatMap((item) => item.scope ?? []);
  const message = `${file} has no scoped entry ${quote(scope)}.${didYouMean(suggest(scope, names))}`;
  return new SpecplanError("invalid_call", message);
}

function noSuchItem({ file, value }: Document, { scope, section, name }: Place): SpecplanError {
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

function addEntries(document: Document, edits: readonly Edit[]): string {
  const { text, value: toggles } = document as { text: string; value: JsonObject };
  if (edits.length === 0) return text;
  if ("scoped" in toggles && !isArray(toggles.scoped)) throw new InvalidPolicyError(diagnoseToggles(document));
  const entries = edits.map(({ scope, value, index }) => ({ value: { name: scope, ...(value as JsonObject) }, index }));
  return addItems("scoped" in toggles ? text : putKey(text, [], "scoped", [], true), ["scoped"], entries);
}

function removeEntries(document: Document, edits: readonly Edit[]): string {
  if (edits.length === 0) return document.text;
  const places = placesIn(document.value);
  const unknown = edits.find(({ scope }) => !places.has(scope));
  if (unknown) throw noSuchScope(document, unknown.scope!);
  const gone = edits.map(({ scope }) => places.get(scope)!);
  return removeIfEmpty(removeItems(document.text, ["scoped"], gone), ["scoped"]);
}

function editScope({ text, value: toggles }: Document, { scope, value }: Edit): string {
  const [{ part, at }, settings] = [partNamed(toggles, scope)!, value as JsonObject];
  return SCOPE_KEYS.filter((key) => !isEqual(part[key], settings[key])).reduce(
    (edited, key) => (key in settings ? putKey(edited, at, key, settings[key]) : removeItems(edited, at, [key])),
    text,
  );
}

function editItem(document: Document, edit: Edit): string {
  const { scope, section, name, value } = edit as Required<Edit>;
  const { part, at } = partNamed(document.value, scope) ?? {};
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
    return edit.isTidy ? removeIfEmpty(without, path) : without;
  }
  const text = items === empty ? putKey(document.text, at, section, empty) : document.text;
  if (!isList(section)) return putKey(text, path, name, value);
  return keys.length > 0 ? text : addItems(text, path, [{ value: name }]);
}

/** It gives the same document if that has the edits already. Whole entries come first and go last, all at once. */
export function applyEdits(given: Document, edits: readonly Edit[]): Document {
  if (edits.length > 0 && !isObject(given.value)) throw new InvalidPolicyError(diagnoseToggles(given));
  const places = placesIn(given.value);
  const {
    added = [],
    others = [],
    removed = [],
  } = groupBy(edits, ({ scope, section, value }) =>
    section ? "others" : value === undefined ? "removed" : places.has(scope) ? "others" : "added",
  );
  const withText = (document: Document, text: string): Document =>
    text === document.text ? document : new Document(document.file, text);
  const edited = others.reduce(
    (document, edit) => withText(document, (edit.section ? editItem : editScope)(document, edit)),
    withText(given, addEntries(given, added)),
  );
  return withText(edited, removeEntries(edited, removed));
}

export function changesBetween(before: unknown, after: unknown): Change[] {
  const [was, is, places] = [itemsOf(before), itemsOf(after), placesIn(before)];
  return [...new Map([...was, ...is])].flatMap(([key, { scope, section, name }]) => {
    const [from, to] = [was.get(key)?.value, is.get(key)?.value];
    const index = section === undefined && to === undefined ? places.get(scope) : undefined;
    return isEqual(from, to) ? [] : { scope, section, name, from, to, index };
  });
}

/** The toggles that some changes of one entry have removed. */
function removedBy(changes: readonly Change[]): JsonObject {
  return mapValues(groupBy(changes, "section"), (each, section) =>
    isList(section) ? each.map(({ name }) => name) : Object.fromEntries(each.map(({ name, from }) => [name!, from])),
  );
}

/** The edits that take changes back, and the changes that stay, since the file has been edited there since. */
export function reversal(changes: readonly Change[], toggles: unknown): { edits: Edit[]; kept: Change[] } {
  const items = itemsOf(toggles);
  const valueAt = (place: Place): unknown => items.get(keyOf(place))?.value;
  const isEdited = (change: Change): boolean => !isEqual(valueAt(change), change.to);
  const editOf = ({ scope, section, name, from, index }: Change): Edit => ({
    scope,
    section,
    name,
    value: from,
    index,
    isTidy: true,
  });
  const entryOf = ({ scope }: Place): string => keyOf({ scope });
  const sizes = countBy(
    [...items.values()].filter(({ section }) => section),
    entryOf,
  );

  const open = changes.filter((change) => !isEqual(valueAt(change), change.from));
  const parts = Object.entries(groupBy(open, entryOf)).map(([entry, all]): ReturnType<typeof reversal> => {
    const [inside, [own]] = partition(all, "section");
    const [kept, undone] = partition(inside, isEdited);
    const isOutOfReach = own ? isEdited(own) : all[0]!.scope !== undefined && !items.has(entry);
    if (isOutOfReach) return { edits: [], kept: all };
    if (!own) return { edits: undone.map(editOf), kept };
    if (own.to === undefined)
      return { edits: [{ ...editOf(own), value: { ...(own.from as JsonObject), ...removedBy(undone) } }], kept };
    if (own.from !== undefined) return { edits: [own, ...undone].map(editOf), kept };
    // What was added to a new entry since needs its scope.
    return { edits: ((sizes[entry] ?? 0) > undone.length ? undone : [own]).map(editOf), kept };
  });
  return { edits: parts.flatMap(({ edits }) => edits), kept: parts.flatMap(({ kept }) => kept) };
}
