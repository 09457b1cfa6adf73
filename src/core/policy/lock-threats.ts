// What a lock cannot win against while a plan is made, and so must be refused when a stack is loaded.
import isEqual from "lodash/isEqual";
import { toArray } from "../../util/json";
import { quote } from "../../util/text";
import { EVENTS } from "./events";
import type { Patch } from "./events/tool-events";
import { DEFINITION_ROOT } from "./facts";
import type { Touch } from "./merge";
import { factsReadBy, toolId, type Lock, type Policy, type Rule, type RuleEvent } from "./model";
import { Level } from "./terms";

export type Parts = Pick<Policy, "layers" | "facts" | "phases" | "rules" | "tools">;

export const offersMcp = ({ event }: Rule): boolean => event.type === "offer" && event.params.source === "mcp";

/** Which parameters of `shape` can cut away what a patch has set. */
const CUTS = {
  description: ["descriptionBytes"],
  parameters: ["schema", "dropKeywords", "schemaBytes", "toolBytes", "fileParameters"],
};

/** Whether the event may set or omit that parameter. */
function patches({ type, params, expressions }: RuleEvent, name: string): boolean {
  const { parameters = {}, omitParameters = [] } = params as Patch;
  const isOpen = expressions.has("omitParameters") || "fact" in (expressions.get("parameters") ?? {});
  return type === "patch" && (isOpen || Object.hasOwn(parameters, name) || omitParameters.includes(name));
}

/** Gives a function that says what a rule of a later layer does to weaken the lock, if it does anything. */
export function threatsTo(
  { rule, facts, holdsNaming }: Lock,
  { phases, tools }: Parts,
): (other: Rule) => string | undefined {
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
    // A sum, a budget or a set of claims is shared by all the rules that set its fact.
    if (writes && (facts.has(writes) || (writes === event.writes && event.type !== "setFact")))
      return `sets the fact ${quote(writes.name)}`;
    // A lock that acts is dodged by a change before it looks. One that only checks is dodged by a change afterwards.
    const changed = isBefore !== onlyChecks ? EVENTS[type].writes.find((name) => stateRead.has(name)) : undefined;
    if (changed) return `changes the fact ${quote(changed)}`;
    const brings = type === "offer" || (type === "register" && !toArray(params.tools).every(isOwnHelper));
    if (brings && !isBefore && (scope === "tool" || scope === "entry"))
      return `brings tools in after the phase ${quote(rule.phase)}`;
    if (holdsNaming && offersMcp(other)) return "names MCP tools";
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

/** Whether a tool was redefined so that the lock sees it otherwise, or is one that the lock registers. */
export function changesTool({ name: id, before }: Touch, { rule, facts }: Lock, { tools }: Parts): boolean {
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
  // The shipped locks go by ids and keep those for themselves, so nothing else about a tool gets it past them.
  return !rule.place.layer.shipped && keys.some((key) => !isEqual(before.body[key], tools.get(id)!.body[key]));
}
