// Repairs a tool choice that the policy has made impossible.
import type { ModelSettings, Tool } from "@openai/agents";
import { hostedTypeOf, nameOf } from "./describe";

/** The values of `toolChoice` that force this tool. */
export function choicesFor(tool: Tool): string[] {
  if (tool.type === "computer") return [tool.name, "computer", "computer_use", "computer_use_preview"];
  const type = hostedTypeOf(tool) ?? tool.type;
  if (type === "function") return [nameOf(tool)];
  return type.startsWith("web_search") ? [tool.name, "web_search", "web_search_preview"] : [tool.name, type];
}

/**
 * A choice of a hidden tool becomes "none", because "auto" would allow tools that were not chosen.
 *
 * @param offered The choices that the agent's tools and handoffs would allow without the policy.
 * @param shown The choices that the request allows.
 */
export function repairedSettings(
  settings: ModelSettings,
  offered: readonly string[],
  shown: readonly string[],
): ModelSettings {
  if (offered.length > 0 && shown.length === 0)
    return { ...settings, toolChoice: undefined, parallelToolCalls: undefined };
  const { toolChoice = "auto" } = settings;
  const isLost =
    !["auto", "required"].includes(toolChoice) && offered.includes(toolChoice) && !shown.includes(toolChoice);
  return isLost ? { ...settings, toolChoice: "none" } : settings;
}
