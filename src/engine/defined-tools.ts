import { own } from "../common/json";
import type { Fact, Policy } from "../policy/model";
import { plainName } from "../policy/shadows";
import type { Value } from "../policy/terms";
import type { Named } from "../specs/spellings";
import { definedTool } from "./source-tool";
import { Tool } from "./tool";
import { TOOL_FACTS } from "./tool-facts";

/** A tool that a pack defines, as admission would see it in any step. */
export interface DefinedTool extends Named {
  /** One of the core's tool facts. */
  read(fact: Fact): Value;
}

export function definedTools(policy: Policy): DefinedTool[] {
  const [rule] = policy.rules.values();
  const action = { rule: rule!, verdict: { holds: true, deciding: [] }, outcome: "applied" as const };
  return [...policy.tools.values()].map((defined) => {
    const tool = Tool.alone(definedTool(defined, defined.namespace), action);
    return {
      names: tool.names,
      wire: tool.wire,
      read: (fact) => own(TOOL_FACTS, plainName(fact.name))!(tool, { prefixes: [], denyEntries: () => [] }),
    };
  });
}
