import { own } from "../../util/json";
import { hintValues } from "../policy/hints";
import type { Fact, Policy } from "../policy/model";
import type { Value } from "../policy/terms";
import { NO_TOGGLES } from "../policy/toggles";
import type { Named } from "../tools/spellings";
import { definedTool } from "./source-tool";
import { Surroundings } from "./surroundings";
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
  const hints = hintValues(policy).map((fact) => fact.default as string[]);
  const around = new Surroundings([], NO_TOGGLES, hints, new Set());
  return [...policy.tools.values()].map((defined) => {
    const tool = Tool.alone(definedTool(defined, defined.namespace), action);
    return {
      names: tool.names,
      wire: tool.wire,
      read: (fact) => own(TOOL_FACTS, fact.name)!(tool, around),
    };
  });
}
