// Some servers take the folders that they may use as arguments or from a variable, and replace those folders with the
// client's roots.
import { statSync } from "node:fs";
import { homedir } from "node:os";
import { extname, resolve } from "node:path";
import attempt from "lodash/attempt";
import isError from "lodash/isError";
import type { ServerSettings } from "../../../runtime/mcp/config/settings";

/** What can stand around a path within an argument, as in `--dir=/data`, `-v /data:/mnt` or a script for `sh -c`. */
const AROUND_PATH = /[\s=,:;"']+/;
/** The start of `./data`, `../data` or `~/data`. */
const RELATIVE_PATH = /^(\.\.?|~)[/\\]/;
/**
 * The start of `/srv/data`. A single segment may be an option, as in `cmd /c`, and two slashes follow a URL's scheme.
 */
const ABSOLUTE_PATH = /^[/\\][^/\\]+[/\\]/;

/** A word in the name of a variable that may confine a server, such as `PROJECT_ROOT` or `VAULT_PATH`. */
const FOLDER_WORD = /^(ROOTS?|DIRS?|DIRECTORY|DIRECTORIES|FOLDERS?|PATHS?|WORKSPACES?)$/;
/** A word in the name of a variable that is about a program's own files, such as `NODE_PATH` or `UV_CACHE_DIR`. */
const PROGRAM_WORD = /^(BROWSERS|CACHE|CERT|CONFIG|DOTNET|LIBRARY|LOGS?|NODE|NVM|PYENV|TE?MP|UV|XDG)$/;

function isFolder(word: string, cwd: string): boolean {
  if (word === "") return false;
  const path = word === "~" || word.startsWith("~/") ? homedir() + word.slice(1) : word;
  const stats = attempt(() => statSync(resolve(cwd, path)));
  if (!isError(stats)) return stats.isDirectory();
  // The folder may be created later.
  return (RELATIVE_PATH.test(word) || ABSOLUTE_PATH.test(word)) && extname(word) === "";
}

function mayConfine(variable: string): boolean {
  const words = variable.toUpperCase().split("_");
  if (words.includes("ALLOWED")) return true;
  const isAboutProgram = variable.toUpperCase() === "PATH" || words.some((word) => PROGRAM_WORD.test(word));
  return !isAboutProgram && words.some((word) => FOLDER_WORD.test(word));
}

/** True if an argument or a variable of the server's command names a folder, to which the server may be confined. */
export function namesFolder(target: ServerSettings["target"]): boolean {
  if (!("command" in target)) return false;
  const values = Object.entries(target.env).flatMap(([name, value]) => (mayConfine(name) ? [value] : []));
  const words = [...target.args, ...values].flatMap((text) => [text, ...text.split(AROUND_PATH)]);
  return words.some((word) => isFolder(word, target.cwd ?? ""));
}
