import { LIMITS } from "../../util/limits";
import { compareUtf8 } from "../../util/text";
import { toolsOn, type PlanResult } from "../engine";
import { paragraphs, signature } from "../tools/paragraphs";

/** One member of `ALL_TOOLS` in the host's sandbox. */
export interface NestedTool {
  /** What code calls it: `tools[name]`. */
  readonly name: string;
  readonly key: string;
  /** Its namespace's description, its own, and its declaration. */
  readonly description: string;
  /** TypeScript. That of an MCP tool refers to `MCP_RESULT_TYPES`. */
  readonly declaration: string;
}

export function nestedTools(result: PlanResult): NestedTool[] {
  const tools = toolsOn(result, "nested").sort((a, b) => compareUtf8(a.names.codeName, b.names.codeName));
  const repeated = tools.reduce((sum, { spec }) => sum + spec!.namespaceDescription.jsonBytes, 0);
  const introduced = new Set<string>();
  return tools.map((tool) => {
    const { namespaceDescription, declaration } = tool.spec!;
    const introduction =
      repeated > LIMITS.repeatedBytes && introduced.has(tool.names.namespace) ? "" : namespaceDescription.text;
    introduced.add(tool.names.namespace);
    return {
      name: tool.names.identifier,
      key: tool.names.key,
      description: [
        introduction.trim(),
        tool.description.trim(),
        signature(tool.spec!, result.encoding.declarationLabel),
      ].reduce(paragraphs),
      declaration: declaration.text,
    };
  });
}
