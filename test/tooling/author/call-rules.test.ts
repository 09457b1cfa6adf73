import { loadPolicy } from "../../../src/runtime/planner/load/load";
import { PolicyStore } from "../../../src/runtime/planner/load/policy-store";
import { diff } from "../../../src/tooling/author/diff/diff";
import { runTest } from "../../../src/tooling/author/run-tests";
import { readTests } from "../../../src/tooling/author/test-files";
import { file, folder } from "../../support/files";
import {
  all,
  ask,
  bind,
  denyCall,
  entry,
  is,
  layer,
  planWith,
  rule,
  server,
  taking,
  verdictOn,
} from "../../support/plans";
import { cli } from "../../support/processes";

const TEXT = { type: "string" };
const facts = { "arguments.owner": TEXT, "arguments.ownr": TEXT, "arguments.path": TEXT };
const mcp = { gh: server(taking("get", { owner: TEXT }), "me"), fs: server(taking("read", { path: TEXT })) };
const onGh = is("tool.server", "gh");
const OWN = denyCall("own", onGh, is("arguments.owner", "acme", "notEqual"));

test("outside the call phase, {{caller}} in a description is plain text", async () => {
  const worded = layer([rule("r", "override", all(), "patch", { description: "Dear {{caller}}" })]);
  expect(entry(await planWith(["portable", worded], { mcp }), "gh/me").description).toBe("Dear {{caller}}");
});

test("a call rule reads a fact that a layer's last phase sets", async () => {
  const own = folder({
    "pack.json": { files: ["r.json"], phases: [{ name: "last", scope: "tool", events: ["setFact"] }] },
    "r.json": {
      facts: { risky: { type: "boolean", default: false, derived: "tool" } },
      rules: [rule("mark", "last", onGh, "setFact", { fact: "risky", value: true }), ask("r", is("risky", true))],
    },
  });
  const plan = await planWith(["portable", own], { mcp });
  expect([await verdictOn(plan, "me"), await verdictOn(plan, "read")]).toEqual(["ask r", "allow"]);
});

describe("a policy test's calls", () => {
  const policy = loadPolicy(["portable", layer([OWN, ask("idle", onGh, is("arguments.owner", "x"))], { facts })]);
  const resultOf = (call: object) =>
    runTest(readTests([file({ tests: [{ name: "t", step: { mcp }, calls: [call] }] })], policy)[0], policy);
  const get = (owner: unknown, more: object) => ({ name: "gh/get", arguments: { owner }, ...more });

  test("count towards coverage where a rule fires", async () => {
    const { failures, fired } = await resultOf(get("globex", { expect: "deny", rule: "own", code: "refused" }));
    expect([failures, fired.has("own"), fired.has("idle")]).toEqual([[], true, false]);
  });

  test.each<[object, string]>([
    [get("globex", { expect: "allow" }), "expected allow, but the verdict is deny"],
    [get("globex", { expect: "deny", rule: "idle" }), "expected deny by idle, but own decided"],
    [get(7, { expect: "deny", code: "refused" }), "but it has invalid_arguments"],
    [get("acme", { expect: "allow", runsWith: {} }), 'but it has {"owner":"acme"}'],
    [{ name: "gh/gett", expect: "deny" }, "there is no such tool"],
  ])("fail on %j", async (call, message) => {
    expect((await resultOf(call)).failures).toMatchObject([{ message: expect.stringContaining(message) }]);
  });

  test("must expect something", () => {
    expect(() => readTests([file({ tests: [{ name: "t", calls: [] }] })], policy)).toThrow("expects nothing");
  });
});

test.each([OWN, bind("own", "owner", "acme")])("diff sees $event.type come and go", async (each) => {
  const [without, within] = [[], [layer([each], { facts })]].map(
    (more) => new PolicyStore(["portable", ...more], []).snapshot,
  );
  const changes = async (a: typeof without, b: typeof without) =>
    (await diff(a, b, { steps: new Map([["step", { mcp }]]), derive: false })).effects
      .filter(({ direction }) => direction !== "reworded")
      .map(({ direction, rule, tools }) => `${direction} ${rule} ${tools[0]}`);
  expect([await changes(without, within), await changes(within, without)]).toEqual([
    ["narrowed own gh/get"],
    ["widened own gh/get"],
  ]);
});

test("the commands explain a call, list its facts, and ask and unask", async () => {
  const cwd = folder({ "r.json": { facts, rules: [OWN] }, "step.json": { mcp } });
  const output = async (line: string) =>
    (await cli([...line.split(" "), "--rules", "portable", "--rules", "r.json"], { cwd })).stdout;
  expect(await output("facts arguments.owner")).toContain(
    "default unknown; per call; set by the call: arguments.owner",
  );
  expect(await output("toggle ask fs/* --toggles t.json --step step.json")).toMatch(
    /narrowed +calls now face a rule that may ask \(toggles\/ask\)\n.*fs\/read/,
  );
  expect(await output("explain read step.json --toggles t.json --caller host")).toMatch(
    /^mcp__fs.read +ask\n[^]*toggle +ask "fs\/\*"/,
  );
  await output("toggle unask fs/* --toggles t.json");
  expect(await output("explain read step.json --toggles t.json --arguments {}")).toBe("mcp__fs.read   allow\n");
});
