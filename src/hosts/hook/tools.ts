// Finds the tool that an event is about, under the key that it has anywhere else, and adds the tool to the step.
import type { Entry } from "../../core/plan/entries";
import type { Step } from "../../core/step/types";
import { sanitiseMcpName } from "../../core/tools/names/mcp-names";
import type { Planner } from "../../runtime/planner/planner";
import { hasWildcard, matchesGlob } from "../../util/glob";
import { own } from "../../util/json";
import type { McpName } from "./clients/client";

export interface HookTool {
  /** The step with this tool in it. */
  readonly step: Step;
  readonly key: string;
  readonly isBuiltIn: boolean;
  readonly isTool: (entry: Entry) => boolean;
}

const ANY_ARGUMENTS = { type: "object" };

const sanitiseGlob = (glob: string): string => glob.replace(/[^*?]+/g, sanitiseMcpName);

/**
 * The name that a client has turned into `given`: Codex sends `my_notes` for `my-notes`. A glob among the `known` names
 * tells the separator too, as `get-*` does for `get_sum`.
 */
function originalName(given: string, known: readonly string[]): string {
  if (known.includes(given)) return given;
  const plain = sanitiseMcpName(given);
  const isSource = (name: string): boolean =>
    sanitiseMcpName(name) === plain && [...given].every((each, at) => each === "_" || each === [...name][at]);
  const exact = known.find((name) => !hasWildcard(name) && isSource(name));
  if (exact !== undefined) return exact;
  const glob = known.find((each) => hasWildcard(each) && /[-.]/.test(each) && matchesGlob(given, sanitiseGlob(each)));
  return glob === undefined || glob.includes("_") ? given : given.replaceAll("_", /[-.]/.exec(glob)![0]);
}

export function builtInTool(name: string, step: Step, planner: Planner): HookTool {
  const given = step.dynamicTools ?? [];
  const isKnown = planner.snapshot.policy.tools.has(name) || given.some((tool) => tool.name === name);
  return {
    step: { ...step, mcp: {}, dynamicTools: isKnown ? given : [...given, { name, inputSchema: ANY_ARGUMENTS }] },
    key: `functions.${name}`,
    isBuiltIn: true,
    isTool: ({ source, rawName }) => source !== "mcp" && rawName === name,
  };
}

/** A hook is not told a tool's definition. If the step has no catalog with the tool, the tool takes any arguments. */
export async function mcpTool(called: McpName, step: Step, planner: Planner): Promise<HookTool> {
  const { mcp: catalogs = {} } = step;
  const { result } = await planner.plan({ ...step, mcp: {} });
  const { names, servers } = result.namesInRules();
  const keys = names.map((name) => name.split(/\/(.*)/s));
  const server = originalName(called.server, [...Object.keys(catalogs), ...servers, ...keys.map(([first]) => first!)]);
  const catalog = planner.prepareOnce(own(catalogs, server) ?? []);
  const listed = catalog.tools.map(({ name }) => String(name));
  const mentioned = keys.flatMap(([first, rest]) =>
    rest === undefined ? first! : matchesGlob(server, first!) ? rest : [],
  );
  const name = originalName(called.tool, [...listed, ...mentioned]);
  const tools = listed.includes(name) ? catalog : planner.prepareOnce([{ name, inputSchema: ANY_ARGUMENTS }]);
  return {
    step: { ...step, mcp: { [server]: tools } },
    key: `${server}/${name}`,
    isBuiltIn: false,
    isTool: (entry) => entry.server === server && entry.rawName === name,
  };
}
