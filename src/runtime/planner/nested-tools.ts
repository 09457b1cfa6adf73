// Lists the tools that Code Mode scripts can call, with their documentation.
import { toolsOn, type PlanResult } from "../../core/engine";
import { joinParagraphs, signatureMarkdown } from "../../core/tools/paragraphs";
import { LIMITS } from "../../util/limits";
import { compareUtf8 } from "../../util/text";

/** One member of `ALL_TOOLS` in the host's sandbox. */
export interface NestedTool {
  /** The tool's identifier. A script calls it as `tools[name](args)`. */
  readonly name: string;
  readonly key: string;
  /** The namespace's description, the tool's description and its declaration, as Markdown. */
  readonly description: string;
  /** The TypeScript declaration. For an MCP tool, it refers to the types in `MCP_RESULT_TYPES`. */
  readonly declaration: string;
}

export function nestedTools(result: PlanResult): NestedTool[] {
  const tools = toolsOn(result, "nested").sort((a, b) => compareUtf8(a.names.codeName, b.names.codeName));
  const repeatedBytes = tools.reduce((sum, { spec }) => sum + spec!.namespaceDescription.jsonBytes, 0);
  const introduced = new Set<string>();
  return tools.map((tool) => {
    const { namespaceDescription, declaration } = tool.spec!;
    const introduction =
      repeatedBytes > LIMITS.repeatedBytes && introduced.has(tool.names.namespace) ? "" : namespaceDescription.text;
    introduced.add(tool.names.namespace);
    return {
      name: tool.names.identifier,
      key: tool.names.key,
      description: [
        introduction.trim(),
        tool.description.trim(),
        signatureMarkdown(tool.spec!, result.encoding.declarationLabel),
      ].reduce(joinParagraphs),
      declaration: declaration.text,
    };
  });
}
