// Reads and writes a client's settings file.
import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  statSync,
} from "node:fs";
import { dirname, resolve } from "node:path";
import attempt from "lodash/attempt";
import writeFileAtomic from "write-file-atomic";
import { JsonDocument } from "../../../util/document";
import { SpecplanError, UnreadableError } from "../../../util/errors";
import { causeOf, readText, unreadable } from "../../../util/io/files";
import { parseToml } from "../../../util/io/toml";
import { isObject, type JsonObject } from "../../../util/json";
import { LIMITS } from "../../../util/limits";
import type { SettingsFile } from "./settings-files";

export interface Settings extends SettingsFile {
  /** Without a byte-order mark. Undefined if the file does not exist. */
  readonly text?: string;
  readonly hasBom: boolean;
  readonly value: JsonObject;
}

const BOM = "\ufeff";

export const isToml = (path: string): boolean => path.endsWith(".toml");

export function parseJsonSettings(path: string, text: string): JsonObject {
  const { value, duplicateKeys } = new JsonDocument(path, text);
  // A client reads the last of two equal keys, while an edit would change the first.
  if (duplicateKeys[0]) throw new UnreadableError(duplicateKeys[0]);
  if (!isObject(value)) throw unreadable(path, "The settings must be a JSON object.");
  return value;
}

/** A file that may not be looked at is not absent. */
function isAbsent(path: string): boolean {
  const { code } = attempt(() => statSync(path)) as NodeJS.ErrnoException;
  return code === "ENOENT" || code === "ENOTDIR";
}

/** @throws UnreadableError if the file exists and cannot be read or parsed. */
export function readSettings(file: SettingsFile): Settings {
  const { path } = file;
  if (isAbsent(path)) return { ...file, hasBom: false, value: {} };
  const text = readText(path, LIMITS.policyFileBytes);
  const value = text.trim() === "" ? {} : (isToml(path) ? parseToml : parseJsonSettings)(path, text);
  return { ...file, text, hasBom: readFileSync(path, "utf8").startsWith(BOM), value };
}

export const isSymlink = (path: string): boolean => !!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();

/** Follows a symlink even if its target does not exist yet. */
const targetOf = (path: string): string =>
  isSymlink(path) ? targetOf(resolve(realpathSync(dirname(path)), readlinkSync(path))) : path;

/** Replaces the file in one step, and keeps its byte-order mark, mode and owner. */
export async function writeSettings({ path, scope, text: before, hasBom }: Settings, text: string): Promise<void> {
  // Every user's client must be able to read a managed file, whatever the administrator's umask is.
  const isNewManaged = scope === "managed" && before === undefined;
  try {
    const target = targetOf(path);
    if (mkdirSync(dirname(target), { recursive: true }) && isNewManaged) chmodSync(dirname(target), 0o755);
    await writeFileAtomic(target, (hasBom ? BOM : "") + text, isNewManaged ? { mode: 0o644 } : {});
  } catch (error) {
    const remedy = scope === "managed" && process.getuid?.() !== 0 ? " Run the command as root." : "";
    throw new SpecplanError("invalid_call", `Cannot write ${path}: ${causeOf(error)}.${remedy}`);
  }
}

/** The path itself if it does not exist. */
export const realPathOf = (path: string): string => (existsSync(path) ? realpathSync(path) : path);

export const pathAndParents = (path: string): string[] =>
  dirname(path) === path ? [path] : [path, ...pathAndParents(dirname(path))];
