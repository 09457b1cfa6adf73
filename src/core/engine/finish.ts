import once from "lodash/once";
import { deepFreeze, NONE } from "../../util/json";
import { printable } from "../../util/text";
import { wordingOf } from "../policy/wording";
import type { Named } from "../tools/spellings";
import { byRow } from "./caches/columns";
import type { CompiledPolicy } from "./caches/compiled-policy";
import type { Draft } from "./draft";
import { plannedTool } from "./planned-tool";
import type { CallPhase, DenyMatch, PlannedTool, PlanResult } from "./result";
import { STEP, type TargetClass, type Tool } from "./tool";
import { Tracer } from "./trace";
import { withToggle } from "./trace-step";

const LARGE_CLASS = 16;

function planned(tool: Tool, draft: Draft): PlannedTool {
  const { facts, settings } = draft;
  // The kill switch denies whatever it names, so no registered tool is among them.
  const entries = tool.isRegistered ? NONE : facts.around.entries("deny", tool);
  return plannedTool(tool, settings.encoding, withToggle(tool.reason, "deny", entries, draft), entries);
}

/** A tool that ends as it did in an earlier plan is the same object. */
function plannerOf({ state, members }: TargetClass, draft: Draft): (tool: Tool) => PlannedTool {
  const { policy, toggles, settings } = draft;
  const make = (tool: Tool): PlannedTool => planned(tool, draft);
  if (state!.isLoaded || state!.patch || members.length < LARGE_CLASS) return make;
  const end = {
    ...state,
    actions: undefined,
    before: undefined,
    holders: undefined,
    bound: state!.bound && Object.keys(state!.bound),
  };
  const deny = state!.status === "registered" ? [] : [toggles.deny, toggles.scoped];
  const { reason, batch } = members[0] as Tool;
  return byRow(
    `planned ${policy.revision} ${JSON.stringify([end, settings.encoding, deny, reason, batch.params.searchSource])}`,
    make,
  );
}

function plannedTools(draft: Draft): PlannedTool[] {
  const { classes, targets } = draft.registry.partition;
  const tools = new Array<PlannedTool>(targets.length);
  for (const each of classes) {
    const plannedAs = plannerOf(each, draft);
    for (const tool of each.members as Tool[]) tools[tool.place] = plannedAs(tool);
  }
  return tools;
}

function denyMatchesOf(tools: readonly PlannedTool[], deny: readonly string[]): DenyMatch[] {
  const matches = new Map(deny.map((glob) => [glob, { glob, tools: [] as string[] }]));
  if (deny.length > 0)
    for (const { denyEntries, names } of tools)
      for (const entry of denyEntries) matches.get(entry)!.tools.push(names.key);
  return [...matches.values()];
}

function stillLoaded(tools: readonly PlannedTool[], draft: Draft): string[] {
  const { loadedTools } = draft.context;
  if (loadedTools.length === 0) return [];
  const present = new Set(
    tools
      .filter(
        ({ loadedOrder, status, exposure }) => loadedOrder > 0 && status === "registered" && exposure !== "hidden",
      )
      .map(({ names }) => names.key),
  );
  for (const key of loadedTools) {
    if (!present.has(key))
      draft.warn(null, key, "It was loaded, but has since gone, or been denied or hidden. It is no longer loaded.");
  }
  return loadedTools.filter((key) => present.has(key));
}

/**
 * Turns a draft that has been through every phase into a result.
 *
 * @param mentionable The servers that are not ready, and that the model may hear of.
 */
export function finish(
  draft: Draft,
  compiled: CompiledPolicy,
  revision: string,
  calls: CallPhase,
  mentionable: ReadonlySet<string>,
): PlanResult {
  const { context, toggles, facts } = draft;
  const tools = plannedTools(draft);
  const loadedTools = Object.freeze(stillLoaded(tools, draft));
  for (const feature of Object.keys(toggles.features)) {
    if (![...compiled.factsRead].some((fact) => fact.feature === feature))
      draft.warn(null, null, `The toggle features.${feature} changes nothing: no rule of this policy reads it.`);
  }
  const servers = deepFreeze([...context.servers].map(([name, { status, error = null }]) => ({ name, status, error })));
  return Object.freeze({
    revision,
    scoped: Object.freeze([...new Set(toggles.scoped?.map(({ name }) => name))]),
    api: context.api,
    encoding: deepFreeze(draft.settings.encoding),
    wording: wordingOf(compiled.wording, (fact) => facts.read(fact, STEP)),
    tools,
    servers,
    unavailable: Object.freeze(servers.filter(({ name }) => mentionable.has(name))),
    denyMatches: deepFreeze(denyMatchesOf(tools, toggles.deny)),
    loadedTools,
    warnings: once(() =>
      deepFreeze(
        draft.warnings.map(({ rule, tool, text }) => ({
          rule,
          tool,
          message: printable(tool === null ? text : `${tool}: ${text}`),
        })),
      ),
    ),
    wouldStop: (tool: Named) => facts.around.wouldName("deny", tool) || facts.around.wouldName("ask", tool),
    calls,
    trace: new Tracer(draft, compiled),
  });
}
