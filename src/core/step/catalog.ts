// A catalog is one MCP server's list of tools. This module validates a catalog and makes an immutable copy of it.
import type { Problem } from "../../util/diagnostics";
import { InvalidStepError, LimitExceededError, messageOf } from "../../util/errors";
import { isArray, isObject, type JsonObject, type JsonPath } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { suggest } from "../../util/suggest";
import { quote } from "../../util/text";
import { unknownKey, validator } from "../../util/validate";
import { accessRecordsOf } from "./access-tools";
import { FrozenCopier, recordTool, unusableRecord, type ToolRecord } from "./frozen-copy";
import { SERVER_SCHEMA } from "./schema";
import type { Catalog, McpServer, ServerStatus } from "./types";

const validateServer = validator(SERVER_SCHEMA);
const KEYS = Object.keys(SERVER_SCHEMA.properties);
const SETTING_KEYS = /^(enabled|disabled|(enabled|disabled)_?tools|omit_?tools_?from|command|mcp_?servers)$/i;

/** A server may send extra keys, so an unknown key is an error only if it looks like a typo or a misplaced setting. */
function suspiciousKeys(server: JsonObject): Problem[] {
  return Object.keys(server).flatMap((key): Problem[] => {
    if (KEYS.includes(key)) return [];
    if (suggest(key, KEYS)) return [unknownKey([], key, KEYS)];
    if (!SETTING_KEYS.test(key) && key !== "inputSchema") return [];
    const message = `${quote(key)} is not part of a tools/list result. A server's settings go under config.mcp_servers.`;
    return [{ code: "unknown_key", path: [key], atKey: true, message }];
  });
}

/**
 * Accepts each form of `Catalog`, and returns the validated server object.
 *
 * @throws InvalidStepError
 */
function unwrap(catalog: unknown, path: JsonPath): McpServer {
  let server = catalog;
  let problems: Problem[] = [];
  if (isObject(catalog) && isObject(catalog.error)) {
    const message = `This is a JSON-RPC error, not a list of tools: ${quote(messageOf(catalog.error))}.`;
    problems = [{ code: "invalid_value", path: [], message }];
  } else if (isObject(catalog) && isObject(catalog.result) && !("tools" in catalog)) {
    server = { ...catalog, ...catalog.result };
  } else if (isArray(catalog)) {
    server = { tools: catalog };
  }
  if (problems.length === 0)
    problems = [...validateServer(server), ...(isObject(server) ? suspiciousKeys(server) : [])];
  if (problems.length > 0)
    throw new InvalidStepError(problems.map((problem) => ({ ...problem, path: [...path, ...problem.path] })));
  return server as McpServer;
}

/** An immutable copy of one server's catalog. Work done on its tools is cached for as long as the copy exists. */
export class PreparedCatalog implements McpServer {
  readonly tools: readonly JsonObject[];
  readonly instructions: string;
  declare readonly prompts?: readonly JsonObject[];
  declare readonly resourceTemplates?: readonly JsonObject[];
  readonly plugin: McpServer["plugin"];
  readonly status: ServerStatus;
  readonly error: string | undefined;
  readonly leftOut: McpServer["leftOut"];
  readonly #records: readonly ToolRecord[];
  readonly #accessRecords: readonly ToolRecord[];
  readonly #bytes: number;

  /** @internal */
  constructor(catalog: unknown, path: JsonPath, copier: FrozenCopier) {
    const {
      tools = [],
      instructions,
      prompts,
      resourceTemplates,
      plugin,
      status,
      error,
      leftOut,
    } = unwrap(catalog, path);
    if (tools.length > LIMITS.tools) throw new LimitExceededError("The catalog", LIMITS.tools, "tools");
    const before = copier.size;
    const records = Array.from(tools, (tool, index) => recordTool(tool, index, copier));
    this.tools = Object.freeze(records.map((record) => record.definition));
    if (leftOut) this.leftOut = copier.copy(leftOut) as McpServer["leftOut"];
    this.#records = records.concat(leftOut?.map(({ name, reason }) => unusableRecord(name, reason)) ?? []);
    this.instructions = copier.copy(instructions ?? "") as string;
    if (prompts) this.prompts = copier.copy(prompts.filter(isObject)) as JsonObject[];
    if (resourceTemplates) this.resourceTemplates = copier.copy(resourceTemplates.filter(isObject)) as JsonObject[];
    this.#accessRecords = accessRecordsOf(this.resourceTemplates, this.prompts);
    this.plugin = copier.copy(plugin) as McpServer["plugin"];
    this.status = status ?? (error === undefined ? "ready" : "failed");
    this.error = copier.copy(error) as string | undefined;
    this.#bytes = copier.size - before;
    Object.freeze(this);
  }

  /** @internal */
  get bytes(): number {
    return this.#bytes;
  }

  /** @internal */
  get records(): readonly ToolRecord[] {
    return this.#records;
  }

  /** The tools that stand for reading the server's resources and prompts. @internal */
  get accessRecords(): readonly ToolRecord[] {
    return this.#accessRecords;
  }
}

/**
 * Makes an immutable copy of a server's catalog, to use in `step.mcp`. The planner then computes names, repaired
 * schemas, sizes, declarations and the search index once, instead of on every step.
 *
 * @example
 * const github = prepareCatalog(await client.listTools());
 * const plan = await planner.plan({ mcp: { github } });
 */
export function prepareCatalog(catalog: Catalog | PreparedCatalog): PreparedCatalog {
  if (catalog instanceof PreparedCatalog) return catalog;
  return new PreparedCatalog(catalog, [], new FrozenCopier("The catalog", LIMITS.inputBytes));
}
