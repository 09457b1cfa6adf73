// The warnings of `check` about history facts, results and labels. The solver's warnings are in the slow tier.
import { checkMarked } from "../../support/diagnostics";
import { server, taking } from "../../support/plans";

jest.mock("../../../src/tooling/author/never-fires", () => ({ solverWarnings: async () => ({ warnings: [] }) }));

const [TEXT, NUMBER] = [{ type: "string" }, { type: "number" }];
const object = (properties: object) => ({ type: "object", properties });
const order = object({
  status: { enum: ["pending", "shipped"] },
  total: NUMBER,
  payees: { type: "array", items: object({ iban: TEXT }) },
});
const catalogs = {
  mcp: {
    shop: server(
      taking("refund", {
        order_id: NUMBER,
        amount: NUMBER,
        note: TEXT,
        lines: { type: "array", items: object({ price: NUMBER }) },
      }),
      { ...taking("get", { order_id: TEXT }), outputSchema: order },
      { ...taking("raw", {}), outputSchema: { type: "object" } },
      taking("send", { to: TEXT }),
    ),
  },
};

const rule = (phase: string, tool: string, when: object, type = "deny", params?: object) => ({
  name: `${type} ${tool} ${JSON.stringify(params)?.replace("‸", "")}`,
  phase,
  when: { "tool.key": `shop/${tool}`, ...when },
  event: { type, params },
});
const fact = (type: string, more: object) => ({ facts: { f: { type, ...more } } });
const total = (more: object) => fact("number", { calls: "shop/refund", ...more });
const latest = (from: string, calls: unknown = "shop/get") => fact("string", { calls, from });
const readBy = (policy: object, ...args: Parameters<typeof rule>) => ({ ...policy, rules: [rule(...args)] });
const redact = (tool: string, params: object) => ({ rules: [rule("result", tool, {}, "redact", params)] });
const withhold = (message: string) => ({ rules: [rule("result", "get", {}, "withhold", { message })] });
const labels = (read: object, ...added: string[]) => ({
  rules: [
    rule("call", "send", { "conversation.labels": read }),
    ...added.map((name) => rule("result", "get", {}, "label", { name })),
  ],
});
const strangers = (notFrom: string[], facts: object) => ({
  facts: { strangers: { type: "string[]", gather: "arguments.to", notFrom }, ...facts },
});

/** A `‸` at the start of a string marks the position of that string. */
const check = (policy: object) =>
  checkMarked({ "rules.json": JSON.stringify(policy, null, 1).replaceAll('"‸', '‸"') }, { catalogs });

test.each<[string, object, string?]>([
  ["matches the tool.key of no tool", total({ calls: ["shop/get", "‸shop/refnd"] }), "shop/refund"],
  ["matches the tool.key of no tool", total({ calls: "‸shopp/*" }), "shop/*"],
  ["matches the tool.key of no tool", total({ calls: "‸refund" }), "shop/refund"],
  ['has "arguments.amont"', total({ sum: "‸arguments.amont" }), "arguments.amount"],
  ['"sum" adds up numbers, but "arguments.note" is a string', total({ sum: "‸arguments.note" })],
  ['shop/get has no "arguments.amount"', total({ calls: ["shop/refund", "shop/get"], sum: "‸arguments.amount" })],
  ['has "arguments.orderid"', total({ same: ["note", "‸orderid"] }), "order_id"],
  ['but "arguments.lines" is a list of objects', total({ same: "‸lines" })],
  ['has the parameter "order_id"', readBy(total({ same: "‸order_id" }), "call", "send", { f: 1 })],
  ['has "result.staus"', latest("‸result.staus"), "result.status"],
  ['"f" is string, but "result.total" is a number', latest("‸result.total")],
  ["No tool", fact("string[]", { calls: "shop/get", gather: ["‸result.payees.iban"] }), "result.payees.*.iban"],
  ['do not allow "pendng"', readBy(latest("result.status"), "call", "refund", { f: "‸pendng" }), "pending"],
  [
    'has "result.totl"',
    readBy(fact("number", { from: "‸result.totl" }), "result", "get", { f: 1 }, "withhold"),
    "result.total",
  ],
  ['has the key "ibn"', redact("get", { fields: ["total", "‸ibn"] }), "iban"],
  ["no slashes", redact("get", { pattern: "‸/secret/i" })],
  ["gives the model result.text", withhold("‸It said {{result.text}}.")],
  ['No rule adds the label "privat"', labels({ contains: "‸privat" }, "private"), "private"],
  ['No rule adds a label that matches "x*"', labels({ "someFact:glob": "‸x*" })],
  ['No rule reads the label "privat"', labels({ contains: "private" }, "private", "‸privat", "other"), "private"],
  ["means the user's own messages", strangers(["‸user"], { user: { type: "string", from: "attributes.user" } })],
])("%s", async (message, policy, suggestion = undefined) => {
  const { diagnostics, places, marks } = await check(policy);
  expect(diagnostics).toMatchObject([{ severity: "warning", message: expect.stringContaining(message) }]);
  expect([places, diagnostics[0].suggestion]).toEqual([marks, suggestion]);
});

