// Translates between the items of a request's `tools` and the plan. An item is a runnable tool, a plain definition of a
// function, or a tool that the provider runs.
import { Runnable } from "@langchain/core/runnables";
import { isLangChainTool, type StructuredToolInterface } from "@langchain/core/tools";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { bodyOf, requestToolName, schemaOf, webToolKeyOf } from "../../../providers/request-tools";
import { compact, isObject, withoutKeys, type JsonObject } from "../../../util/json";
import { hintsOf } from "../shared/options";
import type { FrameworkTool, ShownTool } from "../shared/types";
import { parseArguments } from "./parsing";

export const isRunnableTool = (tool: unknown): tool is StructuredToolInterface => Runnable.isRunnable(tool);

/** The type of a tool that the provider runs. Gemini's tools have their type as a key. */
export function hostedTypeOf(tool: object): string | undefined {
  if (isRunnableTool(tool) || isLangChainTool(tool)) return undefined;
  const definition = tool as JsonObject;
  const { type, name } = definition;
  if (typeof type === "string") return type === "function" || type === "custom" ? undefined : type;
  return typeof name === "string" ? undefined : (webToolKeyOf(definition) ?? Object.keys(tool)[0]);
}

export const nameOf = (tool: object): string =>
  isRunnableTool(tool) ? tool.name : (requestToolName(tool) ?? hostedTypeOf(tool) ?? "");

/** By default LangChain describes a zod schema's output, in which a parameter with a default is required. */
const inputSchemaOf = ({ schema }: Pick<StructuredToolInterface, "schema">): unknown =>
  toJsonSchema(schema, { io: "input" });

/** @param hasGuards True if other middleware acts on tool calls. */
export function describeTool(tool: object, hasGuards: boolean): FrameworkTool<object> {
  const common = { native: tool, name: nameOf(tool), annotations: hintsOf(tool) };
  const hostedAs = hostedTypeOf(tool);
  if (hostedAs !== undefined) return { ...common, hostedAs };
  if (!isRunnableTool(tool)) {
    const body = bodyOf(tool as JsonObject);
    const inputSchema = isLangChainTool(tool) ? inputSchemaOf(tool) : schemaOf(body);
    return { ...common, description: body.description as string | undefined, inputSchema, isGuarded: true };
  }
  // A headless tool pauses the run until a browser has answered, and a script cannot pause.
  const isHeadless = "metadata" in tool && isObject(tool.metadata) && tool.metadata.headlessTool === true;
  return {
    ...common,
    description: tool.description,
    inputSchema: inputSchemaOf(tool),
    isGuarded: hasGuards || tool.returnDirect || isHeadless,
    parse: (args) => parseArguments(tool, args),
  };
}

/** A provider would get a plain definition's hints as an unknown key. */
export const withoutHints = (tool: object): object =>
  "annotations" in tool && !isLangChainTool(tool) ? withoutKeys(tool, ["annotations"]) : tool;

/** The item for the request. LangChain lets middleware replace a runnable tool only with a plain definition. */
export function definitionOf({ name, description, inputSchema, frameworkTool }: ShownTool<object>): object {
  if (!frameworkTool) return { type: "function", function: { name, description, parameters: inputSchema } };
  const tool = withoutHints(frameworkTool.native);
  if (description === undefined && inputSchema === undefined) return tool;
  if (isLangChainTool(tool)) {
    const { description: given, schema, extras } = tool as StructuredToolInterface;
    return compact({ name, description: description ?? given, schema: inputSchema ?? schema, extras });
  }
  const body = bodyOf(tool as JsonObject);
  const schemaKey = "input_schema" in body ? "input_schema" : "parameters";
  const edited = { ...body, ...compact({ description, [schemaKey]: inputSchema }) };
  return body === tool ? edited : { ...tool, ["function" in tool ? "function" : "custom"]: edited };
}
