// The settings that keep Codex from running a hook. specplan reads the user's decisions on trust, and never makes one.
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import attempt from "lodash/attempt";
import get from "lodash/get";
import pick from "lodash/pick";
import snakeCase from "lodash/snakeCase";
import { isObject, type JsonObject } from "../../../../util/json";
import { canonicalJson } from "../../../../util/sorted-keys";
import type { HookEntry } from "../entries";
import { isToml, realPathOf, type Settings } from "../settings";
import { foldersFromRoot } from "../settings-files";
import { decidedAs, managedOnly, turnedOff, type FindObstacles, type HookProblem, type Installation } from "./obstacle";

/** What Codex records as `trusted_hash` when the user trusts a hook. Any change to the hook needs new trust. */
function trustHash({ event, group, handler }: HookEntry): string {
  const hook = { async: false, ...pick(handler, "type", "command", "timeout", "onFailure", "statusMessage") };
  const identity = { event_name: snakeCase(event), ...pick(group, "matcher"), hooks: [hook] };
  return `sha256:${createHash("sha256").update(canonicalJson(identity)).digest("hex")}`;
}

/** The main checkout of a linked Git worktree. For any other folder, the folder itself. */
function mainCheckout(root: string): string {
  const link = attempt(() => readFileSync(join(root, ".git"), "utf8"));
  const gitFolder = typeof link === "string" ? /^gitdir: (.*\/\.git)\/worktrees\//.exec(link)?.[1] : undefined;
  return gitFolder && existsSync(resolve(root, gitFolder)) ? dirname(resolve(root, gitFolder)) : root;
}

function isTrustedProject(stack: readonly Settings[], project: string): boolean {
  const own = stack.filter(({ scope }) => scope !== "project");
  const projects = own.flatMap(({ value }) => Object.entries(isObject(value.projects) ? value.projects : {}));
  const root = foldersFromRoot(project)[0]!;
  const levels = [project, root, mainCheckout(root)].map((folder): unknown =>
    get(projects.findLast(([path]) => realPathOf(path) === folder)?.[1], "trust_level"),
  );
  return levels.find((level) => level !== undefined) === "trusted";
}

function trustProblems({ settings: { path }, entries }: Installation, stack: readonly Settings[]): HookProblem[] {
  const user = stack.find(({ scope, path: file }) => scope === "user" && isToml(file));
  const states = Object.entries((get(user?.value, "hooks.state") ?? {}) as JsonObject);
  const stateOf = ({ event, groupIndex, index }: HookEntry): unknown => {
    const suffix = `:${snakeCase(event)}:${groupIndex}:${index}`;
    return states.find(
      ([key]) => key.endsWith(suffix) && realPathOf(key.slice(0, -suffix.length)) === realPathOf(path),
    )?.[1];
  };
  const problemWith = (failing: readonly HookEntry[], state: string, action: string): HookProblem[] => {
    const message = `Codex skips the hook for ${failing.map(({ event }) => event).join(", ")}, because ${state}.`;
    return failing.length > 0
      ? [{ message, remedy: `Start codex, enter /hooks, and ${action} specplan's hooks.` }]
      : [];
  };
  const untrusted = entries.filter((entry) => get(stateOf(entry), "trusted_hash") !== trustHash(entry));
  const disabled = entries.filter((entry) => get(stateOf(entry), "enabled") === false);
  return [
    ...problemWith(untrusted, "you have not trusted it in its present form", "trust"),
    ...problemWith(disabled, "it is disabled", "enable"),
  ];
}

export const codexObstacles: FindObstacles = (installation, all, project) => {
  const { scope } = installation.settings;
  const isTrusted = isTrustedProject(all, project);
  const stack = all.filter((settings) => isTrusted || settings.scope !== "project");
  // `codex_hooks` is the feature's old name.
  const feature = ["features.hooks", "features.codex_hooks"].find((key) =>
    stack.some(({ value }) => get(value, key) !== undefined),
  );
  const disabling = feature && decidedAs(stack, feature, false);
  const problems = disabling ? [turnedOff(disabling, feature, false)] : [];
  if (scope === "managed") return problems;

  const requirements = stack.filter((settings) => settings.scope === "managed" && settings.isTarget);
  const exclusive = decidedAs(requirements, "allow_managed_hooks_only", true);
  if (exclusive) return [...problems, managedOnly(exclusive, "allow_managed_hooks_only")];
  if (scope === "project" && !isTrusted)
    problems.push({
      message: `Codex does not trust ${project}, so it skips the project's hooks.`,
      remedy: "Start codex in that folder, and trust the folder.",
    });
  return [...problems, ...trustProblems(installation, stack)];
};
