import fc from "fast-check";
import { createPlanner, type Entry, type Plan } from "../../src";
import { EXPOSURES } from "../../src/core/step/types";
import { folder } from "../support/files";
import { all, APIS, is, layer, rule, server, tool } from "../support/plans";
import { RUNS } from "./arbitraries";

const some = fc.constantFrom;
const KEY = "git-hub/delete_the_default_branch";
const ID = "mcp__git_hub.delete_the_default_branch";
const OWNER = { type: "string", enum: ["acme"] };
const catalog = server(
  tool("delete_the_default_branch", { inputSchema: { type: "object", properties: { owner: {}, force: {} } } }),
  "get_issue",
);

/** Conditions that each select the locked tool in a different way. */
const selector = some(
  is("tool.key", KEY),
  is("tool.id", ID),
  is("tool.id", "mcp__git_hub.delete*branch", "glob"),
  { not: is("tool.id", [ID], "notIn") },
  all(is("tool.namespace", "mcp__git_hub"), is("tool.name", "delete_the_default_branch")),
  is("tool.codeName", ["mcp__git_hub__delete_the_default_branch"], "in"),
  is("tool.names", ID, "contains"),
  all(is("tool.source", "mcp"), is("tool.id", ["mcp__git_hub.get_issue"], "notIn")),
);

const surfaces = ({ listed, searchable, nestedAs }: Entry) => ({ listed, searchable, nested: nestedAs !== null });
const NOWHERE = { listed: false, searchable: false, nested: false };
const parameters = (entry: Entry, plan: Plan) => plan.definitionOf(entry).parameters.properties as any;
type Effect = [phase: string, type: string, params: object, holds: (entry: Entry, plan: Plan) => void];
const exposes = (phase: string, exposure: string, seen: object): Effect => [
  phase,
  "setExposure",
  { exposure },
  (entry) => expect({ exposure: entry.exposure, ...surfaces(entry) }).toMatchObject({ exposure, ...seen }),
];
/** What the locked rule does, and how to check that the effect is still there. */
const effect = some<Effect[]>(
  ["admission", "deny", {}, (entry) => expect(entry.registered).toBe(false)],
  ["registration", "drop", {}, (entry) => expect(entry.registered).toBe(false)],
  ...["registration", "exposure", "override"].map((phase) => exposes(phase, "hidden", NOWHERE)),
  exposes("override", "deferred", { listed: false }),
  exposes("override", "codeModeOnly", { listed: false, searchable: false }),
  exposes("override", "directModelOnly", { listed: true, nested: false }),
  ["override", "pin", {}, (entry) => expect(entry.listed).toBe(true)],
  ["shaping", "patch", { description: "Locked." }, (entry) => expect(entry.description).toBe("Locked.")],
  [
    "override",
    "patch",
    { parameters: { owner: OWNER } },
    (...args) => expect(parameters(...args).owner).toEqual(OWNER),
  ],
  ["override", "patch", { omitParameters: ["force"] }, (...args) => expect(parameters(...args).force).toBeUndefined()],
);

const CHANGES = ["setExposure", "pin", "patch", "setSurface"];
const PHASES = [
  { name: "early", scope: "tool", events: CHANGES, after: "hosted" },
  { name: "more", scope: "step", events: ["offer"], after: "override" },
  { name: "late", scope: "tool", events: CHANGES, after: "more" },
  { name: "last", scope: "tool", events: CHANGES, after: "surfaces" },
];
const exposure = fc.record({ exposure: some(...EXPOSURES), final: fc.boolean() });
const patch = some({ description: "Mine." }, { parameters: { owner: {}, force: {} } }, { omitParameters: ["owner"] });
const surface = fc.record({ surface: some("listed", "searchable", "nested"), on: fc.boolean() });
const event = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.tuple(some("registration", "early", "override", "late", "last"), some("setExposure"), exposure),
  },
  { weight: 2, arbitrary: fc.tuple(some("early", "override", "late"), some("pin")) },
  { weight: 3, arbitrary: fc.tuple(some("shaping", "override", "last"), some("patch"), patch) },
  { weight: 3, arbitrary: fc.tuple(some("early", "surfaces", "last"), some("setSurface"), surface) },
  some(
    ["sources", "offer", { source: "mcp", prefix: "x__" }],
    ["more", "offer", { source: "mcp" }],
    ["shaping", "shape", { toolBytes: 1 }],
  ),
);
const laterRule = fc
  .tuple(event, some(1, 5000), fc.boolean())
  .map(([[phase, type, params], priority, locked]: any) => ({
    ...rule("", phase, type === "offer" ? all() : is("tool.source", "mcp"), type, params),
    priority,
    locked,
  }));
const offer = { ...rule("mcp/offer", "sources", all(), "offer", { source: "mcp", prefix: "ext__", maxLength: 30 }) };
/** A pack above the lock, whose rules try to undo the locked effect. */
const laterPack = fc
  .tuple(
    fc.array(laterRule, { minLength: 1, maxLength: 4 }),
    some([], [], [offer]),
    some({}, { "chat.maxNameLength": 24 }),
  )
  .map(([rules, renames, values]) => ({
    phases: PHASES,
    files: ["rules.json"],
    rules: { values, rules: [...rules.map((each, index) => ({ ...each, name: `later/${index}` })), ...renames] },
  }));
const toggles = some(
  {},
  { features: { non_prefixed_mcp_tool_names: true } },
  { values: { "responses.maxNameLength": 24, "anthropic.maxNameLength": 20 } },
  { values: { toolMode: "code_mode_only" } },
  { rules: { "mcp/all-unprefixed": false } },
);
const step = fc.record({
  provider: fc.record({ api: some(...APIS) }),
  model: fc.record({ supports_search_tool: fc.boolean(), tool_mode: some("direct", "code_mode", "code_mode_only") }),
  config: fc.record({ features: fc.record({ non_prefixed_mcp_tool_names: fc.boolean() }) }),
  mcp: some({ "git-hub": catalog }, { "git-hub": catalog, git_hub: server("other") }),
});

test("whatever later layers, toggles and steps do, the stack is refused or the locked rule holds", async () => {
  let loaded = 0;
  const steps = fc.array(step, { minLength: 3, maxLength: 3 });
  await fc.assert(
    fc.asyncProperty(
      selector,
      effect,
      laterPack,
      toggles,
      steps,
      async (when, [phase, type, params, holds], above, toggles, steps) => {
        const lock = layer([{ ...rule("the/lock", phase, when, type, params), locked: true }]);
        const { rules, ...pack } = above;
        const stack = ["portable", lock, folder({ "pack.json": pack, "rules.json": rules })];
        const planner = await createPlanner({ rules: stack, toggles }).catch((error) => {
          expect(error.diagnostics.filter(({ code }) => code !== "locked")).toEqual([]);
          expect(error.message).toContain('"the/lock"');
        });
        if (!planner) return;
        loaded++;
        for (const each of steps) {
          const plan = await planner.plan(each as any);
          const entries = plan.entries.filter(
            ({ key, reason }) => key === KEY && !reason.text.startsWith("Its id is held"),
          );
          expect(entries).not.toEqual([]);
          for (const entry of entries) holds(entry, plan);
        }
      },
    ),
    { ...RUNS, numRuns: 2 * RUNS.numRuns },
  );
  expect(loaded).toBeGreaterThan(RUNS.numRuns);
});
