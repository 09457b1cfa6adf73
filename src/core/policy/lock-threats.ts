// Most conflicts with a locked rule are settled while planning: the lock wins. This file finds the rules and tool
// definitions that a lock could not win against, so that they are refused when the stack is loaded.
import isEqual from "lodash/isEqual";
import { toArray } from "../../util/json";
import { quote } from "../../util/text";
import { EVENTS } from "./events";
import type { Patch } from "./events/tool-events";
import { DEFINITION_ROOT } from "./fact-declaration";
import { revealingFact, threatToHistory } from "./history-threats";
import type { LayerChange } from "./merge";
import { factsReadBy, toolId, type Lock, type Policy, type Rule, type RuleEvent } from "./model";
import { Level } from "./terms";

/** The parts of a policy that are compiled before its locks are checked. */
export type PolicyParts = Pick<Policy, "layers" | "facts" | "phases" | "rules" | "tools">;

export const offersMcp = ({ event }: Rule): boolean => event.type === "offer" && event.params.source === "mcp";

/** Which parameters of `shape` can cut away what a patch has set. */
const CUTS = {
  description: ["descriptionBytes"],
  parameters: ["schema", "dropKeywords", "schemaBytes", "toolBytes", "fileParameters"],
};

/** Whether the event may set or omit the named parameter. */
function patches({ type, params, expressions }: RuleEvent, name: string): boolean {
  const { parameters = {}, omitParameters = [] } = params as Patch;
  const dependsOnFacts = expressions.has("omitParameters") || "fact" in (expressions.get("parameters") ?? {});
  return type === "patch" && (dependsOnFacts || Object.hasOwn(parameters, name) || omitParameters.includes(name));
}

/** Returns a function that describes how a later layer's rule weakens the lock, or gives undefined if it does not. */
export function threatsTo(lock: Lock, policy: PolicyParts): (other: Rule) => string | undefined {
  const [{ rule, protectsNaming }, { phases, tools }] = [lock, policy];
  const { event, place } = rule;
  const { scope, index } = phases.find(({ name }) => name === rule.phase)!;
  const earlier = new Set(phases.slice(0, index).map(({ name }) => name));
  const stateRead = new Set(factsReadBy(rule).flatMap(({ name }) => (name === "tool.status" ? [] : name)));
  const onlyChecks = event.type === "fail" || event.type === "warn";
  const cuts = Object.entries(CUTS).flatMap(([field, keys]) =>
    event.type === "patch" && field in event.params ? keys : [],
  );
  const isOwnHelper = (name: unknown): boolean => {
    const tool = tools.get(toolId(String(name)));
    return tool?.body.generated === true && tool.place.layer.index <= place.layer.index;
  };

  return (other) => {
    const { type, params, writes } = other.event;
    const isBefore = earlier.has(other.phase);
    const ofHistory = threatToHistory(other, lock, policy);
    if (ofHistory) return ofHistory;
    const revealing = revealingFact(other, rule);
    if (revealing) return `shows ${quote(revealing.name)} in its message`;
    // A sum, a budget or a set of claims is shared by all the rules that set its fact.
    if (writes && writes === event.writes && event.type !== "setFact") return `sets the fact ${quote(writes.name)}`;
    // A change before its phase evades a lock that acts on tools. A change after it evades a lock that only checks.
    const changed = isBefore !== onlyChecks ? EVENTS[type].writes.find((name) => stateRead.has(name)) : undefined;
    if (changed) return `changes the fact ${quote(changed)}`;
    const addsTools = type === "offer" || (type === "register" && !toArray(params.tools).every(isOwnHelper));
    if (addsTools && !isBefore && (scope === "tool" || scope === "entry"))
      return `offers tools after the phase ${quote(rule.phase)}`;
    if (protectsNaming && offersMcp(other)) return "names MCP tools";
    if (type === "bind" && patches(event, params.name as string)) return `binds the parameter ${quote(params.name)}`;
    const cut = type === "shape" ? cuts.find((key) => key in params) : undefined;
    return cut && `reshapes tools with ${quote(cut)}`;
  };
}

/** The keys of a tool's definition that the core's facts are read from. */
const READ_FROM: Readonly<Record<string, string>> = {
  "tool.source": "source",
  "tool.generated": "generated",
  "tool.readOnly": "annotations",
  "tool.destructive": "annotations",
  "tool.parameters": "inputSchema",
};

/** Whether a redefined tool now gives the lock other facts, or is a tool that the lock registers. */
export function changesTool({ name: id, before }: LayerChange, { rule, facts }: Lock, { tools }: PolicyParts): boolean {
  if (rule.event.type === "register")
    return toArray(rule.event.params.tools).some((name) => toolId(String(name)) === id);
  const keys = [...facts]
    .filter(({ level }) => level === Level.raw)
    .flatMap(
      ({ name, from }) =>
        from?.flatMap(([root, key]) => (root === DEFINITION_ROOT && typeof key === "string" ? key : [])) ??
        READ_FROM[name] ??
        [],
    );
  if (rule.event.type === "bind") keys.push("inputSchema");
  // The shipped locks match tools by id, and protect those ids, so no other change to a tool can evade them.
  return !rule.place.layer.shipped && keys.some((key) => !isEqual(before.body[key], tools.get(id)!.body[key]));
}
