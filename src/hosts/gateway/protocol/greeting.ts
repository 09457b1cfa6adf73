// What the gateway tells a client when it connects: its capabilities, and the instructions of its servers.
import type { ServerCapabilities } from "@modelcontextprotocol/server";
import type { PlannedTool, PlanResult } from "../../../core/engine";
import { say } from "../../../core/policy/wording";
import { compact } from "../../../util/json";
import { quote } from "../../../util/text";

export const ALL_CAPABILITIES: ServerCapabilities = {
  tools: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  prompts: { listChanged: true },
  completions: {},
  logging: {},
};

export interface ClientGreeting {
  /** The capabilities that the client is not told of. Some clients give their model extra tools for resources. */
  readonly unusedCapabilities: readonly (keyof ServerCapabilities)[];
  readonly instructions?: string;
}

const isReachable = ({ source, listed, searchable, nested }: PlannedTool): boolean =>
  source === "mcp" && (listed || searchable || nested);

/** The instructions of each server that has a tool, resources or prompts within the model's reach. */
function instructionsOf({ tools, wording }: PlanResult): string | undefined {
  const byServer = new Map(
    tools.filter(isReachable).map(({ names, namespaceDescription }) => [names.server, namespaceDescription]),
  );
  const sections = [...byServer]
    .filter(([, text]) => text !== "")
    .map(([server, text]) => `${say(wording.serverInstructions, { name: quote(server) })}\n${text}`);
  return sections.length > 0 ? sections.join("\n\n") : undefined;
}

/** @param plan Undefined if planning has failed. */
export function greetingOf(plan: PlanResult | undefined): ClientGreeting {
  const [hasResources, hasPrompts] = [plan?.encoding.resourceServers?.length, plan?.encoding.promptServers?.length];
  const unusedCapabilities = [
    ...(hasResources ? [] : (["resources"] as const)),
    ...(hasPrompts ? [] : (["prompts"] as const)),
    ...(hasResources || hasPrompts ? [] : (["completions"] as const)),
  ];
  return compact({ unusedCapabilities, instructions: plan && instructionsOf(plan) });
}
