import { loadPolicy } from "../../../src/runtime/planner/load/load";
import { runTest } from "../../../src/tooling/author/run-tests";
import { readTests } from "../../../src/tooling/author/test-files";
import { file } from "../../support/files";
import { server } from "../../support/plans";

const rule = (name: string, phase: string, tool: string, when: object, type: string, params?: object) => ({
  name,
  phase,
  when: { "tool.key": `shop/${tool}`, ...when },
  event: { type, params },
});
const rules = {
  facts: {
    refunded: { type: "number", calls: "shop/refund", sum: "arguments.amount" },
    hourly: { type: "number", calls: "shop/ping", per: "attributes.user", within: "1h" },
    status: { type: "string", calls: "shop/get", same: ["id"], from: "result.status" },
    strangers: { type: "string[]", gather: ["arguments.to"], notFrom: ["user"] },
  },
  rules: [
    rule("total", "call", "refund", { refunded: { greaterThan: 100 } }, "ask"),
    rule("rate", "call", "ping", { hourly: { greaterThan: 1 } }, "deny"),
    rule("pending", "call", "cancel", { status: { notEqual: "pending" } }, "deny"),
    rule("stranger", "call", "send", { strangers: { "someFact:notEqual": "" } }, "deny"),
    rule("tainted", "call", "post", { "conversation.labels": { contains: "private" } }, "deny"),
    rule("mask", "result", "get", {}, "redact", { pattern: "pin-\\d+" }),
    rule("private", "result", "get", {}, "label", { name: "private" }),
    rule("secret", "result", "post", { "result.text": { regex: "TOP" } }, "withhold", { message: "Classified." }),
  ],
};
const policy = loadPolicy(["portable", file(rules, "policy.json")]);
const step = {
  attributes: { user: "ann" },
  mcp: { shop: server("refund", "ping", "get", "cancel", "send", "post") },
};
const read = (test: object) => readTests([file({ step, tests: [{ name: "t", ...test }] }, "x.test.json")], policy);
const run = (test: object) => runTest(read(test)[0], policy);
const failuresOf = async (...conversation: object[]) => (await run({ conversation })).failures;
const call = (tool: string, expect: string, args: object = {}, more: object = {}) => ({
  name: `shop/${tool}`,
  arguments: args,
  expect,
  ...more,
});
const refund = (amount: number, expect: string, more?: object) => call("refund", expect, { amount }, more);

test.each<[string, object[]]>([
  ["a call that is not approved adds nothing", [refund(60, "allow"), refund(60, "ask"), refund(40, "allow")]],
  ["an approved call adds to the sum", [refund(101, "ask", { approved: true, rule: "total" }), refund(0, "ask")]],
  ["a new conversation starts at zero", [refund(100, "allow"), { newConversation: true }, refund(100, "allow")]],
  [
    "per counts across conversations, until the window has passed",
    [
      call("ping", "allow"),
      { newConversation: true, step: { attributes: { user: "bob" } } },
      call("ping", "allow"),
      { newConversation: true },
      { wait: "59m59s" },
      call("ping", "deny", {}, { rule: "rate" }),
      { wait: "1s" },
      call("ping", "allow"),
    ],
  ],
  [
    "a later call reads an earlier result, and not an error",
    [
      call("get", "allow", { id: 1 }, { error: '{"status":"pending"}' }),
      call("cancel", "deny", { id: 1 }),
      call("get", "allow", { id: 1 }, { result: { status: "pending" } }),
      call("cancel", "allow", { id: 1 }),
    ],
  ],
  [
    "the user's words vouch for a value",
    [call("send", "deny", { to: "b@x.io" }), { user: "Mail b@x.io." }, call("send", "allow", { to: "b@x.io" })],
  ],
  [
    "result rules redact, label and withhold",
    [
      call("post", "allow", {}, { result: "TOP", withheld: true, resultHas: ["Classified."], labels: [] }),
      call("get", "allow", {}, { result: { a: "pin-12 ok" }, resultLacks: ["pin-12"], resultHas: ["ok"] }),
      call("post", "deny", {}, { labels: ["private"] }),
    ],
  ],
  ["calledTools makes a sum unknown", [refund(1, "ask", { calledTools: ["refund"] })]],
])("%s", async (_, conversation) => {
  expect(await failuresOf(...conversation)).toEqual([]);
});

