// Reads the recordings of Codex, and converts a plan to the same form. README.md describes that form.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import type { Plan } from "../../src";

export const RELEASES = { "codex-0.147": "0.147.0", "codex-0.163": "0.163.0", "codex-0.177": "0.177.3" };

export function casesOf(pack: string) {
  const text = gunzipSync(readFileSync(join(__dirname, "cases", `${RELEASES[pack]}.jsonl.gz`))).toString();
  return text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

const LABEL = "exec tool declaration:";
const fixtureIn = (text: string) => Number(text.match(/fixture (\d+)/)?.[1] ?? 0);
const parameterNames = ({ parameters: schema }: any) =>
  schema && { params: Object.keys(schema.properties ?? {}).sort(), required: (schema.required ?? []).toSorted() };

function toRecordedTool(tool: any, step: any) {
  const { type, name, description } = tool;
  switch (type === "custom" && name === "exec" ? "exec" : type) {
    case "web_search":
      return tool;
    case "tool_search":
      return {
        type,
        ...parameterNames(tool),
        listsSources: description.split("\n").some((line) => line.startsWith("- ")),
      };
    case "exec":
      return {
        type,
        name,
        augmented: false,
        declares: description.split("\n").flatMap((line) => (line.startsWith("### `") ? [line.split("`")[1]] : [])),
      };
    case "namespace": {
      const given = [
        ...Object.values<any>(step.mcp).map((server) => server.instructions),
        ...step.dynamicTools.map((item) => item.description),
      ];
      const isGiven = description === "" || given.some((text) => text?.includes(description));
      return {
        type,
        name,
        description: isGiven ? description : undefined,
        tools: tool.tools.map((member) => toRecordedTool(member, step)),
      };
    }
    default: {
      const [own, declaration] = description.split(LABEL);
      const body =
        fixtureIn(own) || own.trim() === ""
          ? { fixture: fixtureIn(own) || null, parameters: tool.parameters }
          : parameterNames(tool);
      return { type, name, ...body, augmented: declaration !== undefined };
    }
  }
}

/** Converts a plan to the form of a recording's `expect`. */
export function observe(plan: Plan, { step, expect }: any) {
  const { input = [], tools = [] } = plan.request();
  const leading = input.flatMap((item) => item.tools);
  const seen: any = {
    tools: [...leading, ...tools].map((tool) => toRecordedTool(tool, step)),
    inInput: leading.length || undefined,
  };
  const surfaces = { nested: (entry) => entry.nestedAs, searchable: (entry) => entry.searchable && entry.id };
  for (const [surface, nameOf] of Object.entries(surfaces).filter(([name]) => name in expect)) {
    const entries = plan.entries.filter(nameOf);
    const fixtures = entries
      .map((entry) => [nameOf(entry), fixtureIn(entry.description)])
      .filter(([, number]) => number);
    seen[surface] = entries.map(nameOf).sort();
    seen[`${surface}Fixtures`] = fixtures.length > 0 ? Object.fromEntries(fixtures) : undefined;
  }
  return seen;
}
