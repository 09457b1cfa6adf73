// Turns a draft that has been through every phase into an immutable result.
import once from "lodash/once";
import { deepFreeze, NONE } from "../../util/json";
import { printable } from "../../util/text";
import { wordingOf } from "../policy/wording";
import type { NamedTool } from "../tools/names/spellings";
import { byRow } from "./caches/columns";
import type { CompiledPolicy } from "./compiled-policy";
import type { PlanDraft } from "./draft";
import { namesInRules } from "./names-in-rules";
import type { CallPhase, DenyMatch, PlannedTool, PlanResult, SearchRefusal, SearchVerdict } from "./result";
import { STEP, type EquivalenceClass, type OfferedTool, type TracedState } from "./tools/offered-tool";
import { plannedTool } from "./tools/planned-tool";
import { withToggle } from "./trace/trace-step";
import { Tracer } from "./trace/tracer";

const LARGE_CLASS = 16;

export function planned(tool: OfferedTool, draft: PlanDraft): PlannedTool {
  const { facts, settings } = draft;
  // The kill switch denies every tool that it names, so no entry of it matches a registered tool.
  const entries = tool.isRegistered ? NONE : facts.toolContext.entries("deny", tool);
  return plannedTool(tool, settings.encoding, withToggle(tool.reason, "deny", entries, draft), entries);
}

/**
 * Gives a function that converts the members of a class. In a large class, a tool that ends in the same state as in an
 * earlier plan gets the cached object.
 */
function converterFor({ state, members }: EquivalenceClass, draft: PlanDraft): (tool: OfferedTool) => PlannedTool {
  const { policy, toggles, settings } = draft;
  const make = (tool: OfferedTool): PlannedTool => planned(tool, draft);
  if (state!.isLoaded || state!.patch || members.length < LARGE_CLASS) return make;
  // The final state without its history, which is part of the cache key.
  const end: Partial<Record<keyof TracedState, unknown>> = {
    ...state,
    ruleRuns: undefined,
    before: undefined,
    setters: undefined,
    bound: state!.bound && Object.keys(state!.bound),
  };
  const deny = state!.status === "registered" ? [] : [toggles.deny, toggles.scoped];
  const { reason, batch } = members[0] as OfferedTool;
  return byRow(
    `planned ${policy.revision} ${JSON.stringify([end, settings.encoding, deny, reason, batch.params.searchSource])}`,
    make,
  );
}

function plannedTools(draft: PlanDraft): PlannedTool[] {
  const { classes, targets } = draft.registry.partition;
  const tools = new Array<PlannedTool>(targets.length);
  for (const each of classes) {
    const plannedAs = converterFor(each, draft);
    for (const tool of each.members as OfferedTool[]) tools[tool.position] = plannedAs(tool);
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

function stillLoaded(tools: readonly PlannedTool[], draft: PlanDraft): string[] {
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

export const SEARCH_IS_OFF: SearchRefusal = { rule: null, text: "Web search is turned off, or the model lacks it." };

export function searchVerdict(tools: readonly PlannedTool[]): SearchVerdict {
  const searches = tools.filter(({ kind }) => kind === "webSearch");
  const allowed = searches.find(({ listed }) => listed);
  return allowed ? { allowed } : (searches[0]?.reason ?? SEARCH_IS_OFF);
}

/**
 * @param reportable The servers that are not ready, and that the model may be told about.
 * @param search What the rules made of the caller's own web search, if the plan offers none.
 */
export function finish(
  draft: PlanDraft,
  compiled: CompiledPolicy,
  revision: string,
  calls: CallPhase,
  reportable: ReadonlySet<string>,
  search: SearchVerdict | undefined,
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
    unavailable: Object.freeze(servers.filter(({ name }) => reportable.has(name))),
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
    wouldStop: (tool: NamedTool) =>
      facts.toolContext.wouldName("deny", tool) || facts.toolContext.wouldName("ask", tool),
    readsHistory: compiled.readsHistory,
    namesInRules: once(() => namesInRules(draft)),
    webSearch: once(() => search ?? searchVerdict(tools)),
    calls,
    trace: new Tracer(draft, compiled),
  });
}
