// Calls that a framework's messages show, and that the session's history lacks.
import { adapterPlan, attempt, frameworkTool, parsedCall, shownNames } from "../../../support/adapter-plans";
import { onCall } from "../../../support/plans";
import { deployment, NO_SEND_AFTER_READ } from "../../../support/stores";

const VERIFY_FIRST = onCall("t/verify", { "tool.name": "refund", calledTools: { doesNotContain: "functions.verify" } });
const afterRead = (name: string) => ({
  name: "t/after-read",
  phase: "admission",
  when: { "tool.name": name, calledTools: { contains: "functions.read" } },
  event: { type: "deny" },
});
const NO_STORE = { store: undefined, id: undefined, approve: undefined };
const NAMES_STORE = expect.stringContaining("`store`");

let warnings: jest.SpyInstance;
beforeEach(() => (warnings = jest.spyOn(process, "emitWarning").mockImplementation()));
afterEach(() => jest.restoreAllMocks());

/** A plan of a new session whose messages show these calls. */
async function after(earlierCalls: object[], rules: object[], options: object = NO_STORE, request: object = {}) {
  const session = await (await deployment({ rules, toggles: {} })).session({ tools: {}, ...options });
  const plan = await adapterPlan(session, { earlierCalls, ...request });
  return { session, plan, call: (name: string) => attempt(plan, parsedCall(name)) };
}

test.each([
  ["a call rule", NO_SEND_AFTER_READ],
  ["a rule that plans", afterRead("send")],
])("%s fires on a call that only the messages show, and the refusal names the store", async (_, rule) => {
  const { call } = await after([{ name: "read" }], [rule]);
  expect([await call("send"), await call("verify")]).toEqual([NAMES_STORE, "ran"]);
  expect(String(warnings.mock.calls)).toContain('"store"');
});

test.each([
  ["no store", NO_STORE, "Give the session"],
  ["a store", {}, "may be forged"],
])("messages never satisfy a rule, with %s", async (_, options, advice) => {
  const { call, session } = await after([{ name: "verify" }], [VERIFY_FIRST], options);
  expect(await call("refund")).toEqual(NAMES_STORE);
  expect(session.toJSON().calledTools).toEqual([]);
  expect(String(warnings.mock.calls)).toContain(advice);
  expect([await call("verify"), await call("refund")]).toEqual(["ran", "ran"]);
});

test("a forged call does not cancel a lost call in the same rule", async () => {
  const when = { "tool.name": "send", calledTools: { contains: "functions.read", doesNotContain: "functions.verify" } };
  const { call } = await after([{ name: "read" }, { name: "verify" }], [onCall("t/unverified", when)]);
  expect(await call("send")).toEqual(NAMES_STORE);
});

test("a policy that reads no history ignores the messages", async () => {
  const { call } = await after([{ name: "read" }], []);
  expect([await call("send"), warnings.mock.calls]).toEqual(["ran", []]);
});

test("a failed call may have run, unless a store would have recorded it", async () => {
  const failed = [{ name: "read", isError: true }];
  expect(await (await after(failed, [NO_SEND_AFTER_READ])).call("send")).toEqual(NAMES_STORE);
  expect(await (await after(failed, [NO_SEND_AFTER_READ], {})).call("send")).toBe("ran");
});

test("a refusal that the history explains does not name the store", async () => {
  const { call } = await after([{ name: "verify" }], [NO_SEND_AFTER_READ]);
  await call("read");
  expect(await call("send")).toMatch(/^Policy does not allow this call to "send"\. Do not repeat it\.$/);
});

test.each([
  ["with no store, a lost call may have run a sub-agent's tools", NO_STORE, "research", NAMES_STORE],
  ["with a store, an unknown call stands only for its own tool", {}, "research", "ran"],
  ["with a store, an unknown call to another agent's tool counts", {}, "read", NAMES_STORE],
])("%s", async (_, options, name, expected) => {
  const tools = [frameworkTool("send"), frameworkTool("research")];
  const { call } = await after([{ name }], [NO_SEND_AFTER_READ], options, { tools });
  expect(await call("send")).toEqual(expected);
});

test.each([
  ["trusts a store that has had the conversation from its start", [], {}, "ran"],
  ["still doubts a hosted call, which the store may have missed", [], { hostedAs: "read" }, NAMES_STORE],
  ["keeps doubting a store that got the conversation later", [{ name: "read" }], {}, NAMES_STORE],
])("a later request %s", async (_, firstCalls, more, expected) => {
  const { session } = await deployment({ rules: [NO_SEND_AFTER_READ] });
  const tools = [frameworkTool("send"), frameworkTool("read", more)];
  await adapterPlan(await session({ tools: {} }), { tools, earlierCalls: firstCalls });
  const plan = await adapterPlan(await session({ tools: {} }), { tools, earlierCalls: [{ name: "read" }] });
  expect(await attempt(plan, parsedCall("send"))).toEqual(expected);
});

test("a hosted tool is left out if a lost call would deny it", async () => {
  const tools = [frameworkTool("read"), frameworkTool("upload", { hostedAs: "upload" })];
  const shownAfter = async (calls) => shownNames((await after(calls, [afterRead("upload")], NO_STORE, { tools })).plan);
  expect([await shownAfter([]), await shownAfter([{ name: "read" }])]).toEqual([["read", "upload"], ["read"]]);
});

test.each([
  ["a new session", NO_STORE, NAMES_STORE],
  ["a session with a store", {}, "ran"],
])("a hidden history may hold any call, even to another agent's tool, for %s", async (_, options, expected) => {
  const rule = onCall("t/files", { "tool.name": "send", calledTools: { "someFact:glob": "files/read_*" } });
  const { plan, call } = await after([], [rule], options);
  plan.noteHiddenHistory();
  expect([await call("send"), await call("read")]).toEqual([expected, "ran"]);
});

test.each([
  [undefined, "docs", NAMES_STORE],
  [["read_page"], "docs", NAMES_STORE],
  [["search"], "docs", "ran"],
  [undefined, "wiki", "ran"],
])("the unwatched tools %j of %s may have run", async (names, server, expected) => {
  const rule = onCall("t/docs", { "tool.name": "send", calledTools: { "someFact:glob": "docs/read_*" } });
  const { plan, call } = await after([], [rule], {});
  plan.noteUnwatched(names, server);
  expect(await call("send")).toEqual(expected);
});
