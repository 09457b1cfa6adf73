import { deepFreeze, isObject, type JsonObject } from "../common/json";
import type { Reason } from "../policy/terms";
import type { ToolSpec } from "../specs/tool-spec";
import type { PlannedTool } from "./result";
import type { Tool } from "./tool";

const NONE: readonly never[] = Object.freeze([]);
const ONE_STRING = deepFreeze({
  type: "object",
  properties: { input: { type: "string" } },
  required: ["input"],
  additionalProperties: false,
});

/** A custom tool that is sent as a function takes its text in `input`, unless it has a schema for that. */
function parametersOf({ origin }: Tool, spec: ToolSpec | undefined): JsonObject {
  if (origin.kind === "custom" && origin.inputSchema === undefined) return ONE_STRING;
  return spec?.parameters ?? (isObject(origin.inputSchema) ? origin.inputSchema : {});
}

export function plannedTool(tool: Tool, reason: Reason, denyEntries: readonly string[] = NONE): PlannedTool {
  const { origin, state, spec, isRegistered } = tool;
  const { body } = origin.defined ?? {};
  const isCallable = isRegistered && origin.source !== "hosted";
  const app = origin.connector?.name ?? "";
  return Object.freeze({
    names: tool.names,
    wire: tool.wire,
    source: origin.source,
    kind: origin.kind,
    status: state.status,
    exposure: state.exposure,
    reason,
    outcome: tool.outcome,
    denyEntries,
    listed: isRegistered && state.listed,
    searchable: isCallable && state.searchable,
    nested: isCallable && state.nested,
    declared: isCallable && state.declared,
    last: state.last,
    loadedOrder: tool.loadedOrder,
    title: origin.title,
    description: spec ? spec.description : origin.description,
    namespaceDescription: spec ? spec.namespaceDescription.text : "",
    appended: state.appended.length > 0 ? deepFreeze(state.appended) : NONE,
    parameters: parametersOf(tool, spec),
    grammar: spec?.grammar,
    patch: deepFreeze(state.patch),
    app,
    keywords: body?.keywords as string | undefined,
    searchSource:
      app || origin.server || ((body?.searchSource as string | undefined) ?? tool.batch.params.searchSource),
    spec,
  });
}
