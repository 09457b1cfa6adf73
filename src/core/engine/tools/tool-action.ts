// Finds the `setAction` that says what a tool's calls do.
import type { ActionDefinition } from "../../actions/types";
import { EVENTS } from "../../policy/events";
import { prevails } from "../../policy/events/precedence";
import { isAbove, type Rule } from "../../policy/model";
import type { OfferedTool, TracedState } from "./offered-tool";

/** The rules with `setAction` that held and are switched on, in the order in which they applied. */
function settersIn(state: TracedState | undefined): Rule[] {
  const runs = state?.ruleRuns.filter(
    ({ rule, outcome }) => rule.event.type === "setAction" && (outcome === "applied" || outcome === "overruled"),
  );
  return runs ? [...settersIn(state!.before), ...runs.map(({ rule }) => rule)] : [];
}

const OF_MCP_TOOL: ActionDefinition = { kind: "mcp" };
const OF_OTHER_TOOL: ActionDefinition = { kind: "other" };

/**
 * Undefined if the tool was refused before any rule could say.
 *
 * @param lock A locked rule. If given, the layers that the lock binds have no say.
 */
export function actionDefinitionOf(tool: OfferedTool, lock?: Rule): ActionDefinition | undefined {
  const isBound = ({ place: { layer } }: Rule): boolean =>
    lock !== undefined && isAbove(layer, lock.place.layer) && !layer.unlock.includes(lock.name);
  let winner: Rule | undefined;
  for (const rule of settersIn(tool.state))
    if (!isBound(rule) && prevails(rule, winner, EVENTS.setAction.merge)) winner = rule;
  if (winner) return winner.event.params as unknown as ActionDefinition;
  return !tool.isAlive ? undefined : tool.origin.source === "mcp" ? OF_MCP_TOOL : OF_OTHER_TOOL;
}
