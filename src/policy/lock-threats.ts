// What a lock cannot win against while a plan is made, and so must be refused when a stack is loaded.
import isEqual from "lodash/isEqual";
import { quote } from "../common/text";
import { EVENTS } from "./events";
import { DEFINITION_ROOT } from "./facts";
import type { Touch } from "./merge";
import { factsReadBy, toolId, type Lock, type Policy, type Rule } from "./model";
import { Level } from "./terms";

export type Parts = Pick<Policy, "layers" | "facts" | "phases" | "rules" | "tools">;

export const offersMcp = ({ event }: Rule): boolean => event.type === "offer" && event.params.source === "mcp";

/** Says what another rule does to the lock, if it does anything. */
type Threat = (other: Rule, lock: Lock, policy: Parts) => string | false;

const phaseOf = (rule: Rule, { phases }: Parts): Policy["phases"][number] =>
  phases.find(({ name }) => name === rule.phase)!;
const keysOf = ({ event }: Rule, type: string): string[] => (event.type === type ? Object.keys(event.params) : []);

/** Which parameters of `shape` can cut away what a patch has set. */
const CUTS = {
  description: ["descriptionBytes"],
  parameters: ["schema", "dropKeywords", "schemaBytes", "toolBytes", "fileParameters"],
};

const THREATS: Threat[] = [
  // A sum, a budget or a set of claims is shared by all the rules that set its fact.
  ({ event: { writes } }, { rule: { event } }) =>
    writes !== undefined &&
    writes === event.writes &&
    event.type !== "setFact" &&
    `sets the fact ${quote(writes.name)}`,

  // A lock that acts is dodged by a change before it looks. One that only checks is dodged by a change afterwards.
  (other, { rule }, policy) => {
    const isBefore = phaseOf(other, policy).index < phaseOf(rule, policy).index;
    const onlyChecks = rule.event.type === "fail" || rule.event.type === "warn";
    const written: readonly string[] = EVENTS[other.event.type].writes.filter((name) => name !== "tool.status");
    const fact = isBefore !== onlyChecks && factsReadBy(rule).find(({ name }) => written.includes(name));
    return !!fact && `changes the fact ${quote(fact.name)}`;
  },

  (other, { rule }, policy) => {
    const { scope, index } = phaseOf(rule, policy);
    const isOwnHelper = (name: string): boolean => {
      const tool = policy.tools.get(toolId(name));
      return tool?.body.generated === true && tool.place.layer.index <= rule.place.layer.index;
    };
    const { type, params } = other.event;
    const brings =
      type === "offer" ||
      (type === "register" && Array.isArray(params.tools) && !(params.tools as string[]).every(isOwnHelper));
    const isLate = (scope === "tool" || scope === "entry") && phaseOf(other, policy).index > index;
    return brings && isLate && `brings tools in after the phase ${quote(rule.phase)}`;
  },

  (other, { holdsNaming }) => holdsNaming && offersMcp(other) && "names MCP tools",

  (other, { rule }) => {
    const cuts = Object.entries(CUTS).flatMap(([field, keys]) => (keysOf(rule, "patch").includes(field) ? keys : []));
    const key = keysOf(other, "shape").find((each) => cuts.includes(each));
    return key !== undefined && `reshapes tools with ${quote(key)}`;
  },
];

/** What a rule of a later layer does that would weaken the lock. */
export function threatFrom(other: Rule, lock: Lock, policy: Parts): string | undefined {
  const { writes } = other.event;
  if (writes && lock.facts.has(writes)) return `sets the fact ${quote(writes.name)}`;
  return THREATS.map((threat) => threat(other, lock, policy)).find((what) => what !== false);
}

/** The keys of a tool's definition that the core's facts are read from. */
const READ_FROM: Readonly<Record<string, string>> = {
  "tool.source": "source",
  "tool.generated": "generated",
  "tool.readOnly": "annotations",
  "tool.destructive": "annotations",
};

/** Whether a tool was redefined so that the lock sees it otherwise, or is one that the lock registers. */
export function changesTool({ name: id, before }: Touch, { rule, facts }: Lock, { tools }: Parts): boolean {
  if (rule.event.type === "register")
    return [rule.event.params.tools].flat().some((name) => toolId(String(name)) === id);
  const keys = [...facts]
    .filter(({ level }) => level === Level.raw)
    .flatMap(
      ({ name, from }) =>
        from?.flatMap(([root, key]) => (root === DEFINITION_ROOT && typeof key === "string" ? key : [])) ??
        READ_FROM[name] ??
        [],
    );
  // The shipped locks go by ids and keep those for themselves, so nothing else about a tool gets it past them.
  return !rule.place.layer.shipped && keys.some((key) => !isEqual(before.body[key], tools.get(id)!.body[key]));
}
