import { own } from "../../../util/json";
import { hintValues } from "../../policy/hints";
import type { Fact, Policy } from "../../policy/model";
import type { Value } from "../../policy/terms";
import { NO_TOGGLES } from "../../policy/toggles";
import type { NamedTool } from "../../tools/names/spellings";
import { ToolFactContext } from "../facts/tool-fact-context";
import { TOOL_FACTS } from "../facts/tool-facts";
import { OfferedTool } from "./offered-tool";
import { definedTool } from "./source-tool";

/** A tool that a pack defines, as admission would see it in any step. */
export interface DefinedTool extends NamedTool {
  /** Reads one of the core's tool facts. */
  read(fact: Fact): Value;
}

export function definedTools(policy: Policy): DefinedTool[] {
  const [rule] = policy.rules.values();
  const offeredBy = { rule: rule!, result: { holds: true, deciding: [] }, outcome: "applied" as const };
  const hints = hintValues(policy).map((fact) => fact.default as string[]);
  const toolContext = new ToolFactContext([], NO_TOGGLES, hints, new Set());
  return [...policy.tools.values()].map((defined) => {
    const tool = OfferedTool.outsidePlan(definedTool(defined, defined.namespace), offeredBy);
    return {
      names: tool.names,
      wire: tool.wire,
      read: (fact) => own(TOOL_FACTS, fact.name)!(tool, toolContext),
    };
  });
}
