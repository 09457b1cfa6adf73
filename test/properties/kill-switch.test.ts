import fc from "fast-check";
import { createPlanner, type Entry, type Plan } from "../../src";
import { all, APIS, layer, rule, server, tool } from "../support/plans";
import { RUNS } from "./arbitraries";

const some = fc.constantFrom;
const LONG = "remove_every_pending_review_comment_of_a_pull_request";
const NAMES = ["erase", "erase-page", "erase_page", "Erase.Page", "1st", "é", "_x", LONG, `${LONG}_${LONG}_${LONG}`];
const OWNERS = ["wiki", "team-wiki", "team_wiki", "a.b", "x__", "s".repeat(70), "codex_apps"];
const app = { _meta: { connector_id: "c1", connector_name: "Team Wiki" } };

/** Everything that changes a tool's names: the API, a feature, a length limit, and the other tools in the step. */
const namingContext = (pack: string) =>
  fc.record({
    api: pack === "portable" ? some(...APIS) : some("responses"),
    namespaces: fc.boolean(),
    unprefixed: fc.boolean(),
    limit: some(24, 40, 64, 128),
    mode: some("direct", "code_mode"),
    otherNames: fc.subarray(NAMES, { maxLength: 3 }),
    otherOwners: fc.subarray(OWNERS, { maxLength: 2 }),
  });
const victim = fc.record({
  owner: some(...OWNERS),
  name: some(...NAMES),
  isMcp: some(true, true, false),
  isApp: fc.boolean(),
});

function stepOf({ owner, name, isMcp, isApp }: any, context: any, pack: string, deny: string[] = []): any {
  const tools = [...new Set([name, ...context.otherNames])].map((each) => tool(each, isApp && isMcp ? app : {}));
  const owners = [...new Set<string>([owner, ...context.otherOwners])];
  const limit = pack === "portable" ? `${context.api}.maxNameLength` : "mcpNameLength";
  return {
    provider: { api: context.api, namespace_tools: context.namespaces },
    model: { tool_mode: context.mode },
    config: { features: { non_prefixed_mcp_tool_names: context.unprefixed } },
    mcp: isMcp ? Object.fromEntries(owners.map((each) => [each, server(...tools)])) : {},
    dynamicTools: isMcp ? [] : owners.map((each) => ({ type: "namespace", name: each, tools })),
    attributes: { toggles: { deny, values: { [limit]: context.limit } } },
  };
}

/** The names that the plan shows for a tool, and the variants of those names that the gate resolves to the tool. */
function namesOf(entry: Entry, plan: Plan) {
  const onWire = entry.wireNamespace ? `${entry.wireNamespace}.${entry.wireName}` : entry.wireName;
  const shown = [entry.key, entry.id, entry.name, entry.rawName, entry.wireName, onWire, entry.nestedAs ?? entry.id];
  const joined = [entry.namespace, entry.server].flatMap((owner) =>
    [".", "__", "_", "/", ":"].flatMap((separator) => [
      owner + separator + entry.name,
      owner + separator + entry.rawName,
    ]),
  );
  const guesses = [...joined, ...shown.flatMap((name) => [`functions.${name}`, `tools.${name}`])];
  const variants = ["-", "_", ".", "/"].flatMap((separator) => shown.map((name) => name.replace(/[-_.]+/g, separator)));
  const accepted = [...guesses, ...variants].filter(
    (name) => (plan.resolve({ name, caller: "host" }) as any).entry === entry,
  );
  return { shown, accepted };
}

const prefixed = layer([
  rule("mcp/offer", "sources", all(), "offer", { source: "mcp", prefix: "ext__", maxLength: 50 }),
]);

describe.each(["portable", "codex-0.163"])("%s", (pack) => {
  const planners = [[pack], [pack, prefixed]].map((rules) =>
    createPlanner({ rules, toggles: (step: any) => step.attributes.toggles }),
  );
  const find = (plan: Plan, { owner, name, isMcp }: any) =>
    plan.entries.find(({ key }) => key === owner + (isMcp ? "/" : ".") + name)!;

  test("a tool is denied by any name that any plan showed for it, and by any name that the gate accepts", () =>
    fc.assert(
      fc.asyncProperty(
        victim,
        namingContext(pack),
        namingContext(pack),
        some(0, 1),
        async (target, first, second, stack) => {
          const [planner, next] = [await planners[0], await planners[stack]];
          const seen = await planner.plan(stepOf(target, first, pack));
          const { shown, accepted } = namesOf(find(seen, target), seen);
          for (const [planning, context, names] of [
            [next, second, shown],
            [planner, first, accepted],
          ] as const) {
            const plan = await planning.plan(stepOf(target, context, pack, [...names]));
            const { key, registered } = find(plan, target);
            expect(registered).toBe(false);
            expect(plan.denyMatches.filter(({ tools }) => !tools.includes(key))).toEqual([]);
          }
        },
      ),
      { ...RUNS, numRuns: 3 * RUNS.numRuns },
    ));
});
