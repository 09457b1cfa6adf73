import { createHash } from "node:crypto";
import { createPlanner, createSession } from "../../../src";
import { check } from "../../../src/tooling/author/check";
import { file, write } from "../../support/files";
import { deny, entry, failure, is, listed, numbered, server, verdictOn } from "../../support/plans";

const END = "2027-01-05T09:00:00Z";
const mcp = { s: server("get", "put") };
const of = (tenant: unknown) => ({ mcp, attributes: { tenant } });
const plannerOf = (toggles: any, more: object = {}) => createPlanner({ rules: "portable", toggles, ...more });
const ACME = { "attributes.tenant": ["acme"] };

test.each([
  [ACME, { attributes: { tenant: "acme" } }, true],
  [ACME, { attributes: { tenant: "Acme" } }, false],
  [ACME, { attributes: { tenant: ["globex", "acme"] } }, true],
  [ACME, { attributes: { tenant: { name: "acme" } } }, false],
  [ACME, {}, false],
  [{ "attributes.a.b": [1, true] }, { attributes: { a: { b: true } } }, true],
  [{ "attributes.a.b": [1, true] }, { attributes: { a: { b: "1" } } }, false],
  [{ "attributes.a.b": [1] }, { attributes: { a: "text" } }, false],
  [{ "attributes.constructor.name": ["Object"] }, { attributes: {} }, false],
  [{ ...ACME, "provider.api": ["chat"] }, { attributes: { tenant: "acme" } }, false],
  [{ ...ACME, "provider.api": ["chat"] }, { attributes: { tenant: "acme" }, provider: { api: "chat" } }, true],
])("where %j, the step %j matches: %s", async (where, step: any, isInside) => {
  const plan = await (await plannerOf({ scoped: [{ name: "n", where, deny: ["s/put"] }] })).plan({ ...step, mcp });
  expect([plan.scoped, plan.toJSON().scoped, entry(plan, "s/put").denied]).toEqual([
    isInside ? ["n"] : [],
    plan.scoped,
    isInside,
  ]);
});

test("later entries win, lists add up, and explain names the entry that decided", async () => {
  const scoped = [
    { name: "first", values: { toolMode: "code_mode" }, deny: ["s/put"] },
    { name: "second", where: ACME, values: { toolMode: "code_mode_only" }, ask: ["s/get"] },
  ];
  const planner = await plannerOf({ values: { toolMode: "direct" }, deny: ["s/x"], scoped });
  const [acme, other] = [await planner.plan(of("acme")), await planner.plan(of("globex"))];
  expect([acme.scoped, listed(acme)]).toEqual([["first", "second"], ["functions.exec"]]);
  expect([other.scoped, listed(other).sort()]).toEqual([["first"], ["functions.exec", "s/get"]]);
  expect(acme.denyMatches.map(({ glob }) => glob)).toEqual(["s/x", "s/put"]);
  expect(acme.explain("exec").text).toContain('values.toolMode = "code_mode_only" (scoped "second")');
  expect(other.explain("s/put").text).toContain('deny "s/put" (scoped "first")');
  const { reason } = await acme.authorize({ name: "mcp__s__get", caller: "code" });
  expect(reason!.text).toContain('ask "s/get" (scoped "second")');
  expect(await verdictOn(other, "s/get")).toBe("allow");
});

test("each tenant's plan names its own entry, even if the entries have the same effect", async () => {
  const scoped = ["a", "b"].map((name) => ({ name, where: { "attributes.tenant": [name] }, deny: ["s/*"] }));
  const planner = await plannerOf({ scoped });
  const step = { mcp: { s: planner.prepareOnce(numbered(40)) } };
  for (const tenant of ["a", "b", "a", "b"]) {
    const plan = await planner.plan({ ...step, attributes: { tenant } });
    expect([plan.scoped, plan.entries[0].reason.text]).toEqual([[tenant], expect.stringContaining(`"${tenant}"`)]);
  }
});

test("a later source beats an earlier one's scoped entry, and a function may give entries", async () => {
  const canary = { scoped: [{ name: "canary", values: { toolMode: "code_mode_only" }, deny: ["s/put"] }] };
  const off = { values: { toolMode: "direct" } };
  expect(listed(await (await plannerOf([canary, off])).plan({ mcp }))).toEqual(["s/get"]);
  expect(listed(await (await plannerOf([off, () => canary])).plan({ mcp }))).toEqual(["functions.exec"]);
});

test("percent picks the same values everywhere, about as many as it says, and keeps them when it is raised", async () => {
  const membersOf = async (name: string, percent: number) => {
    const planner = await plannerOf({ scoped: [{ name, percent, by: "attributes.tenant" }] });
    const members: number[] = [];
    for (let at = 0; at < 400; at++)
      if ((await planner.plan({ attributes: { tenant: `t${at}` } })).scoped.length > 0) members.push(at);
    expect((await planner.plan({})).scoped).toEqual([]);
    return members;
  };
  const [five, half] = [await membersOf("canary", 5), await membersOf("canary", 50)];
  const hashed = (at: number) => createHash("sha256").update(`["canary","t${at}"]`).digest().readUIntBE(0, 6) / 2 ** 48;
  expect(five).toEqual([...Array(400).keys()].filter((at) => hashed(at) < 0.05));
  expect(half).toEqual(expect.arrayContaining(five));
  expect(Math.abs(half.length - 200)).toBeLessThan(30);
  expect(await membersOf("another", 5)).not.toEqual(five);
  expect([(await membersOf("canary", 0)).length, (await membersOf("canary", 100)).length]).toEqual([0, 400]);
});

