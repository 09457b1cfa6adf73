import { deepFreeze, isObject, NONE, type JsonObject } from "../../../util/json";
import type { Encoding } from "../../policy/events/plan-events";
import type { Reason } from "../../policy/terms";
import { signatureMarkdown, withParagraphs } from "../../tools/paragraphs";
import type { ToolSpec } from "../../tools/tool-spec";
import type { PlannedTool } from "../result";
import type { OfferedTool } from "./offered-tool";

const ONE_STRING = deepFreeze({
  type: "object",
  properties: { input: { type: "string" } },
  required: ["input"],
  additionalProperties: false,
});

/** A custom tool that is sent as a function takes its text in `input`, unless the tool has its own schema. */
function parametersOf({ origin }: OfferedTool, spec: ToolSpec | undefined): JsonObject {
  if (origin.kind === "custom" && origin.inputSchema === undefined) return ONE_STRING;
  return spec?.parameters ?? (isObject(origin.inputSchema) ? origin.inputSchema : {});
}

export function plannedTool(
  tool: OfferedTool,
  encoding: Encoding,
  reason: Reason,
  denyEntries: readonly string[] = NONE,
): PlannedTool {
  const { origin, state, spec, isRegistered } = tool;
  const { body } = origin.defined ?? {};
  const isCallable = isRegistered && origin.source !== "hosted";
  const app = origin.connector?.name ?? "";
  const description = spec ? spec.description : origin.description;
  const standsAlone = state.appended.every(({ section }) => section === undefined || section === "signature");
  // The fields that rendering a request reads come first, so that they lie together in memory.
  return Object.freeze({
    listed: isRegistered && state.listed,
    source: origin.source,
    last: state.last,
    kind: origin.kind,
    wire: tool.wire,
    fullDescription: standsAlone
      ? withParagraphs(
          description,
          state.appended,
          ({ section }) => section && signatureMarkdown(spec!, encoding.declarationLabel),
        )
      : undefined,
    parameters: parametersOf(tool, spec),
    grammar: spec?.grammar,
    namespaceDescription: spec ? spec.namespaceDescription.text : "",
    searchable: isCallable && state.searchable,
    nested: isCallable && state.nested,
    declared: isCallable && state.declared,
    names: tool.names,
    status: state.status,
    exposure: state.exposure,
    reason,
    outcome: tool.outcome,
    denyEntries,
    loadedOrder: tool.loadedOrder,
    title: origin.title,
    description,
    appended: state.appended.length > 0 ? deepFreeze(state.appended) : NONE,
    annotations: isObject(origin.definition.annotations) ? origin.definition.annotations : undefined,
    patch: deepFreeze(state.patch),
    app,
    keywords: body?.keywords as string | undefined,
    searchSource:
      app || origin.server || ((body?.searchSource as string | undefined) ?? tool.batch.params.searchSource),
    definition: origin.definition,
    spec,
  });
}
