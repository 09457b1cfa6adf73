import { homedir } from "node:os";
import { basename, resolve, sep } from "node:path";
import { readText } from "../../util/io/files";
import { own } from "../../util/json";
import { LIMITS } from "../../util/limits";
import type { Home } from "./server-list";

/** `${NAME}`, `${NAME:-default}`, `${kind:what}`, and Gemini CLI's `$NAME`. */
const PLACEHOLDER = /\$\{(\w+|\/)(?::-([^}]*)|:([^}\d\s=?+][^}]*))?\}|\$([A-Za-z]\w*)/g;
/** Anywhere else, a `$NAME` that is not set may be part of a password or a script. */
const ONLY_A_NAME = /^(?:Bearer )?\$[A-Z][A-Z\d_]*$/;

export function variable(name: string, fallback?: string): string {
  const value = own(process.env, name) ?? fallback;
  if (value === undefined) throw new Error(`The environment variable ${name} is not set.`);
  return value;
}

function editorsOwn({ folder }: Home): Record<string, string> {
  const [workspaceFolderBasename, userHome] = [basename(folder), homedir()];
  return { workspaceFolder: folder, workspaceFolderBasename, userHome, pathSeparator: sep, "/": sep };
}

function ofKind(kind: string, what: string, { folder }: Home): string {
  if (kind === "env") return variable(what);
  if (kind === "file") return readText(resolve(folder, what.replace(/^~(?=\/)/, homedir())), LIMITS.toolBytes).trim();
  throw new Error(`Only an editor can fill \${${kind}:${what}} in. Use \${env:NAME}.`);
}

/**
 * Fills the placeholders of a text in, or throws. What is filled in is not looked at again.
 *
 * @param isScript A shell gets the text, and reads its `$NAME` by itself.
 */
export function filledIn(text: string, home: Home, isScript = false): string {
  if (home.isLiteral) return text;
  return text.replace(PLACEHOLDER, (whole, name: string, fallback?: string, what?: string, bare?: string) => {
    if (bare !== undefined) return isScript ? whole : variable(bare, ONLY_A_NAME.test(text) ? undefined : whole);
    return what === undefined ? variable(name, own(editorsOwn(home), name) ?? fallback) : ofKind(name, what, home);
  });
}