test.each([
  [{ calls: "‸bank/list", gather: "result.*.iban" }, 'its "calls" match no tool'],
  [{ calls: "shop/get", gather: "‸result.other" }, "none of its paths fits"],
])("notFrom names a fact that is always empty: %j", async (payees, why) => {
  const { diagnostics, places, marks } = await check(
    strangers(["user", "‸payees"], { payees: { type: "string[]", ...payees } }),
  );
  expect(diagnostics[0].message).toContain(`No value can come from "payees": ${why}`);
  expect(places).toEqual(marks);
});

test.each<[string, object]>([
  ["a sum that a rule on another tool reads", readBy(total({ sum: "arguments.amount" }), "call", "send", { f: 1 })],
  ["a sum over a list", total({ sum: "arguments.lines.*.price", same: "order_id", per: "attributes.user" })],
  ["a result that a rule on another tool reads", readBy(latest("result.status"), "call", "refund", { f: "pending" })],
  ["a tool with no output schema", latest("result.other", ["shop/get", "shop/send"])],
  ["an output schema with no keys", latest("result.other", "shop/raw")],
  ["the whole text", latest("result.text")],
  [
    "a path into an error",
    readBy(fact("number", { from: "result.code" }), "result", "get", { "result.isError": true, f: 1 }, "withhold"),
  ],
  ["a nested field", redact("get", { fields: ["iban"], pattern: "\\p{L}{3}" })],
  ["a field of an open schema", redact("raw", { fields: ["ssn"] })],
  ["a field with no schema", redact("send", { fields: ["ssn"] })],
  ["a message with no data", withhold("{{tool.key}} failed: {{result.isError}}.")],
  ["a test for any label", labels({ "someFact:notEqual": "" }, "private")],
])("%s gets no warning", async (_, policy) => {
  expect((await check(policy)).diagnostics).toEqual([]);
});

test.each([{ sum: "amount" }, { from: "total" }, { gather: ["to"], type: "string[]" }, { same: ["lines.*.id"] }])(
  "the wrong path in %j gives one error",
  async (more) => {
    const { diagnostics } = await check(total(more));
    expect(diagnostics.filter(({ severity }) => severity === "error")).toHaveLength(1);
  },
);

test.each([{ calls: 7 }, { sum: "$.a" }, { same: ["a..b"] }, { per: "tool.key", sum: "f" }, { notFrom: ["nope"] }])(
  "the invalid declaration %j is an error",
  async (more) => {
    const { diagnostics } = await check(readBy(total(more), "call", "refund", { f: 1 }));
    expect(diagnostics.map(({ severity }) => severity)).toContain("error");
  },
);
