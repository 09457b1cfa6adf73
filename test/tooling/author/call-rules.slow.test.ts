// `check` on call rules. Each case runs the solver.
import { check } from "../../../src/tooling/author/check";
import { file } from "../../support/files";
import { ask, bind, deny, denyCall, is, layer, rule, server, taking } from "../../support/plans";

const TEXT = { type: "string" };
const facts = { "arguments.owner": TEXT, "arguments.ownr": TEXT, "arguments.path": TEXT };
const mcp = { gh: server(taking("get", { owner: TEXT }), "me"), fs: server(taking("read", { path: TEXT })) };
const onGh = is("tool.server", "gh");
const OWN = denyCall("own", onGh, is("arguments.owner", "acme", "notEqual"));

test.each<[unknown, string, string, object?]>([
  [deny("r", onGh, is("arguments.owner", "a")), "fact_not_in_phase", 'Use the phase "call".'],
  [bind("r", "owner", { fact: "caller" }), "fact_not_in_phase", "is a fact of a call"],
  [rule("r", "admission", onGh, "ask"), "event_not_in_phase", 'That belongs in "call".'],
  [rule("r", "call", onGh, "pin"), "event_not_in_phase", "takes deny, ask"],
  [rule("r", "admission", onGh, "deny", { message: "No." }), "unknown_parameter", 'only in the phase "call"'],
  [denyCall("r", is("arguments.repo", "a")), "unknown_fact", "arguments.repo"],
  [denyCall("r", is("caller", "modle")), "not_in_enum", '"model"'],
  [denyCall("r", is("arguments.path", ["/a", "srv"], "under")), "invalid_value", '"srv" is not one'],
  [denyCall("r", is("calledTools", "/a", "under")), "wrong_type", "someFact:under"],
  [{ ...OWN, fixed: true }, "unknown_key", '"locked"'],
  [OWN, "wrong_type", '"string" or "string[]"', { h: { type: "number", from: "arguments.url", read: "host" } }],
  [denyCall("r", is("arguments.owner", "acme", "notEqual")), "broad_deny", "tool_search"],
  [denyCall("r", is("caller", "model")), "broad_deny", "tool_search"],
  [denyCall("r", onGh, is("arguments.ownr", "a")), "matches_nothing", 'the parameter "ownr". Did you mean "owner"?'],
  [
    ask("r", onGh, is("arguments.path", "/a", "under")),
    "matches_nothing",
    'No tool that "r" can match has the parameter "path".',
  ],
  [ask("r", is("tool.parameters", "ownr", "contains")), "matches_nothing", '"ownr"'],
  [bind("r", "path", "/a", onGh), "matches_nothing", '"path"'],
])("check finds the problem in %j", async (each, code, message, more = {}) => {
  const { diagnostics } = await check(["portable", layer([each], { facts: { ...facts, ...more } })], {
    catalogs: { mcp },
  });
  expect(diagnostics).toMatchObject([{ code, message: expect.stringContaining(message) }]);
});

test("check passes valid call rules, and warns of an ask that matches nothing", async () => {
  const rules = [
    OWN,
    ask("p", is("tool.parameters", "path", "contains"), is("arguments.path", "/a", "under")),
    bind("b", "owner", "acme"),
    denyCall("etc", is("file", "/etc", "under")),
  ];
  const optional = { type: "string", from: "arguments.path", default: "/" };
  const { diagnostics } = await check(["portable", layer(rules, { facts: { ...facts, file: optional } })], {
    catalogs: { mcp },
    toggles: [file({ ask: ["gh/*", "gj/*"] })],
  });
  expect(diagnostics).toMatchObject([{ code: "matches_nothing", message: expect.stringContaining('"gj/*"') }]);
});

test("the solver accepts history facts and result rules, and finds the rules that cannot work", async () => {
  const history = {
    count: { type: "number", calls: "*", per: "attributes.user", within: "1h" },
    state: { type: "string", calls: "gh/get", same: "owner", from: "result.state" },
    strangers: { type: "string[]", gather: "arguments.owner", notFrom: ["user", "state"] },
  };
  const rules = [
    denyCall("rate", onGh, is("count", 20, "greaterThan")),
    denyCall("stranger", is("strangers", "", "someFact:notEqual")),
    ask("closed", is("state", "open", "notEqual"), is("conversation.labels", "seen", "contains")),
    rule("mark", "result", onGh, "label", { name: "seen" }),
    rule("mask", "result", is("result.isError", true), "redact", { kinds: ["secret"] }),
    rule("never", "result", { all: [onGh, is("tool.server", "fs")] }, "withhold"),
    denyCall("broad", is("count", 50, "greaterThan")),
  ];
  const { diagnostics } = await check(["portable", layer(rules, { facts: history })], { catalogs: { mcp } });
  expect(diagnostics).toMatchObject([
    { code: "never_fires", message: expect.stringContaining('"never"') },
    { code: "broad_deny", message: expect.stringContaining('"broad"') },
  ]);
});
