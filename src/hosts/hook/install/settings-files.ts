// Where each client keeps the settings that can hold a hook, or turn hooks off.
import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import attempt from "lodash/attempt";
import isError from "lodash/isError";
import type { ClientName } from "../reply";

export type SettingsScope = "user" | "project" | "managed";

export interface SettingsFile {
  readonly scope: SettingsScope;
  readonly path: string;
  /** True for the one file of each scope that `hook install` writes. */
  readonly isTarget?: boolean;
}

const isMac = (): boolean => process.platform === "darwin";
const variable = (name: string): string | undefined => (process.env[name] ? resolve(process.env[name]) : undefined);
const home = (): string => variable("HOME") ?? homedir();

const claudeManagedFolder = (): string => (isMac() ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code");
const claudeDropInFolder = (): string => join(claudeManagedFolder(), "managed-settings.d");
export const codexFolder = (): string => variable("CODEX_HOME") ?? join(home(), ".codex");
const geminiFolder = (): string => join(variable("GEMINI_CLI_HOME") ?? home(), ".gemini");

export const geminiTrustFile = (): string =>
  variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH") ?? join(geminiFolder(), "trustedFolders.json");

/** The folders from the root of the Git repository down to `folder`. Outside a repository, only `folder`. */
export function foldersFromRoot(folder: string): string[] {
  const folders = [folder];
  while (!existsSync(join(folders[0]!, ".git"))) {
    if (dirname(folders[0]!) === folders[0]) return [folder];
    folders.unshift(dirname(folders[0]!));
  }
  return folders;
}

function claudeFiles(project: string): SettingsFile[] {
  const names = attempt(() => readdirSync(claudeDropInFolder()));
  const dropIns = isError(names) ? [] : names.filter((name) => /^[^.].*\.json$/.test(name)).sort();
  const userFolder = variable("CLAUDE_CONFIG_DIR") ?? join(home(), ".claude");
  return [
    { scope: "user", path: join(userFolder, "settings.json"), isTarget: true },
    { scope: "project", path: join(project, ".claude/settings.json"), isTarget: true },
    { scope: "project", path: join(project, ".claude/settings.local.json") },
    { scope: "managed", path: join(claudeManagedFolder(), "managed-settings.json"), isTarget: true },
    ...dropIns.map((name): SettingsFile => ({ scope: "managed", path: join(claudeDropInFolder(), name) })),
  ];
}

function codexFiles(project: string): SettingsFile[] {
  const layer = (scope: SettingsScope, folder: string, isTarget: boolean): SettingsFile[] => [
    { scope, path: join(folder, "config.toml") },
    { scope, path: join(folder, "hooks.json"), isTarget },
  ];
  return [
    ...layer("managed", "/etc/codex", false),
    ...layer("user", codexFolder(), true),
    ...foldersFromRoot(project).flatMap((folder) => layer("project", join(folder, ".codex"), folder === project)),
    { scope: "managed", path: "/etc/codex/managed_config.toml" },
    { scope: "managed", path: "/etc/codex/requirements.toml", isTarget: true },
  ];
}

function geminiFiles(project: string): SettingsFile[] {
  const system =
    variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH") ??
    (isMac() ? "/Library/Application Support/GeminiCli/settings.json" : "/etc/gemini-cli/settings.json");
  const defaults = variable("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") ?? join(dirname(system), "system-defaults.json");
  return [
    { scope: "managed", path: defaults },
    { scope: "user", path: join(geminiFolder(), "settings.json"), isTarget: true },
    { scope: "project", path: join(project, ".gemini/settings.json"), isTarget: true },
    { scope: "managed", path: system, isTarget: true },
  ];
}

/** The files that a client reads if it is started in `project`. A later file outranks an earlier one. */
export const settingsStack = (client: ClientName, project: string): SettingsFile[] =>
  ({ claude: claudeFiles, codex: codexFiles, gemini: geminiFiles })[client](project);

/** The user's and the administrator's files and folders that could turn the hook off. They need not exist. */
export function settingsFiles(client: ClientName): string[] {
  const files = settingsStack(client, "/").filter(({ scope }) => scope !== "project");
  const others = { claude: [claudeDropInFolder()], codex: [], gemini: [geminiTrustFile()] }[client];
  return [...files.map(({ path }) => path), ...others];
}
