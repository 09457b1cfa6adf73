// Describes the agent's tools to the plan.
import type { Agent, FunctionTool, RunContext, Tool } from "@openai/agents";
import { hintsOf } from "../shared/options";
import type { FrameworkTool } from "../shared/types";
import { isAgentTool } from "./agent-tools";
import { hasValidator, parseInput } from "./invocation";
import { isLocalTool, LOCAL_SCHEMAS } from "./local-tools";
import { originOf } from "./mcp-servers";
import { sdkOfTool, type Sdk } from "./sdk";
import { acceptedSchema } from "./strict-schemas";

/** `toolNamespace` keeps a tool's namespace under symbols that the SDK does not export. */
function symbolValue(tool: Tool, description: string): string | undefined {
  const symbol = Object.getOwnPropertySymbols(tool).find((each) => each.description === description);
  return symbol && (Reflect.get(tool, symbol) as string);
}

const namespaceOf = (tool: Tool): string | undefined => symbolValue(tool, "functionToolNamespace");

export function qualifiedName(name: string, namespace: string | undefined): string {
  // The API puts a deferred tool that has no namespace in a namespace of the tool's own name.
  return namespace && namespace !== name ? `${namespace}.${name}` : name;
}

export const nameOf = (tool: Tool): string => qualifiedName(tool.name, namespaceOf(tool));

/** The provider's type of a tool that the provider runs. */
export function hostedTypeOf(tool: Tool): string | undefined {
  if (tool.type === "function" || isLocalTool(tool)) return undefined;
  const type: unknown = tool.type === "hosted_tool" ? tool.providerData?.type : undefined;
  return typeof type === "string" ? type : tool.type;
}

interface Surroundings {
  readonly agent: Agent;
  readonly sdk: Sdk;
  readonly runContext: RunContext;
  /** True if the agent has the SDK's tool search, which then loads the deferred tools. */
  readonly hasSearch: boolean;
}

/** True if the SDK may end the run with this tool's output. A script would pass that output to the model instead. */
export const mayEndRun = ({ toolUseBehavior: behavior }: Agent, name: string): boolean =>
  typeof behavior === "function" || (typeof behavior === "object" && behavior.stopAtToolNames.includes(name));

/** True if the SDK checks each call or output of the tool, may pause inside the tool, or ends the run after it. */
async function isGuarded(sdk: Sdk, tool: FunctionTool, { agent, runContext }: Surroundings): Promise<boolean> {
  if (tool.inputGuardrails?.length || tool.outputGuardrails?.length || isAgentTool(tool)) return true;
  if (tool.allowedCallers?.includes("programmatic") === false) return true;
  if (mayEndRun(agent, tool.name) || mayEndRun(agent, nameOf(tool))) return true;
  return !sdk.hasDynamicFunctionToolApprovalPolicy(tool) && tool.needsApproval(runContext, {} as never);
}

export async function describe(tool: Tool, surroundings: Surroundings): Promise<FrameworkTool<Tool>> {
  const basics = { native: tool, name: nameOf(tool), annotations: hintsOf(tool) };
  if (isLocalTool(tool)) return { ...basics, inputSchema: LOCAL_SCHEMAS[tool.type], isGuarded: true };
  if (tool.type !== "function") return { ...basics, hostedAs: hostedTypeOf(tool) };

  const sdk = (await sdkOfTool(tool)) ?? surroundings.sdk;
  const namespace = namespaceOf(tool);
  const parse: FrameworkTool<Tool>["parse"] = (args) => {
    const parsed = parseInput(sdk, tool, JSON.stringify(args));
    if (!parsed.success) throw parsed.error;
    return parsed;
  };
  return {
    ...basics,
    ...(namespace && {
      namespace: { name: namespace, description: symbolValue(tool, "functionToolNamespaceDescription") },
      rawName: tool.name,
    }),
    ...originOf(tool),
    description: tool.description,
    inputSchema: acceptedSchema(tool),
    deferLoading: tool.deferLoading && !surroundings.hasSearch,
    isGuarded: await isGuarded(sdk, tool, surroundings),
    parse: hasValidator(sdk, tool) ? parse : undefined,
  };
}
