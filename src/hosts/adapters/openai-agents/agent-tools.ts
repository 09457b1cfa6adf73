// Agents as tools. `asTool` keeps its agent in a closure, so the policy can reach that agent only if it was wrapped
// before `asTool` was called.
import type { Agent, Tool } from "@openai/agents";
import { SpecplanError } from "../../../util/errors";
import { quote } from "../../../util/text";
import { sdkOfTool, type Sdk } from "./sdk";

/** The `invoke` functions of the tools that wrapped agents have made. A copy of a tool keeps its `invoke`. */
const wrappedInvokes = new WeakSet<object>();

const toolAgents = new WeakSet<Agent>();

export function markAsWrapped(agent: Agent, tool: { invoke: object }): void {
  toolAgents.add(agent);
  wrappedInvokes.add(tool.invoke);
}

/** True for a wrapped agent of which `asTool` has made a tool. */
export const servesAsTool = (agent: Agent): boolean => toolAgents.has(agent);

/** Only `asTool` gives a tool the method `on`. */
export const isAgentTool = (tool: Tool): boolean => "on" in tool && typeof tool.on === "function";

/** The agents that the tool can run. The SDK lists them only to a run's context, when it saves the run. */
function agentsBehind({ Agent, RunContext, RunState }: Sdk, tool: Tool): Agent[] {
  const [holder, context] = [new Agent({ name: "holder", tools: [tool] }), new RunContext()];
  const agents: Agent[] = [];
  Object.assign(context, {
    _toJSONForRunState(names: ReadonlyMap<Agent, string>) {
      agents.push(...names.keys());
      return context.toJSON();
    },
  });
  new RunState(context, "", holder, 1).toJSON();
  return agents.filter((agent) => agent !== holder);
}

/** A sandbox agent gets its tools from its `capabilities`. */
const hasTools = (agent: Agent): boolean =>
  agent.tools.length > 0 || agent.mcpServers.length > 0 || "capabilities" in agent;

async function checkAgentTool(tool: Tool): Promise<void> {
  if (tool.type !== "function" || !isAgentTool(tool) || wrappedInvokes.has(tool.invoke)) return;
  const sdk = await sdkOfTool(tool);
  const agents = sdk ? agentsBehind(sdk, tool) : [];
  if (agents.length > 0 && !agents.some(hasTools)) return;
  throw new SpecplanError(
    "invalid_call",
    `The tool ${quote(tool.name)} runs an agent whose own tools would pass no policy. ` +
      "Make the tool with withPolicy(session, agent).asTool(...).",
  );
}

/**
 * Checks the tools of the agent's request, and those of every agent that a handoff can reach. A run then fails at its
 * start, and not halfway.
 *
 * @throws SpecplanError if a tool runs an agent that may have tools, and is not under a policy.
 */
export async function checkAgentTools(agent: Agent, tools: readonly Tool[]): Promise<void> {
  const reached = new Set([agent]);
  for (const { handoffs } of reached)
    for (const target of handoffs) reached.add("onInvokeHandoff" in target ? target.agent : target);
  for (const tool of new Set([...tools, ...[...reached].flatMap((each) => each.tools)])) await checkAgentTool(tool);
}
