// Some servers take the folders that they may use as arguments, and replace those folders with the client's roots.
import { statSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import attempt from "lodash/attempt";
import type { ServerSettings } from "../../../runtime/mcp/config/settings";

/** What can stand around a path within an argument, as in `--dir=/data`, `-v /data:/mnt` or a script for `sh -c`. */
const AROUND_PATH = /[\s=,:;"']+/;

function isFolder(word: string, cwd: string): boolean {
  const path = word === "~" || word.startsWith("~/") ? homedir() + word.slice(1) : word;
  return word !== "" && attempt(() => statSync(resolve(cwd, path)).isDirectory()) === true;
}

/** True if an argument of the server's command names a folder, to which the server may be confined. */
export function namesFolder(target: ServerSettings["target"]): boolean {
  if (!("command" in target)) return false;
  const words = target.args.flatMap((argument) => [argument, ...argument.split(AROUND_PATH)]);
  return words.some((word) => isFolder(word, target.cwd ?? ""));
}
