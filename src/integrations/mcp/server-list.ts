import mapValues from "lodash/mapValues";
import { describeProblem, SpecplanError } from "../../common/errors";
import { readDocument } from "../../common/files";
import { isObject, own, type JsonObject } from "../../common/json";
import { quote } from "../../common/text";
import { readToml } from "../../common/toml";
import { BOOLEAN, STRING, STRINGS, validator } from "../../common/validate";

/** One entry of a Codex `mcp_servers` table or of an `mcpServers` object. Other keys are ignored. */
export interface ServerConfig {
  readonly type?: string;
  readonly command?: string;
  readonly args?: readonly string[];
  readonly cwd?: string;
  readonly env?: Readonly<Record<string, string>>;
  /** Variables to pass on from this process. */
  readonly env_vars?: readonly string[];
  readonly url?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly http_headers?: Readonly<Record<string, string>>;
  /** Headers whose values come from these variables. */
  readonly env_http_headers?: Readonly<Record<string, string>>;
  readonly bearer_token_env_var?: string;
  readonly startup_timeout_sec?: number;
  readonly enabled?: boolean;
  readonly disabled?: boolean;
}

export type ServerList = Readonly<Record<string, ServerConfig>>;

export type Target =
  | {
      readonly command: string;
      readonly args: string[];
      readonly cwd: string | undefined;
      readonly env: Record<string, string>;
    }
  | { readonly url: URL; readonly headers: Record<string, string> };

const TEXTS = { type: "object", additionalProperties: STRING };
const validate = validator({
  type: "object",
  properties: {
    ...{ type: STRING, command: STRING, args: STRINGS, cwd: STRING, env: TEXTS, env_vars: STRINGS },
    ...{ url: STRING, headers: TEXTS, http_headers: TEXTS, env_http_headers: TEXTS, bearer_token_env_var: STRING },
    ...{ startup_timeout_sec: { type: "number", exclusiveMinimum: 0 }, enabled: BOOLEAN, disabled: BOOLEAN },
  },
});

/** Reads the servers of a Codex `config.toml`, or of a JSON file with `mcpServers`. It starts none of them. */
export function readServerList(file: string): ServerList {
  const document = file.endsWith(".toml") ? readToml(file) : readDocument(file).value;
  const list = isObject(document) ? (document.mcp_servers ?? document.mcpServers ?? document.servers) : undefined;
  if (!isObject(list))
    throw new SpecplanError("invalid_call", `${quote(file)} has no "mcpServers" object or [mcp_servers] table.`);
  return list as ServerList;
}

export function isEnabled(config: ServerConfig): boolean {
  return !isObject(config) || (config.enabled !== false && config.disabled !== true);
}

function variable(name: string, fallback?: string): string {
  const value = own(process.env, name) ?? fallback;
  if (value === undefined) throw new Error(`The environment variable ${name} is not set.`);
  return value;
}

const expanded = (text: string): string =>
  text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (_, name: string, fallback?: string) => variable(name, fallback));

/** Where and how to connect. It throws if the entry is unusable, which costs that server alone. */
export function targetOf(config: ServerConfig): Target {
  // The values may be secrets, so a message gives only the place.
  const [problem] = validate(config);
  if (problem) throw new Error(describeProblem({ ...problem, message: problem.message.replace(/, not .*/s, ".") }));
  const { type, command, args = [], cwd, env = {}, env_vars = [], url, bearer_token_env_var: token } = config;
  if (type === "sse") throw new Error("The SSE transport is not supported. Use the server's streamable HTTP address.");
  if (command !== undefined) {
    const passed = env_vars.flatMap((name) => (own(process.env, name) === undefined ? [] : [[name, variable(name)]]));
    return {
      command: expanded(command),
      args: args.map(expanded),
      cwd,
      env: { ...(Object.fromEntries(passed) as JsonObject as Record<string, string>), ...mapValues(env, expanded) },
    };
  }
  if (url === undefined) throw new Error('It has neither a "command" nor a "url".');
  const headers = {
    ...mapValues({ ...config.headers, ...config.http_headers }, expanded),
    ...mapValues(config.env_http_headers, (name) => variable(name)),
    ...(token !== undefined && { Authorization: `Bearer ${variable(token)}` }),
  };
  return { url: new URL(expanded(url)), headers };
}
