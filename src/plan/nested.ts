import { compareUtf8 } from "../common/text";
import { toolsOn, type Result } from "../engine";
import { paragraphs, signature } from "../formats/describe";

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

export function nestedTools(result: Result): NestedTool[] {
  const tools = toolsOn(result, "nested").sort((a, b) => compareUtf8(a.names.codeName, b.names.codeName));
  return tools.map((tool) => ({
    name: tool.names.identifier,
    key: tool.names.key,
    description: [tool.namespaceDescription.trim(), tool.description.trim(), signature(tool, result)].reduce(
      paragraphs,
    ),
    declaration: tool.spec!.declaration.text,
  }));
}
