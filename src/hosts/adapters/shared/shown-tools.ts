// Decides how each listed tool goes into the framework's request. A framework's own tool keeps its name and place, and
// its definition too, unless the policy has changed the definition.
import isEmpty from "lodash/isEmpty";
import sortBy from "lodash/sortBy";
import type { Entry } from "../../../core/plan/entries";
import type { Plan } from "../../../runtime/planner/plan";
import { isBuiltIn } from "../../../runtime/session/scripts";
import { quote } from "../../../util/text";
import { sharedName, type FrameworkTools } from "./framework-tools";
import type { AdapterRequest, ShownTool } from "./types";

/** Says which tools the framework has left active. Search and `exec` stay while they lead to an active tool. */
export function activeFilter(
  plan: Plan,
  tools: FrameworkTools<unknown>,
  isActive: (name: string) => boolean = () => true,
): (entry: Entry) => boolean {
  const { scriptTool, resumeTool } = plan.result.encoding;
  const isNamed = (entry: Entry): boolean => tools.of(entry) !== undefined || isActive(entry.wireName);
  const leadsToActive = (isReached: (entry: Entry) => boolean): boolean =>
    plan.entries.some((entry) => isReached(entry) && isNamed(entry));
  return (entry) => {
    if (isNamed(entry)) return true;
    if (entry.kind === "search") return leadsToActive(({ searchable }) => searchable);
    const runsScripts = isBuiltIn(entry, scriptTool) || isBuiltIn(entry, resumeTool);
    return runsScripts && leadsToActive(({ nestedAs, listed }) => nestedAs !== null && !listed);
  };
}

/** Warns if the plan leaves a tool to scripts alone, and the framework's guard keeps scripts from that tool. */
export function warnOfUnreachable(
  plan: Plan,
  tools: FrameworkTools<unknown>,
  { isGuarded }: AdapterRequest<unknown>,
): void {
  const hasSearch = plan.entries.some(({ kind, listed }) => kind === "search" && listed);
  const unreachable = plan.entries
    .filter(({ nestedAs, listed, searchable }) => nestedAs !== null && !listed && !(searchable && hasSearch))
    .find((entry) => tools.of(entry)?.isGuarded ?? isGuarded?.(entry.wireName));
  if (!unreachable) return;
  plan.warn(
    `Nothing can call ${quote(unreachable.key)}: the policy offers it only to scripts, and the framework guards its calls. Choose a "toolMode" that lists tools too, or remove the guard.`,
  );
}

/** The listed tools: the framework's in its own order, then the session's, and last those that search has loaded. */
export function shownTools<Native>(plan: Plan, tools: FrameworkTools<Native>): ShownTool<Native>[] {
  const indexes = new Map(plan.entries.map((entry, index) => [entry, index]));
  const places = new Map(tools.all.map((tool, place) => [tool, place]));
  const shown = plan.tools().map(({ name, entry, description, inputSchema }): ShownTool<Native> => {
    const frameworkTool = tools.of(entry);
    if (!frameworkTool && tools.named(name)) throw sharedName("a tool", name);
    if (!frameworkTool) return { name, entry, description, inputSchema };
    const index = indexes.get(entry)!;
    const { parameters, omitParameters } = plan.result.tools[index]!.patch ?? {};
    const isEdited = ![parameters, omitParameters, plan.result.calls.constraints(index, "model").bound].every(isEmpty);
    const isRedescribed = description !== (frameworkTool.description ?? "").toWellFormed();
    return {
      name: frameworkTool.name,
      entry,
      frameworkTool,
      ...(isRedescribed && { description }),
      ...(isEdited && { inputSchema }),
    };
  });
  return sortBy(shown, ({ entry, frameworkTool }) =>
    frameworkTool && !entry.loaded ? places.get(frameworkTool)! : places.size,
  );
}
