// `explain` and `facts` on a policy with history facts and result rules.
import { createPlanner, createSession } from "../../src";
import { openStore } from "../../src/runtime/store";
import { cliInProcess } from "../support/cli";
import { file, folder } from "../support/files";
import { server } from "../support/plans";

const rule = (name: string, phase: string, when: object, type: string, params?: object) => ({
  name,
  phase,
  when: { "tool.key": "shop/pay", ...when },
  event: { type, params },
});
const policy = file({
  facts: {
    paid: { type: "number", calls: "shop/pay", sum: "arguments.amount", per: "attributes.user", within: "90m" },
    status: { type: "string", calls: "shop/get", same: "id", from: "result.status" },
    strangers: { type: "string[]", gather: "arguments.to", notFrom: "user" },
  },
  rules: [
    rule("limit", "call", { paid: { greaterThan: 100 } }, "deny"),
    rule("stranger", "call", { strangers: { "someFact:notEqual": "" } }, "ask"),
    rule("mask", "result", {}, "redact", { fields: ["pin"] }),
    rule("mark", "result", {}, "label", { name: "paid" }),
    rule("hide", "result", { "result.text": { regex: "TOP" } }, "withhold", { message: "Classified." }),
  ],
});
const step = { attributes: { user: "ann" }, mcp: { shop: server("pay", "get") } };
const rules = ["--rules", "portable", "--rules", policy];
const explain = (...flags: string[]) => cliInProcess(["explain", "pay", file(step, "step.json"), ...rules, ...flags]);
const paying = (args: object, ...flags: string[]) => explain("--arguments", JSON.stringify(args), ...flags);

test("a call is the first of an empty conversation", async () => {
  const { stdout } = await paying({ amount: 101 });
  expect(stdout).toMatch(/deny \(refused\)[^]*paid = 101/);
  expect(stdout).toMatch(/paid: 0 from .*"ann" in the last 90m, and 101 from this call/);
});

test("--user gives the user's words", async () => {
  const args = { amount: 1, to: "bob@x.io" };
  expect((await paying(args)).stdout).toMatch(/ ask\n[^]*"bob@x.io" is not from the user's words/);
  expect((await paying(args, "--user", "Pay bob@x.io.")).stdout).toMatch(/ allow\n[^]*is from the user's words/);
});

test("--result shows the result rules, and what the model gets", async () => {
  const { stdout } = await paying({ amount: 1 }, "--result", '{"pin":"4711","ok":true}');
  expect(stdout).toMatch(/\nresult {3}redacted\n[^]*masks the fields \["pin"\][^]*output {4}\{"pin":".*","ok":true\}/);
  expect(stdout.split("\n  output")[1]).not.toContain("4711");
  const withheld = JSON.parse((await paying({ amount: 1 }, "--result", "TOP", "--format", "json")).stdout).result;
  expect(withheld).toMatchObject({
    withheld: true,
    result: { content: [{ text: expect.stringMatching(/Classified/) }] },
  });
  expect((await paying({ amount: 101 }, "--result", "a")).stderr).toContain("no result rule runs");
});

test("a tool's explanation lists the result rules that may fire", async () => {
  expect((await explain()).stdout).toMatch(/may redact mask[^]*adds the label "paid"\n {2}may withhold hide/);
});

test("a stored conversation is read and not changed, and session.explain agrees", async () => {
  const location = folder();
  const [store, planner] = [await openStore(location), await createPlanner({ rules: ["portable", policy] })];
  const session = createSession({ planner, step, store, id: "chat", execute: () => "Paid." });
  const call = { name: "shop/pay", arguments: { amount: 30, to: "bob@x.io" } };
  await session.call({ ...call, arguments: { amount: 60 } });
  const flags = ["--store", location, "--conversation", "chat"];

  const simulated = await paying(call.arguments, ...flags, "--user", "Pay bob@x.io.", "--result", "Paid.");
  expect(simulated.stdout).toMatch(/ allow\n[^]*paid = 90/);
  const explanation = await session.explain(call);
  expect(explanation.verdict).toEqual(await session.judge(call));
  expect(explanation.text).toMatch(/ ask\n[^]*paid = 90/);
  expect((await paying(call.arguments, ...flags)).stdout).toBe(`${explanation.text}\n`);
  expect((await paying({ amount: 50 }, "--store", location)).stdout).toContain("paid = 110");
  expect(await paying({}, "--store", location, "--conversation", "cht")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no conversation "cht"'),
  });
  expect((await store.conversations()).conversations).toMatchObject([{ id: "chat", calls: 1 }]);
  await store.close();
});

test("facts says where each fact comes from", async () => {
  const { facts } = JSON.parse((await cliInProcess(["facts", ...rules, "--format", "json"])).stdout);
  expect(Object.fromEntries(facts.map((fact) => [fact.name, [fact.per, fact.default, fact.setBy]]))).toMatchObject({
    paid: [
      "call",
      0,
      "the history: the sum of arguments.amount over the calls to shop/pay, in all conversations with the same attributes.user, within 90m",
    ],
    status: [
      "call",
      null,
      "the history: result.status, from the latest successful call to shop/get, with the same arguments.id",
    ],
    strangers: ["call", [], "the call: arguments.to, without the values from the user's words"],
    "result.text": ["result", null, "the result: result.text"],
    "conversation.labels": ["call", [], "the conversation: conversation.labels"],
  });
});
