// Builds the list of tools that the SDK gets from a plan.
import type { HostedTool, Tool } from "@openai/agents";
import { getOrInsert } from "../../../util/caches";
import { toArray } from "../../../util/json";
import { hostedTypeOf, nameOf } from "./describe";
import { gateFunctionTool } from "./function-tools";
import { isHostedServer, isSearch, narrowedServer } from "./hosted-tools";
import { isLocalTool, LocalToolGate, type LocalTool } from "./local-tools";
import { sessionTool } from "./session-tools";
import type { Gate } from "./gate";

const isDeferred = (tool: Tool): boolean =>
  tool.type === "function"
    ? tool.deferLoading === true
    : isHostedServer(tool) && tool.providerData?.defer_loading === true;

/** The tools that the plan must know. Of two with one name the last wins, as in the SDK, unless one is hosted. */
export function plannedTools(tools: readonly Tool[]): Tool[] {
  const byName = new Map<string, Tool>();
  for (const tool of tools.filter((each) => !isSearch(each) && !isHostedServer(each))) {
    const other = byName.get(nameOf(tool));
    if (!other || hostedTypeOf(other) === undefined) byName.set(nameOf(tool), tool);
  }
  return [...byName.values()];
}

function gatedLocalTool({ run, plan }: Gate, native: LocalTool): LocalTool {
  const local = getOrInsert(run.localTools, native, () => new LocalToolGate(native, plan));
  local.plan = plan;
  return local.tool;
}

/** One of the agent's tools as the SDK gets it. Undefined if the policy hides the tool. */
export async function gatedTool(gate: Gate, native: Tool): Promise<Tool | undefined> {
  if (isHostedServer(native)) return narrowedServer(gate.plan, native);
  const shown = gate.plan.shownTool(nameOf(native));
  if (!shown) return undefined;
  if (native.type === "function") return gateFunctionTool(gate, native, shown);
  return isLocalTool(native) ? gatedLocalTool(gate, native) : native;
}

/** Runs the program's own search, and passes each tool that the search finds through `gateFound`. */
function gatedSearch({ sdk }: Gate, search: HostedTool, gateFound: (found: Tool[]) => Promise<Tool[]>): HostedTool {
  const execute = sdk.getClientToolSearchExecutor(search);
  if (!execute) return search;
  return sdk.attachClientToolSearchExecutor({ ...search }, async (args) =>
    gateFound(toArray((await execute(args)) ?? []) as Tool[]),
  );
}

/**
 * The agent's tools in their own order, then the session's tools and those that the session's search has loaded.
 *
 * @param gateNew Gates tools that the agent's search has found, and that the plan does not know.
 */
export async function toolList(
  gate: Gate,
  natives: readonly Tool[],
  gateNew: (found: Tool[]) => Promise<Tool[]>,
): Promise<Tool[]> {
  const byNative = new Map<Tool, Tool | undefined>();
  const gateFound = async (found: Tool[]): Promise<Tool[]> => {
    const known = found.flatMap((tool) => (list.includes(tool) ? tool : (byNative.get(tool) ?? [])));
    const others = found.filter((tool) => !list.includes(tool) && !byNative.has(tool));
    return others.length > 0 ? [...known, ...(await gateNew(others))] : known;
  };

  const own: Tool[] = [];
  for (const native of natives) {
    const tool = isSearch(native) ? gatedSearch(gate, native, gateFound) : await gatedTool(gate, native);
    byNative.set(native, tool);
    if (tool && !gate.plan.shownTool(nameOf(native))?.entry.loaded) own.push(tool);
  }
  const added = gate.plan.shown.flatMap(({ frameworkTool, ...shown }) => {
    if (!frameworkTool) return sessionTool(gate, shown);
    return shown.entry.loaded ? byNative.get(frameworkTool.native)! : [];
  });

  // The API rejects a hosted search that has nothing to load.
  const hasNothingToLoad = natives.some(isDeferred) && !own.some(isDeferred);
  const isIdleSearch = (tool: Tool): boolean =>
    hasNothingToLoad && isSearch(tool) && tool.providerData?.execution !== "client";
  const list: Tool[] = [...own.filter((tool) => !isIdleSearch(tool)), ...added];
  return list;
}

/** For each tool that the policy hides and this process runs, a tool that only gives the policy's refusal. */
export function refusingTools(gate: Gate, natives: readonly Tool[]): Tool[] {
  return gate.plan.unlisted.flatMap((name): Tool | Tool[] => {
    const native = natives.find((tool) => nameOf(tool) === name);
    if (!native) return sessionTool(gate, { name });
    if (native.type !== "function") return isLocalTool(native) ? gatedLocalTool(gate, native) : [];
    const { invoke, needsApproval } = sessionTool(gate, { name });
    return { ...native, invoke, needsApproval, outputSchema: undefined };
  });
}
