// Adds the hook to Codex's managed TOML file, or removes it. The edits are made on the text, to keep its comments, and
// comments mark what was added. Each edit is checked by parsing its result.
import attempt from "lodash/attempt";
import cloneDeep from "lodash/cloneDeep";
import get from "lodash/get";
import isEqual from "lodash/isEqual";
import set from "lodash/set";
import { stringify } from "smol-toml";
import { unreadable } from "../../../util/io/files";
import { parseToml } from "../../../util/io/toml";
import { isArray, withoutKeys, type JsonObject } from "../../../util/json";
import { HOOK_EVENTS } from "../reply";
import { handlerFor, type HookCommand } from "./command";
import { findEntries } from "./entries";
import type { Settings } from "./settings";

const BEGIN = "# Begin of specplan's hook. `specplan hook install` replaces these lines.";
const END = "# End of specplan's hook.";
const ADDED = " # added by specplan";
const WAS_FALSE = " # specplan changed this from false";

const BLOCK = new RegExp(`(\\r?\\n)?^${BEGIN}$[^]*?^${END}$(\\r?\\n)?`, "m");
const PIN = ["features", "hooks"];

const lineBreakOf = (text: string): string => (text.includes("\r\n") ? "\r\n" : "\n");
const parsesTo = (text: string, value: JsonObject): boolean =>
  isEqual(
    attempt(() => parseToml("", text)),
    value,
  );

/** One text for each line that matches, with only that line changed. */
const eachReplaced = (text: string, line: RegExp, replace: (match: RegExpExecArray) => string): string[] =>
  Array.from(text.matchAll(line), (match) => {
    return text.slice(0, match.index) + replace(match) + text.slice(match.index + match[0].length);
  });

/** Sets `features.hooks`, in whichever of TOML's spellings fits the file. Without it a user can turn all hooks off. */
function withPin(file: string, text: string): string {
  const value = parseToml(file, text);
  if (get(value, PIN) === true) return text;
  const eol = lineBreakOf(text);
  const expected = set(cloneDeep(value), PIN, true);
  const pinned = [
    ...eachReplaced(text, /(\bhooks["']?[ \t]*=[ \t]*)false(.*)/g, ([, key, rest]) => `${key}true${rest}${WAS_FALSE}`),
    ...eachReplaced(text, /^[ \t]*\[.*features.*/gm, ([header]) => `${header}${eol}hooks = true${ADDED}`),
    `${text}${eol}[features]${ADDED}${eol}hooks = true${ADDED}`,
    `features.hooks = true${ADDED}${eol}${text}`,
  ].find((candidate) => parsesTo(candidate, expected));
  if (pinned === undefined) throw unreadable(file, "Set features.hooks to true in this file, and install again.");
  return pinned;
}

function withoutPin(file: string, text: string): string {
  const unpinned = text
    .replace(new RegExp(`(\\bhooks["']?[ \\t]*=[ \\t]*)true(.*)${WAS_FALSE}$`, "m"), "$1false$2")
    .replace(new RegExp(`\\r?\\nhooks = true${ADDED}$|^features\\.hooks = true${ADDED}\\r?\\n`, "m"), "");
  // The administrator may have put more keys under the header.
  const isEmpty = isEqual(parseToml(file, unpinned).features, {});
  return isEmpty ? unpinned.replace(new RegExp(`\\r?\\n\\[features\\]${ADDED}$`, "m"), "") : unpinned;
}

/** Refuses to remove the marked lines if that would lose or move someone else's setting. */
function withoutBlock(file: string, text: string): string {
  const rest = text.replace(BLOCK, (block, _before, after = "", at: number) =>
    at + block.length < text.length ? (after as string) : "",
  );
  const expected = parseToml(file, text);
  const hooks = expected.hooks as Record<string, unknown[]>;
  for (const { event, groupIndex, group } of findEntries("codex", expected).toReversed()) {
    if (isEqual(Object.keys(group), ["hooks"]) && (group.hooks as unknown[]).length === 1)
      hooks[event]!.splice(groupIndex, 1);
    if (hooks[event]!.length === 0) delete hooks[event];
  }
  if (parsesTo(rest, expected) || (isEqual(hooks, {}) && parsesTo(rest, withoutKeys(expected, ["hooks"])))) return rest;
  throw unreadable(file, "specplan's hook was edited by hand in this file. Remove its entries by hand.");
}

export function tomlWithHook({ path, text = "" }: Settings, command: HookCommand): string {
  const rest = withPin(path, withoutBlock(path, text));
  const tables = HOOK_EVENTS.codex.map((event) => {
    const keys = stringify(handlerFor("codex", event, command)).trimEnd();
    return `[[hooks.${event}]]\n[[hooks.${event}.hooks]]\n${keys}\n`;
  });
  const block = `\n${BEGIN}\n${tables.join("\n")}${END}\n`.replaceAll("\n", lineBreakOf(text));
  const result = BLOCK.test(text) ? withPin(path, text).replace(BLOCK, () => block) : rest + block;
  if (isArray(attempt(() => findEntries("codex", parseToml(path, result))))) return result;
  throw unreadable(path, "No hook can be added to an inline table or list. Write the hooks as [[hooks.EVENT]] tables.");
}

/** Undefined if nothing is left. */
export function tomlWithoutHook({ path, text }: Settings): string | undefined {
  return withoutPin(path, withoutBlock(path, text!)) || undefined;
}