test("an entry expires by the clock, which is read once a step, and the revision stays", async () => {
  let time = Date.parse(END) - 1;
  const now = jest.fn(() => new Date(time));
  const planner = await plannerOf({ scoped: [{ name: "n", until: END, deny: ["s/put"] }] }, { now });
  const step = { mcp: { s: planner.prepareOnce(mcp.s) } };
  const before = await planner.plan(step);
  time++;
  const after = await planner.plan(step);
  expect([listed(before), listed(after), now.mock.calls.length]).toEqual([["s/get"], ["s/get", "s/put"], 2]);
  expect(after.revision).toBe(before.revision);
});

test("a clock that gives no time fails the plan", async () => {
  const planner = await plannerOf({}, { now: () => "soon" });
  expect(await failure(planner.plan())).toMatchObject({ code: "policy_failure" });
});

test("a session's next call is judged again once an entry has expired", async () => {
  let time = 0;
  const rules = ["portable", { rules: [deny("acme/no", is("tool.rawName", "pay"))] }];
  const toggles = { scoped: [{ name: "n", until: END, rules: { "acme/no": false } }] };
  const planner = await createPlanner({ rules, toggles, now: () => time });
  const session = createSession({ planner, tools: { pay: { execute: () => "paid" } } });
  const fails = async () => (await session.call({ name: "pay" })).isError === true;
  expect([await fails(), await fails(), await fails()]).toEqual([false, false, false]);
  time = Date.parse(END);
  expect(await fails()).toBe(true);
});

test.each([
  [{ rules: { "guardian/reviewer-tools-only": false } }, "locked"],
  [{ values: { toolMode: "dirct" } }, 'Did you mean "direct"'],
  [{ percent: 5 }, '"by" is missing'],
  [{ by: "attributes.tenant" }, '"percent" is missing'],
  [{ percent: 101, by: "attributes.tenant" }, "<= 100"],
  [{ until: "2027-01-05T09:00:00" }, "with its zone"],
  [{ until: "2027-02-30T09:00:00Z" }, "with its zone"],
  [{ where: { tenant: ["a"] } }, 'Did you mean "attributes.tenant"'],
  [{ where: { "session.sorce": ["user"] } }, 'Did you mean "session.source"'],
  [{ where: { "provider.api": ["antropic"] } }, 'Did you mean "anthropic"'],
  [{ where: { attributes: ["a"] } }, "must lead to a text"],
  [{ where: { calledTools: ["a"] } }, "A rule can"],
  [{ where: { "attributes.tenant": "acme" } }, "Expected a list"],
  [{ name: "other" }, "Another scoped entry"],
])("the entry %j is refused", async (given, cause) => {
  const error = await failure(plannerOf(file({ scoped: [{ name: "other" }, { name: "n", ...given }] })));
  expect(error.diagnostics).toEqual([expect.objectContaining({ message: expect.stringContaining(cause) })]);
  expect(error.diagnostics[0].line).toBeGreaterThan(5);
});

test("in an invalid file a scoped deny still applies, unless its scope is invalid", async () => {
  const path = file({});
  const planner = (await plannerOf(path)).on("reloadError", () => undefined);
  const scoped = [
    { name: "sound", where: ACME, deny: ["s/put"], values: { typo: 1 } },
    { name: "doubtful", wher: ACME, deny: ["s/get"] },
  ];
  write(path, { scoped });
  const [first, second] = [await planner.reload(), await planner.reload()];
  expect([first.lastError!.failed, second.revision]).toEqual([["toggles"], first.revision]);
  expect(listed(await planner.plan(of("acme")))).toEqual(["s/get"]);
  expect(listed(await planner.plan(of("globex")))).toEqual(["s/get", "s/put"]);
});

test("the order of keys and empty parts do not change the revision", async () => {
  const revisionOf = async (toggles: object) => (await plannerOf(toggles)).revision;
  expect(await revisionOf({ scoped: [] })).toBe(await revisionOf({}));
  expect(await revisionOf({ scoped: [{ deny: ["b", "a"], ask: [], values: {}, until: END, name: "n" }] })).toBe(
    await revisionOf({ scoped: [{ name: "n", until: END, deny: ["a", "b"] }] }),
  );
});

test("check warns of entries that can have no effect", async () => {
  const scoped = [
    { name: "old", until: "2020-01-01T00:00:00Z" },
    { name: "nobody", where: { "attributes.tenant": [] } },
    { name: "typo", deny: ["s/putt"] },
  ];
  const { diagnostics } = await check(["portable"], { toggles: [file({ scoped })], catalogs: { mcp } });
  expect(diagnostics.map(({ code, severity }) => `${severity} ${code}`)).toEqual([
    "warning run_out",
    "warning matches_nothing",
    "warning matches_nothing",
  ]);
});

test("the next expiry is the earliest in the future, whatever the order of the entries", async () => {
  let time = 0;
  const scoped = [9_000, undefined, 20_000, 9_000, 1_000].map((end, at) => ({
    name: `n${at}`,
    ...(end && { until: new Date(end).toISOString() }),
  }));
  const planner = await plannerOf({ scoped }, { now: () => time });
  const nextAt = (now: number) => ((time = now), planner.nextExpiry());
  expect([999, 1_000, 8_999, 9_000, 20_000, 0].map(nextAt)).toEqual([1_000, 9_000, 9_000, 20_000, Infinity, 1_000]);
});
