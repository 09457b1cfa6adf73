// Finds the entries in the files of Codex, Claude, VS Code, Gemini CLI and Windsurf.
import { basename, dirname, resolve } from "node:path";
import { describeProblem, SpecplanError } from "../../util/errors";
import { readDocument } from "../../util/io/files";
import { isObject, type JsonObject } from "../../util/json";
import { quote } from "../../util/text";
import { readToml } from "../../util/io/toml";
import { STRINGS, validator } from "../../util/validate";

type Texts = Readonly<Record<string, string>>;

/** One entry of a server list. Keys that only its owner's interface reads are ignored. */
export interface ServerConfig {
  readonly type?: string;
  readonly command?: string;
  readonly args?: readonly string[];
  readonly cwd?: string;
  /** Null leaves a variable out. */
  readonly env?: Readonly<Record<string, string | number | null>>;
  /** Variables to pass on from this process. */
  readonly env_vars?: readonly (string | { readonly name: string; readonly source?: string })[];
  readonly envFile?: string;
  readonly url?: string;
  readonly httpUrl?: string;
  readonly serverUrl?: string;
  readonly headers?: Texts;
  readonly http_headers?: Texts;
  /** Headers whose values come from these variables. */
  readonly env_http_headers?: Texts;
  readonly bearer_token_env_var?: string;
  readonly startup_timeout_sec?: number;
  readonly startup_timeout_ms?: number;
  readonly tool_timeout_sec?: number;
  /** Milliseconds, for the start and for each call. */
  readonly timeout?: number;
  readonly enabled?: boolean;
  readonly disabled?: boolean;
  readonly enabled_tools?: readonly string[];
  readonly includeTools?: readonly string[];
  readonly disabled_tools?: readonly string[];
  readonly excludeTools?: readonly string[];
  readonly disabledTools?: readonly string[];
}

export type ServerList = Readonly<Record<string, ServerConfig>>;

/** All that a list's file holds. */
export type ServerFile =
  | { readonly mcpServers: ServerList }
  | { readonly mcp_servers: ServerList }
  | { readonly servers: ServerList }
  | { readonly mcp: { readonly servers: ServerList } };

/** What an entry's text depends on beside the environment. */
export interface Home {
  /** Codex fills no placeholder in. */
  readonly isLiteral: boolean;
  /** The project's folder. */
  readonly folder: string;
  /** Its servers run in that folder. */
  readonly isWorkspace: boolean;
}

/** By entry, so that one which a program picks out of a list is still read as its owner reads it. */
const homes = new WeakMap<object, Home>();

export const homeOf = (config: ServerConfig): Home =>
  homes.get(config) ?? { isLiteral: false, folder: process.cwd(), isWorkspace: false };

const EDITORS = [".vscode", ".cursor"];
const validateChoice = validator({ properties: { mcp: { properties: { allowed: STRINGS, excluded: STRINGS } } } });

/** Gemini CLI chooses servers beside the list. */
function isChosen(name: string, document: JsonObject): boolean {
  const [problem] = validateChoice(document);
  if (problem) throw new SpecplanError("invalid_call", `Invalid server list: ${describeProblem(problem)}`);
  const { allowed, excluded } = (isObject(document.mcp) ? document.mcp : {}) as Record<string, string[] | undefined>;
  return (allowed?.includes(name) ?? true) && !excluded?.includes(name);
}

function listIn(document: unknown, file?: string): ServerList | undefined {
  if (!isObject(document)) return undefined;
  const { mcp_servers: codex, mcpServers, servers, mcp } = document;
  const list = codex ?? mcpServers ?? servers ?? (isObject(mcp) ? mcp.servers : undefined);
  if (!isObject(list)) return undefined;
  const beside = file === undefined ? process.cwd() : dirname(resolve(file));
  const isWorkspace = EDITORS.includes(basename(beside));
  const home = { isLiteral: list === codex, folder: isWorkspace ? dirname(beside) : beside, isWorkspace };
  return Object.fromEntries(
    Object.entries(list).map(([name, given]) => {
      if (!isObject(given)) return [name, given as ServerConfig];
      const config = { ...given, ...(!isChosen(name, document) && { enabled: false }) };
      homes.set(config, home);
      return [name, config];
    }),
  );
}

/** Reads the servers of a Codex `config.toml`, or of a JSON file with `mcpServers` or `servers`. It starts none of them. */
export function readServerList(file: string): ServerList {
  const list = listIn(file.endsWith(".toml") ? readToml(file) : readDocument(file).value, file);
  if (list) return list;
  throw new SpecplanError("invalid_call", `${quote(file)} has no "mcpServers" object or [mcp_servers] table.`);
}

/** A server may itself be called `servers`. */
const isEntry = (value: unknown): boolean =>
  isObject(value) && ["command", "url", "httpUrl", "serverUrl"].some((key) => typeof value[key] === "string");

/** The entries that are switched on. */
export function enabledServers(given: string | ServerList | ServerFile): [string, ServerConfig][] {
  if (typeof given === "string") return enabledIn(readServerList(given));
  if (!isObject(given)) throw new SpecplanError("invalid_call", "A server list is an object, or the path of a file.");
  return enabledIn((Object.values(given).some(isEntry) ? undefined : listIn(given)) ?? (given as ServerList));
}

function enabledIn(list: ServerList): [string, ServerConfig][] {
  return Object.entries(list).filter(
    ([, config]) => !isObject(config) || (config.enabled !== false && config.disabled !== true),
  );
}
