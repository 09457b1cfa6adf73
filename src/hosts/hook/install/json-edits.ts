// Adds the hook to a JSON settings file, or removes it. All other text stays as it is.
import get from "lodash/get";
import isEqual from "lodash/isEqual";
import { unreadable } from "../../../util/io/files";
import { formatPath, isArray, isObject, type JsonObject, type JsonPath } from "../../../util/json";
import { appendBlock, putKey, removeItems, sourceAt } from "../../../util/jsonc-edit";
import { HOOK_EVENTS, type ClientName } from "../reply";
import { handlerFor, type HookCommand } from "./command";
import { findEntries, hasNoMatcher, type HookEntry } from "./entries";
import { parseJsonSettings, type Settings } from "./settings";

/** The text that a new file starts from. If only this text is left after an uninstall, install made the file. */
const NEW_FILE = "{\n}\n";

/** Gemini's managed file must pin this setting. A description on the hook records its old value, for uninstall. */
const PIN = ["hooksConfig", "enabled"];
const PIN_NOTES = {
  unset: "specplan hook install also added hooksConfig.enabled.",
  false: "specplan hook install also changed hooksConfig.enabled from false.",
};

const handlerPath = ({ event, groupIndex, index }: HookEntry): JsonPath => ["hooks", event, groupIndex, "hooks", index];

class JsonSettings {
  constructor(
    private readonly client: ClientName,
    private readonly file: string,
    public text: string,
  ) {}

  entries(): HookEntry[] {
    return findEntries(this.client, parseJsonSettings(this.file, this.text));
  }

  at(path: JsonPath): unknown {
    const value = parseJsonSettings(this.file, this.text);
    return path.length === 0 ? value : get(value, path);
  }

  /** Adds a key, or a last item if the path ends in a number. Missing objects and lists on the path are made. */
  add(path: JsonPath, value: unknown): void {
    const [parentPath, key] = [path.slice(0, -1), path.at(-1)!];
    const parent = this.at(parentPath);
    const isItem = typeof key === "number";
    if (parent === undefined) return this.add(parentPath, isItem ? [value] : { [key]: value });
    if (!(isItem ? isArray : isObject)(parent))
      throw unreadable(this.file, `${formatPath(parentPath)} must be ${isItem ? "a list" : "an object"}.`);
    this.text = appendBlock(this.text, parentPath, value, isItem ? undefined : key);
  }

  set(path: JsonPath, value: unknown): void {
    const present = this.at(path);
    if (present === undefined) this.add(path, value);
    else if (!isEqual(present, value)) this.text = putKey(this.text, path.slice(0, -1), String(path.at(-1)), value);
  }

  /**
   * Also removes the objects and lists that `add` made for the value. Those span several lines, whereas a `{}` or `[]`
   * that was there before gets its old form back, and stays.
   */
  remove(path: JsonPath): void {
    const parent = path.slice(0, -1);
    this.text = removeItems(this.text, parent, path.slice(-1));
    if (parent.length > 0 && /^.[ \t\r]*\n\s*.$/.test(sourceAt(this.text, parent))) this.remove(parent);
  }

  /** Removes the last entry first, so that the positions of the others stay valid. */
  removeEntries(entries: readonly HookEntry[]): void {
    for (const entry of entries.toReversed()) {
      const path = handlerPath(entry);
      const isAlone = (this.at(path.slice(0, -1)) as unknown[]).length === 1;
      this.remove(isAlone ? path.slice(0, -2) : path);
    }
  }

  /** An entry is changed where it stands, because Codex records its trust in each hook by position. */
  putHandler(event: string, handler: JsonObject): void {
    const present = this.entries().find((entry) => entry.event === event);
    if (!present) return this.add(["hooks", event, Infinity], { hooks: [handler] });
    const path = handlerPath(present);
    for (const [key, value] of Object.entries(handler)) this.set([...path, key], value);
    for (const key of Object.keys(present.handler)) if (!(key in handler)) this.remove([...path, key]);
  }

  pinNote(): string | undefined {
    const descriptions = this.entries().map(({ handler }) => handler.description);
    return Object.values(PIN_NOTES).find((note) => descriptions.includes(note));
  }
}

export function jsonWithHook(client: ClientName, { path, scope, text }: Settings, command: HookCommand): string {
  const settings = new JsonSettings(client, path, text === undefined ? NEW_FILE : text.trim() === "" ? "{}\n" : text);
  let description: string | undefined;
  if (client === "gemini" && scope === "managed") {
    const pinned = settings.at(PIN);
    description = pinned === true ? settings.pinNote() : pinned === undefined ? PIN_NOTES.unset : PIN_NOTES.false;
    settings.set(PIN, true);
  }
  const entries = settings.entries();
  const kept = HOOK_EVENTS[client].map((event) =>
    entries.find((entry) => entry.event === event && hasNoMatcher(entry)),
  );
  settings.removeEntries(entries.filter((entry) => !kept.includes(entry)));
  for (const event of HOOK_EVENTS[client])
    settings.putHandler(event, { ...handlerFor(client, event, command), ...(description && { description }) });
  return settings.text;
}

/** Undefined if nothing is left of a file that install made. */
export function jsonWithoutHook(client: ClientName, { path, text }: Settings): string | undefined {
  const settings = new JsonSettings(client, path, text!);
  const note = settings.at(PIN) === true ? settings.pinNote() : undefined;
  settings.removeEntries(settings.entries());
  if (note === PIN_NOTES.unset) settings.remove(PIN);
  if (note === PIN_NOTES.false) settings.set(PIN, false);
  return settings.text === NEW_FILE ? undefined : settings.text;
}
