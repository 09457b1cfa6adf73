// Writes the description that the model sees for a tool: the tool's own text, then the paragraphs that rules appended.
// Some paragraphs are generated from the rest of the plan, such as Code Mode's list of declarations.
import { abbreviate, byteLength, compareUtf8, cutToBytes } from "../../util/text";
import { toolsOn, type PlannedTool, type PlanResult, type ServerState } from "../engine";
import type { Paragraph, DescriptionSection } from "../policy/events/tool-events";
import { say } from "../policy/wording";
import { PLAIN_NAMESPACE } from "../tools/names/canonical-names";
import { joinParagraphs, signatureMarkdown, withParagraphs } from "../tools/paragraphs";
import { fencedTypeScript, MCP_RESULT_TYPES } from "../tools/schema/to-typescript";

/** Tells the model that a server is starting or has failed. The error is left out: it may contain paths or secrets. */
export function unavailableStatusText({ status }: ServerState, { wording }: PlanResult): string {
  return status === "starting" ? wording.starting : wording.failed;
}

/** True if the request sends the tool as a custom tool, which the model calls with raw text instead of JSON. */
export function takesText({ grammar }: PlannedTool, { api, encoding }: PlanResult): boolean {
  return grammar !== undefined && api === "responses" && encoding.customTools !== false;
}

function byNamespaceAndName({ names: a }: PlannedTool, { names: b }: PlannedTool): number {
  if (a.namespace === b.namespace) return compareUtf8(a.name, b.name) || compareUtf8(a.codeName, b.codeName);
  if (a.namespace === PLAIN_NAMESPACE) return -1;
  return b.namespace === PLAIN_NAMESPACE ? 1 : compareUtf8(a.namespace, b.namespace);
}

/** The `declarations` section: the description and TypeScript signature of each declared tool, by namespace. */
function declarationsSection(result: PlanResult): string {
  let text = "";
  let currentNamespace = PLAIN_NAMESPACE;
  for (const tool of toolsOn(result, "declared").sort(byNamespaceAndName)) {
    const { namespace, identifier, codeName } = tool.names;
    const { description, namespaceDescription } = tool;
    if (namespace !== currentNamespace && namespaceDescription.trim() !== "") {
      text = joinParagraphs(text, `## ${namespace}\n${namespaceDescription.trim()}`);
      currentNamespace = namespace;
    }
    const heading = `### \`${identifier}\`${identifier === codeName ? "" : ` (\`${codeName}\`)`}`;
    text = joinParagraphs(
      text,
      `${heading}\n${joinParagraphs(description.trim(), signatureMarkdown(tool.spec!, result.encoding.declarationLabel))}`,
    );
  }
  return text;
}

/** The `sources` section: a list of where searchable tools come from. Names get the bytes first, then descriptions. */
function sourcesSection(result: PlanResult, maxBytes: number): string {
  const found = new Map<string, string>();
  for (const { searchSource: name, names, namespaceDescription } of toolsOn(result, "searchable"))
    if (name && !found.get(name)) found.set(name, names.server ? namespaceDescription : "");
  for (const server of result.unavailable) {
    if (!found.has(server.name))
      found.set(server.name, say(result.wording.sourceUnavailable, { state: unavailableStatusText(server, result) }));
  }

  let bytesLeft = maxBytes + 1;
  const names = [...found.keys()].sort(compareUtf8).filter((name) => (bytesLeft -= byteLength(name) + 3) >= 0);
  const lines = names.map((name) => {
    const description = cutToBytes(found.get(name)!, Math.max(0, bytesLeft - 2));
    if (description === "") return `- ${name}`;
    bytesLeft -= byteLength(description) + 2;
    return `- ${name}: ${description}`;
  });
  return lines.join("\n");
}

const SECTIONS: Record<DescriptionSection, (tool: PlannedTool, result: PlanResult, paragraph: Paragraph) => string> = {
  signature: ({ spec }, { encoding }) => signatureMarkdown(spec!, encoding.declarationLabel),
  declarations: (_, result) => declarationsSection(result),
  mcpTypes: () => fencedTypeScript(MCP_RESULT_TYPES),
  sources: (_, result, { maxBytes = Infinity }) => sourcesSection(result, maxBytes),
};

/** Cuts a description to the provider's length limit. */
export function capDescription(text: string, { encoding }: PlanResult): string {
  return encoding.maxDescriptionLength === undefined ? text : abbreviate(text, encoding.maxDescriptionLength);
}

/** A tool's full description, including the paragraphs that rules appended. */
export function renderDescription(tool: PlannedTool, result: PlanResult): string {
  const whole =
    tool.fullDescription ??
    withParagraphs(
      tool.description,
      tool.appended,
      (part) => part.section && SECTIONS[part.section](tool, result, part),
    );
  return capDescription(whole, result);
}
