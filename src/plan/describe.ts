import { byteLength, compareUtf8, cutToBytes } from "../common/text";
import type { Params } from "../engine/params";
import type { Tool } from "../engine/tool";
import type { Section } from "../policy/events";
import { PLAIN_NAMESPACE } from "../specs/names";
import { MCP_RESULT_TYPES } from "../specs/typescript";
import type { ServerState, View } from "./view";

const fenced = (code: string): string => `\`\`\`ts\n${code}\n\`\`\``;
const paragraphs = (first: string, second: string): string =>
  first === "" || second === "" ? first + second : `${first}\n\n${second}`;

/** What the model is told of a server that has no tools for now. The cause may hold paths or secrets, so it is left out. */
export function unavailability({ status }: ServerState): string {
  return status === "starting"
    ? "is still starting, so its tools are not available yet"
    : "failed, so its tools are not available now";
}

function signature(tool: Tool, view: View): string {
  const label = view.encoding.declarationLabel;
  return (label ? `${label}\n` : "") + fenced(tool.spec!.declaration.text);
}

function byNamespaceAndName({ identity: { names: a } }: Tool, { identity: { names: b } }: Tool): number {
  if (a.namespace === b.namespace) return compareUtf8(a.name, b.name) || compareUtf8(a.codeName, b.codeName);
  return a.namespace === PLAIN_NAMESPACE
    ? -1
    : b.namespace === PLAIN_NAMESPACE
      ? 1
      : compareUtf8(a.namespace, b.namespace);
}

function declarations(view: View): string {
  let text = "";
  let introduced = PLAIN_NAMESPACE;
  for (const tool of view.on("declared").sort(byNamespaceAndName)) {
    const { namespace, identifier, codeName } = tool.identity.names;
    const { description, namespaceDescription } = tool.spec!;
    if (namespace !== introduced && namespaceDescription.trim() !== "") {
      text = paragraphs(text, `## ${namespace}\n${namespaceDescription.trim()}`);
      introduced = namespace;
    }
    const heading = `### \`${identifier}\`${identifier === codeName ? "" : ` (\`${codeName}\`)`}`;
    text = paragraphs(text, `${heading}\n${paragraphs(description.trim(), signature(tool, view))}`);
  }
  return text;
}

function sources(view: View, maxBytes: number): string {
  const found = new Map<string, string>();
  for (const { offer, entrance, spec } of view.on("searchable")) {
    const name =
      offer.connector?.name ||
      offer.server ||
      ((offer.defined?.body.searchSource as string | undefined) ?? entrance.params.searchSource);
    if (name && !found.get(name)) found.set(name, offer.server ? spec!.namespaceDescription : "");
  }
  for (const server of view.unavailable)
    if (!found.has(server.name)) found.set(server.name, `This server ${unavailability(server)}.`);

  let room = maxBytes + 1;
  const names = [...found.keys()].sort(compareUtf8).filter((name) => (room -= byteLength(name) + 3) >= 0);
  const lines = names.map((name) => {
    const description = cutToBytes(found.get(name)!, Math.max(0, room - 2));
    if (description === "") return `- ${name}`;
    room -= byteLength(description) + 2;
    return `- ${name}: ${description}`;
  });
  return lines.join("\n");
}

const SECTIONS: Record<Section, (tool: Tool, view: View, part: Params["append"]) => string> = {
  signature,
  declarations: (_, view) => declarations(view),
  mcpTypes: () => fenced(MCP_RESULT_TYPES),
  sources: (_, view, { maxBytes = Infinity }) => sources(view, maxBytes),
};

/** A tool's description with all that rules appended to it. */
export function describe(tool: Tool, view: View): string {
  let text = (tool.spec ?? tool.offer).description;
  if (!tool.appended) return text;
  for (const part of tool.appended) {
    const body = part.section && SECTIONS[part.section](tool, view, part);
    if (body !== "") text = paragraphs(text, body && part.text ? `${part.text}\n${body}` : (body ?? part.text ?? ""));
  }
  return text;
}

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

export function nestedTools(view: View): NestedTool[] {
  const tools = view.on("nested").sort((a, b) => compareUtf8(a.identity.names.codeName, b.identity.names.codeName));
  return tools.map((tool) => {
    const { namespaceDescription, description, declaration } = tool.spec!;
    return {
      name: tool.identity.names.identifier,
      key: tool.offer.key,
      description: [namespaceDescription.trim(), description.trim(), signature(tool, view)].reduce(paragraphs),
      declaration: declaration.text,
    };
  });
}
