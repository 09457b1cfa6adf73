// Turns the arguments of a `toggle` command into edits of the toggles file.
import isError from "lodash/isError";
import kebabCase from "lodash/kebabCase";
import type { Policy } from "../../core/policy/model";
import { VALUE_PREFIX } from "../../core/policy/terms";
import { isList, SWITCHES } from "../../core/policy/toggles";
import { itemsOf, keyOf } from "../../core/policy/toggles/items";
import { hasExpired, type ToggleScope } from "../../core/policy/toggles/scopes";
import { reversal, type ToggleChange, type ToggleEdit } from "../../runtime/planner/toggle-edits";
import { lastChange, type Journal, type JournalEntry } from "../../tooling/operate/journal";
import type { JsonDocument } from "../../util/document";
import { digest } from "../../util/hash";
import { compact, type JsonObject } from "../../util/json";
import { quote } from "../../util/text";
import { usageError } from "../output";
import { scopeOf, type ScopeOptions } from "./scope-flags";

export const ITEM_ACTIONS = ["set", "unset", "deny", "undeny", "ask", "unask"];

export interface RequestedEdits {
  readonly edits: readonly ToggleEdit[];
  /** For `undo`: the journal entry to revert, and its changes that are kept because they were edited since. */
  readonly undone?: { readonly entry: JournalEntry; readonly conflicts: readonly ToggleChange[] };
}

const BOOLEAN_WORDS = new Map([
  ["true", true],
  ["on", true],
  ["false", false],
  ["off", false],
]);

/** Parses a value from the command line: as text if the policy declares it a string, and otherwise as JSON. */
function valueOf(key: string, text: string, policy: Policy | undefined): unknown {
  if (key.startsWith(VALUE_PREFIX) && policy?.facts.get(key)?.type === "string") return text;
  try {
    return BOOLEAN_WORDS.get(text) ?? JSON.parse(text);
  } catch {
    return text;
  }
}

function itemEdits(action: string, args: readonly string[], policy: Policy | undefined): ToggleEdit[] {
  if (isList(args[0]) && action.endsWith("set"))
    return itemEdits(action.replace("set", args[0]), args.slice(1), policy);
  const list = action.replace(/^un/, "");
  if (args.length === 0)
    throw usageError(
      `toggle ${action} needs ${isList(list) ? "a glob" : "a key, such as features.NAME, values.NAME or rules.NAME"}.`,
    );
  if (isList(list)) return args.map((name) => ({ section: list, name, value: action === list || undefined }));

  const pairs = action === "set" && args.length === 2 && !args[0]!.includes("=") ? [args.join("=")] : args;
  return pairs.map((pair) => {
    const [, key = pair, text] = (action === "set" && /^([^=]*)=(.*)$/s.exec(pair)) || [];
    const section = SWITCHES.find((kind) => key.startsWith(`${kind}.`));
    if (!section) throw usageError(`A key is features.NAME, values.NAME or rules.NAME, not ${quote(key)}.`);
    if (action === "set" && text === undefined) throw usageError(`Give ${quote(key)} a value: toggle set KEY VALUE.`);
    return {
      section,
      name: key.slice(section.length + 1),
      value: text === undefined ? undefined : valueOf(key, text, policy),
    };
  });
}

/**
 * The default name of a scoped entry. It does not depend on the percentage or the expiry, so repeating a command with a
 * higher `--percent` changes the same entry, and the steps that were in the rollout stay in it.
 */
function nameFor(edits: readonly ToggleEdit[], { where, by }: Partial<ToggleScope>): string {
  const [{ section, name }] = edits as [ToggleEdit];
  const words = kebabCase(isList(section) ? `${section} ${name}` : name).slice(0, 40);
  return `${words}-${digest(JSON.stringify([edits.map(keyOf).sort(), where, by]), 6)}`;
}

/** Sets a scoped entry's scope. An entry that the user named keeps the settings that no flag overrides. */
function scopeEdit(scope: string, options: ScopeOptions, { file, value }: JsonDocument, mayBeNew: boolean): ToggleEdit {
  const present = itemsOf(value).get(keyOf({ scope }))?.value as JsonObject | undefined;
  const kept = mayBeNew && options.name === undefined ? {} : present;
  const given = scopeOf(options);
  if (!present && (!mayBeNew || Object.keys(given).length === 0)) {
    const advice = mayBeNew ? " To create one, give --where, --percent or --for." : "";
    throw usageError(`${file} has no scoped entry ${quote(scope)}.${advice}`);
  }
  const settings: JsonObject = { ...kept, ...given, ...compact({ reason: present?.reason ?? options.reason }) };
  if ("percent" in settings !== "by" in settings)
    throw usageError("--percent and --by go together, as in --percent 5 --by attributes.tenant.");
  if (given.until === undefined && hasExpired(settings as unknown as ToggleScope, Date.now()))
    throw usageError(`The scoped entry ${quote(scope)} has expired. Give --for or --until, or drop it first.`);
  return { scope, value: settings };
}

/** Moves the edits into the scoped entry that the flags describe, if any. An entry left empty is removed. */
function inScope(edits: readonly ToggleEdit[], options: ScopeOptions, before: JsonDocument): ToggleEdit[] {
  const given = scopeOf(options);
  if (options.name === undefined && Object.keys(given).length === 0) return [...edits];
  const scope = options.name ?? nameFor(edits, given);
  const scoped = edits.map((edit) => ({ ...edit, scope }));
  if (edits[0]!.value !== undefined) return [scopeEdit(scope, options, before, true), ...scoped];
  const removed = new Set(scoped.map(keyOf));
  const hasOtherItems = [...itemsOf(before.value)].some(
    ([key, item]) => item.scope === scope && item.section && !removed.has(key),
  );
  return hasOtherItems ? scoped : [...scoped, { scope, value: undefined }];
}

function undo({ file, value }: JsonDocument, journal: Journal | Error | undefined): RequestedEdits {
  if (isError(journal)) throw journal;
  const entry = journal && lastChange(journal);
  if (!entry) throw usageError(`The journal of ${file} has no change to undo.`);
  const { edits, conflicts } = reversal(entry.changes, value);
  return { edits, undone: { entry, conflicts } };
}

function dropExpired({ value }: JsonDocument): ToggleEdit[] {
  return [...itemsOf(value).values()]
    .filter((item) => !item.section && hasExpired(item.value as ToggleScope, Date.now()))
    .map(({ scope }) => ({ scope, value: undefined }));
}

export function requestedEdits(
  action: string,
  args: readonly string[],
  options: ScopeOptions,
  policy: Policy | undefined,
  before: JsonDocument,
  journal: Journal | Error | undefined,
): RequestedEdits {
  if (ITEM_ACTIONS.includes(action)) return { edits: inScope(itemEdits(action, args, policy), options, before) };
  if (action === "scope") return { edits: args.map((scope) => scopeEdit(scope, options, before, false)) };
  if (action === "drop") return { edits: args.map((scope) => ({ scope, value: undefined })) };
  if (action === "undo") return undo(before, journal);
  return { edits: action === "prune" ? dropExpired(before) : [] };
}
