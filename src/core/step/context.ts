// The first stage of planning: validates the caller's step, checks its size, and copies it into a `StepContext`.
import { InvalidStepError, LimitExceededError } from "../../util/errors";
import { isArray, isObject, type JsonObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { SharedText } from "../../util/shared-text";
import { compareUtf8 } from "../../util/text";
import { validator } from "../../util/validate";
import { PreparedCatalog } from "./catalog";
import { FrozenCopier, recordTool, type ToolRecord } from "./frozen-copy";
import { STEP_SCHEMA } from "./schema";
import type { Api, DynamicFunction, Exposure, Step } from "./types";

/** A tool that the host supplies and runs: one of the step's `extensionTools` or `dynamicTools`. */
export interface HostTool extends ToolRecord {
  /** Empty if the tool has no namespace. */
  readonly namespace: string;
  readonly namespaceDescription: SharedText;
  readonly exposure: Exposure;
}

/** A validated copy of a step, which the caller can no longer change. */
export interface StepContext {
  readonly api: Api;
  /** The object that facts are read from: the step, with `dynamicTools` flattened into one list. */
  readonly data: JsonObject;
  /** Each server's catalog, sorted by the server's name. */
  readonly servers: ReadonlyMap<string, PreparedCatalog>;
  /** True if every catalog came from `prepareCatalog`, so that later steps may pass the same objects. */
  readonly isPrepared: boolean;
  /** False if the step contains a value that JSON cannot represent, such as NaN. */
  readonly isJson: boolean;
  /** The step's approximate size, not counting catalogs that came from `prepareCatalog`. */
  readonly bytes: number;
  readonly extension: readonly HostTool[];
  readonly dynamic: readonly HostTool[];
  /** Keys of the tools that search has loaded, oldest first, without duplicates. */
  readonly loadedTools: readonly string[];
}

const validateStep = validator(STEP_SCHEMA);

/** Counts the tools in a list, catalog or namespace that has not been validated yet. */
function toolCount(container: unknown): number {
  if (isArray(container)) return container.length;
  if (!isObject(container)) return 0;
  const own = isArray(container.tools)
    ? container.tools.length
    : isObject(container.result)
      ? toolCount(container.result.tools)
      : 1;
  return own + toolCount(container.leftOut);
}

/** Checks the numbers of servers and tools. It runs before validation, so that a huge step is refused quickly. */
export function checkCounts({ mcp, extensionTools, dynamicTools, loadedTools, calledTools }: JsonObject): void {
  const servers = isObject(mcp) ? Object.keys(mcp) : [];
  if (servers.length > LIMITS.servers) throw new LimitExceededError("The step", LIMITS.servers, "MCP servers");
  const containers = [
    ...Object.values(isObject(mcp) ? mcp : {}),
    extensionTools,
    ...(isArray(dynamicTools) ? dynamicTools : []),
  ];
  const tools = containers.reduce<number>((sum, container) => sum + toolCount(container), 0);
  if (Math.max(tools, toolCount(loadedTools), toolCount(calledTools)) > LIMITS.tools)
    throw new LimitExceededError("The step", LIMITS.tools, "tools");
  servers.forEach(checkNameLength);
}

function checkNameLength(name: string): string {
  if (name.length <= LIMITS.nameLength) return name;
  throw new LimitExceededError("The name of a server or namespace", LIMITS.nameLength, "characters");
}

/** @throws InvalidStepError, LimitExceededError */
export function readStep(input: unknown): StepContext {
  if (isObject(input)) checkCounts(input);
  const problems = validateStep(input);
  if (problems.length > 0) throw new InvalidStepError(problems);

  const { mcp = {}, extensionTools = [], dynamicTools = [], ...rest } = input as Step;
  const copier = new FrozenCopier("The step", LIMITS.inputBytes);
  const data = copier.copy(rest) as JsonObject;
  const servers = new Map<string, PreparedCatalog>();
  for (const [name, catalog] of Object.entries(mcp).sort(([a], [b]) => compareUtf8(a, b))) {
    try {
      servers.set(
        name,
        catalog instanceof PreparedCatalog ? catalog : new PreparedCatalog(catalog, ["mcp", name], copier),
      );
    } catch (error) {
      if (!(error instanceof InvalidStepError)) throw error;
      problems.push(...error.problems);
    }
  }
  if (problems.length > 0) throw new InvalidStepError(problems);

  const inNamespace = (name = "", description = ""): Pick<HostTool, "namespace" | "namespaceDescription"> => ({
    namespace: checkNameLength(name),
    namespaceDescription: new SharedText(copier.copy(description) as string),
  });
  const dynamicTool = (tool: DynamicFunction, namespace = inNamespace()): HostTool => ({
    ...recordTool(tool, 0, copier),
    ...namespace,
    exposure: tool.exposure ?? (tool.deferLoading ? "deferred" : "direct"),
  });
  const extension = extensionTools.map((tool) => ({
    ...recordTool(tool, 0, copier),
    ...inNamespace(tool.namespace, tool.namespaceDescription),
    exposure: tool.exposure ?? "direct",
  }));
  const dynamic = dynamicTools.flatMap((item) => {
    if (item.type !== "namespace") return [dynamicTool(item)];
    const namespace = inNamespace(item.name, item.description);
    return item.tools.map((tool) => dynamicTool(tool, namespace));
  });
  const definitions = (tools: readonly HostTool[]): JsonObject[] => tools.map((tool) => tool.definition);
  return {
    api: rest.provider?.api ?? "responses",
    data: {
      ...data,
      mcp: Object.fromEntries(servers),
      extensionTools: definitions(extension),
      dynamicTools: definitions(dynamic),
    },
    servers,
    isPrepared: Object.values(mcp).every((catalog) => catalog instanceof PreparedCatalog),
    isJson: copier.isJson,
    bytes: copier.size,
    extension,
    dynamic,
    loadedTools: [...new Set(rest.loadedTools?.toReversed())].reverse(),
  };
}
