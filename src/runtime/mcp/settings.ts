// What one entry of a server list asks for, whoever's keys it uses.
import { validateHeaderName, validateHeaderValue } from "node:http";
import { resolve } from "node:path";
import { parseEnv } from "node:util";
import mapValues from "lodash/mapValues";
import pickBy from "lodash/pickBy";
import { LONGEST_DELAY_MS } from "../../util/io/abort";
import type { Problem } from "../../util/diagnostics";
import { describeProblem, messageOf } from "../../util/errors";
import { readText } from "../../util/io/files";
import { isObject, own, type JsonObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { suggest } from "../../util/suggest";
import { BOOLEAN, STRING, STRINGS, validator } from "../../util/validate";
import { filledIn, variable } from "./placeholders";
import { homeOf, type Home, type ServerConfig } from "./server-list";

export interface Program {
  readonly command: string;
  readonly args: readonly string[];
  readonly cwd: string | undefined;
  readonly env: Readonly<Record<string, string>>;
}

export interface Address {
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
}

export interface Settings {
  readonly target: Program | Address;
  readonly startMs: number | undefined;
  readonly callMs: number | undefined;
  /** Whether the entry's filters let a tool through. */
  offers(name: unknown): boolean;
}

const ADDRESSES = ["httpUrl", "serverUrl", "url"] as const;
const INCLUDES = ["enabled_tools", "includeTools"] as const;
const EXCLUDES = ["disabled_tools", "excludeTools", "disabledTools"] as const;
const FILTERS = [...INCLUDES, ...EXCLUDES];

const each = <T>(keys: readonly string[], value: T): Record<string, T> =>
  Object.fromEntries(keys.map((key) => [key, value]));
const KEYS = {
  ...each(["type", "command", "cwd", "envFile", "bearer_token_env_var", ...ADDRESSES], STRING),
  ...each(["args", ...FILTERS], STRINGS),
  ...each(["headers", "http_headers", "env_http_headers"], { type: "object", additionalProperties: STRING }),
  ...each(["startup_timeout_sec", "startup_timeout_ms", "tool_timeout_sec", "timeout"], {
    type: "number",
    exclusiveMinimum: 0,
  }),
  ...each(["enabled", "disabled"], BOOLEAN),
  env: { type: "object", additionalProperties: { type: ["string", "number", "null"] } },
  env_vars: {
    type: "array",
    items: {
      type: ["string", "object"],
      properties: { name: STRING, source: { enum: ["local"] } },
      required: ["name"],
    },
  },
};
const validate = validator({ type: "object", properties: KEYS });

/** Why a key cannot be honoured, unless its value asks for nothing. */
const UNSUPPORTED = {
  ...each(
    ["oauth", "scopes", "oauth_resource", "authProviderType", "auth", "bearer_token"],
    "specplan signs in to no server. Give a token in a header.",
  ),
  ...each(["headersHelper", "http_headers_helper"], "specplan runs no helper. Give the headers themselves."),
  sandboxEnabled: "specplan has no sandbox for a server. Put one in its command.",
  ...each(["experimental_environment", "environment_id"], "specplan starts servers only on this machine."),
  tcp: "specplan speaks only stdio and streamable HTTP.",
};

const asksNothing = (value: unknown): boolean =>
  value === false || value === null || value === "local" || (isObject(value) && value.enabled === false);

/** To pass over a filter would offer what its owner has switched off. */
function isUnknownFilter(key: string, value: unknown): boolean {
  if (key === "tools") return Array.isArray(value) && !value.includes("*");
  return (
    /^(allow|deny|denied|disallow|block|[ei][nx]clude|(en|dis)able)\w*tools?$/i.test(key) || !!suggest(key, FILTERS)
  );
}

function unhonoured(config: JsonObject): Problem[] {
  const problem = (key: string, message: string): Problem[] => [{ code: "invalid_value", path: [key], message }];
  return Object.entries(config).flatMap(([key, value]) => {
    if (key === "type" && /^(sse|ws|websocket)$/.test(String(value)))
      return problem(key, `The ${String(value).toUpperCase()} transport is not supported. Use streamable HTTP.`);
    if (Object.hasOwn(KEYS, key) || value === undefined || asksNothing(value)) return [];
    if (isUnknownFilter(key, value)) return problem(key, `This filter is not known. Use ${FILTERS.join(", ")}.`);
    const why = own(UNSUPPORTED, key);
    return why ? problem(key, why) : [];
  });
}

/** Reads a key, and names it in whatever goes wrong. */
function under<T>(key: string, read: () => T): T {
  try {
    return read();
  } catch (cause) {
    throw new Error(`${key}: ${messageOf(cause)}`, { cause });
  }
}

const isSet = (name: string): boolean => own(process.env, name) !== undefined;

function programOf(command: string, config: ServerConfig, home: Home): Program {
  const { args = [], cwd, envFile, env = {}, env_vars = [] } = config;
  const text = (key: string, given: string, isScript?: boolean): string =>
    under(key, () => filledIn(given, home, isScript));
  const passed = env_vars.map((item) => (typeof item === "string" ? item : item.name)).filter(isSet);
  const saved = (path: string): object => parseEnv(readText(resolve(home.folder, path), LIMITS.toolBytes));
  const all = {
    ...Object.fromEntries(passed.map((name) => [name, variable(name)])),
    ...(envFile !== undefined && under("envFile", () => saved(filledIn(envFile, home)))),
    ...mapValues(env, (value, name) => (value === null ? null : text(`env.${name}`, String(value)))),
  };
  const folder = cwd === undefined ? undefined : text("cwd", cwd);
  return {
    command: text("command", command),
    args: args.map((arg, at) => text(`args[${at}]`, arg, /^-[a-z]*c$/.test(args[at - 1] ?? ""))),
    cwd: home.isWorkspace ? resolve(home.folder, folder ?? "") : folder,
    env: pickBy(all, (value) => value !== null),
  };
}

/** The errors of `fetch` would quote a bad header's value. */
export function checkHeaders(headers: Readonly<Record<string, string>>): void {
  for (const [name, value] of Object.entries(headers)) {
    validateHeaderName(name);
    validateHeaderValue(name, value.trim());
  }
}

function addressOf(config: ServerConfig, home: Home): Address {
  const key = ADDRESSES.find((name) => config[name] !== undefined);
  if (!key) throw new Error('It has neither a "command" nor a "url".');
  const url = under(key, () => new URL(filledIn(config[key]!, home)));
  if (!/^https?:$/.test(url.protocol) || url.username || url.password)
    throw new Error(`${key}: Give an http or https address, with any credentials in a header.`);
  const { bearer_token_env_var: token } = config;
  const headers = {
    ...mapValues({ ...config.headers, ...config.http_headers }, (value, name) =>
      under(`headers.${name}`, () => filledIn(value, home)),
    ),
    ...mapValues(pickBy(config.env_http_headers, isSet), (name) => variable(name)),
    ...(token !== undefined && { Authorization: `Bearer ${under("bearer_token_env_var", () => variable(token))}` }),
  };
  checkHeaders(headers);
  return { url, headers };
}

function delay(value: number | undefined, unit: number): number | undefined {
  return value && Math.min(Math.ceil(value * unit), LONGEST_DELAY_MS);
}

/** It throws if the entry is unusable, which costs that server alone. */
export function settingsOf(config: ServerConfig): Settings {
  // The values may be secrets, so a message gives only the place.
  const [wrong] = validate(config);
  if (wrong) throw new Error(describeProblem({ ...wrong, message: wrong.message.replace(/, not .*/s, ".") }));
  const [problem] = unhonoured(config as JsonObject);
  if (problem) throw new Error(describeProblem(problem));

  const home = homeOf(config);
  // Cline, which these keys give away, counts seconds.
  const both = delay(config.timeout, "autoApprove" in config || "alwaysAllow" in config ? 1000 : 1);
  const sets = (keys: readonly (typeof FILTERS)[number][]): Set<unknown>[] =>
    keys.flatMap((key) => (config[key] ? [new Set(config[key])] : []));
  const [includes, excludes] = [sets(INCLUDES), sets(EXCLUDES)];
  return {
    target: config.command === undefined ? addressOf(config, home) : programOf(config.command, config, home),
    startMs: delay(config.startup_timeout_sec, 1000) ?? delay(config.startup_timeout_ms, 1) ?? both,
    callMs: delay(config.tool_timeout_sec, 1000) ?? both,
    offers: (name) => includes.every((set) => set.has(name)) && !excludes.some((set) => set.has(name)),
  };
}
