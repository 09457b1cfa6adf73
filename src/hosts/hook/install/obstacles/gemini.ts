// The settings that keep Gemini CLI from running a hook.
import { statSync } from "node:fs";
import { dirname, join } from "node:path";
import get from "lodash/get";
import maxBy from "lodash/maxBy";
import { toArray } from "../../../../util/json";
import { pathAndParents, readSettings, realPathOf, type Settings } from "../settings";
import { geminiTrustFile } from "../settings-files";
import { decidedAs, turnedOff, type FindObstacles } from "./obstacle";

/** Of the rules that cover the folder, the one with the longest path decides. */
function isTrustedFolder(stack: readonly Settings[], folder: string): boolean {
  const { GEMINI_RESTRICTED_MODE: restricted, GEMINI_CLI_TRUST_WORKSPACE: trusted } = process.env;
  if (restricted === "true" || trusted === "false") return false;
  const own = stack.filter(({ scope }) => scope !== "project");
  if (trusted === "true" || decidedAs(own, "security.folderTrust.enabled", false)) return true;
  const rules = Object.entries(readSettings({ scope: "user", path: geminiTrustFile() }).value).filter(([path, level]) =>
    join(folder, "/").startsWith(join(realPathOf(level === "TRUST_PARENT" ? dirname(path) : path), "/")),
  );
  const level = maxBy(rules, ([path]) => path.length)?.[1];
  return level === "TRUST_FOLDER" || level === "TRUST_PARENT";
}

/** Gemini CLI skips a system file if anyone but root could replace it. This is the file or folder that allows that. */
function openToOthers({ scope, path, text }: Settings): string | undefined {
  if (scope !== "managed" || text === undefined) return undefined;
  return [path, realPathOf(path)].flatMap(pathAndParents).find((each) => {
    const { uid, mode } = statSync(each);
    return uid !== 0 || (mode & 0o022) !== 0;
  });
}

export const geminiObstacles: FindObstacles = ({ settings, entries }, all, project) => {
  const stack = all.filter((each) => openToOthers(each) === undefined);
  const disabling = decidedAs(stack, "hooksConfig.enabled", false);
  const problems = disabling ? [turnedOff(disabling, "hooksConfig.enabled", false)] : [];

  const open = openToOthers(settings);
  if (open !== undefined)
    problems.push({
      message: `Gemini CLI skips ${settings.path}, because a user other than root can change ${open}.`,
      remedy: "Let root own the file and each folder above it, and let nobody else write to them.",
    });
  const names = entries.map(({ handler }) => handler.name || handler.command);
  for (const { path, value } of stack)
    if (toArray<unknown>(get(value, "hooksConfig.disabled")).some((name) => names.includes(name)))
      problems.push({ message: `hooksConfig.disabled in ${path} names the hook.`, remedy: "Take it off that list." });
  if (!isTrustedFolder(stack, project))
    problems.push({
      message: `Gemini CLI does not trust ${project}, and runs no hook in a folder that it does not trust.`,
      remedy: "Start gemini in each project, and trust the folder when it asks, or with /permissions.",
    });
  return problems;
};