test("a wrong verdict names its turn, shows the sum, and ends the conversation", async () => {
  expect(await failuresOf({ user: "Hi" }, refund(60, "allow"), refund(70, "allow"), refund(1, "deny"))).toEqual([
    {
      message: "Turn 3, a call to shop/refund: expected allow, but the verdict is ask.",
      explanation: expect.stringMatching(/refunded = 130[^]*60 from .* 70 from this call/),
    },
  ]);
});

test.each([
  [{ result: "pin-1", resultHas: ["pin-1"] }, 'the result to contain "pin-1"'],
  [{ result: "a", withheld: true }, "the result to be withheld"],
  [{ labels: [] }, 'the labels [], but the conversation has ["private"]'],
  ...[
    { content: [], structuredContent: { a: ["leak"] } },
    { content: [{ type: "resource", resource: { uri: "file:///a", text: "leak" } }] },
    { content: [{ type: "resource", resource: { uri: "file:///a", blob: btoa("a leak") } }] },
    '{"a":"le\\u0061k"}',
  ].map((result): [object, string] => [{ result, resultLacks: ["leak"] }, 'the result not to contain "leak"']),
])("%j fails, and shows the result rules", async (more, message) => {
  expect(await failuresOf(call("get", "allow", {}, more))).toEqual([
    { message: `Turn 1, a call to shop/get: expected ${message}.`, explanation: expect.stringContaining("mask") },
  ]);
});

test("an invalid step fails its turn", async () => {
  expect(await failuresOf({ newConversation: true, step: { sesion: {} } }, refund(1, "allow"))).toMatchObject([
    { message: "Turn 1 failed with invalid_step." },
  ]);
});

test("a search turn loads the tools that it finds", async () => {
  const event = { type: "setExposure", params: { exposure: "deferred" } };
  const defer = { name: "defer", phase: "exposure", when: { "tool.source": "mcp" }, event };
  const shipped = loadPolicy(["portable", file({ rules: [defer] }, "defer.json")]);
  const conversation = [
    call("refund", "deny", {}, { code: "not_loaded" }),
    { name: "tool_search", arguments: { query: "refund" }, expect: "allow", resultHas: ["refund"] },
    call("refund", "allow"),
  ];
  expect((await runTest(read({ conversation })[0], shipped)).failures).toEqual([]);
  const withResult = read({ conversation: [{ ...conversation[1], result: "a" }] })[0];
  expect((await runTest(withResult, shipped)).failures[0].message).toContain("a search gives its own result");
});

test("result rules and label rules count for coverage", async () => {
  const { fired } = await run({ conversation: [call("get", "allow"), call("post", "deny")] });
  expect(rules.rules.map(({ name }) => name).filter((name) => fired.has(name))).toEqual(["tainted", "mask", "private"]);
});

test("each of `calls` is the first call of an empty conversation", async () => {
  const calls = [
    refund(100, "allow"),
    refund(100, "allow"),
    refund(1, "ask", { calledTools: ["shop/refund"] }),
    call("get", "allow"),
    call("post", "allow"),
  ];
  expect((await run({ calls })).failures).toEqual([]);
});

test.each([
  [refund(1, "allow", { result: "a", resultLacks: ["b"] }), '"result" does not contain "b"'],
  [refund(1, "deny", { withheld: false }), "This call does not run"],
  [refund(1, "ask", { resultHas: ["a"] }), 'add "approved": true'],
  [refund(1, "allow", { result: 1, error: "a" }), "Give only one"],
  [{ name: "a" }, 'The key "expect" is missing.'],
  [{ wait: "soon" }, '"wait" takes a time'],
  [{ usr: "Hi" }, 'Did you mean "user"?'],
  [{ user: "Hi", expect: "allow" }, 'Unknown key "expect"'],
  [{}, "A turn needs"],
  ["Hi", "Expected an object"],
  [{ user: "Hi" }, "This test expects nothing"],
])("the turn %j is an error", (turn, message) => {
  expect(() => read({ conversation: [turn] })).toThrow(message);
});
