// Describes the agent's own tools to the session.
import attempt from "lodash/attempt";
import { asSchema, type FlexibleSchema } from "ai";
import { own } from "../../../util/json";
import { hintsOf } from "../shared/options";
import type { FrameworkTool } from "../shared/types";
import type { SdkTool, Settings } from "./sdk-types";

const isToolSearch = (tool: SdkTool): boolean => Symbol.for("vercel.ai.toolSearch") in tool;

/** True if the agent has the SDK's own tool search, which then loads the agent's deferred tools. */
export const hasOwnSearch = ({ tools }: Settings): boolean => Object.values(tools ?? {}).some(isToolSearch);

/** True if `toolApproval` may hold a call to the tool, or the tool has a timeout of its own. */
export function isGuardedByRun({ toolApproval, timeout }: Settings, name: string): boolean {
  const hasTimeout = typeof timeout === "object" && timeout?.tools?.[`${name}Ms`] !== undefined;
  return hasTimeout || typeof toolApproval === "function" || !!own(toolApproval ?? {}, name);
}

/** @throws the validator's error if the value does not fit the schema. */
export async function validated(schema: FlexibleSchema<unknown> | undefined, value: unknown): Promise<unknown> {
  const checked = (await asSchema(schema).validate?.(value)) ?? { success: true, value };
  if (!checked.success) throw checked.error;
  return checked.value;
}

/** The type of a tool whose calls the adapter cannot intercept. */
function hostedTypeOf(tool: SdkTool): string | undefined {
  // The SDK replaces the `execute` of its tool search.
  if (isToolSearch(tool)) return "client";
  if ((tool.execute && !tool.isProviderExecuted) || tool.experimental_toolCaller?.bind) return undefined;
  return tool.type === "provider" ? tool.id : "client";
}

/** True if a script that called the tool would bypass a feature of the SDK. */
function isGuarded(name: string, tool: SdkTool, settings: Settings): boolean {
  const callers = own(settings.experimental_toolCallers ?? {}, name) ?? tool.experimental_toolCaller;
  const isFoundBySdk = tool.deferLoading && hasOwnSearch(settings);
  const guards = [tool.needsApproval, isGuardedByRun(settings, name), tool.toModelOutput, callers, isFoundBySdk];
  return tool.type === "provider" || guards.some(Boolean);
}

function descriptionOf(name: string, { description }: SdkTool, settings: Settings): string | undefined {
  if (typeof description !== "function") return description;
  // Before the first step the context may be missing. If the function throws in a step too, the SDK reports that.
  const { toolsContext = {}, experimental_sandbox } = settings;
  const text = attempt(() => description({ context: own(toolsContext, name), experimental_sandbox }));
  return typeof text === "string" ? text : undefined;
}

export async function describeTool(name: string, tool: SdkTool, settings: Settings): Promise<FrameworkTool<SdkTool>> {
  const refine = own(settings.experimental_refineToolInput ?? {}, name);
  const schema = asSchema(tool.inputSchema);
  const parse = async (args: unknown): Promise<{ value: unknown }> => {
    const value = await validated(schema, args);
    return { value: refine ? await refine(value) : value };
  };
  return {
    native: tool,
    name,
    description: descriptionOf(name, tool, settings),
    inputSchema: await schema.jsonSchema,
    annotations: hintsOf(tool),
    deferLoading: hasOwnSearch(settings) ? undefined : tool.deferLoading,
    isGuarded: isGuarded(name, tool, settings),
    hostedAs: hostedTypeOf(tool),
    parse: schema.validate || refine ? parse : undefined,
  };
}
