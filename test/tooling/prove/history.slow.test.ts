// Proofs about history facts, `notFrom`, labels and result rules.
import { resultOf } from "../../support/proofs";

const total = (more: object) => ({ type: "number", calls: "billing/refund", ...more });
const strangers = (...notFrom: string[]) => ({ type: "string[]", gather: ["arguments.to", "arguments.cc"], notFrom });
const facts = {
  "arguments.amount": { type: "number" },
  refunded: total({ sum: "arguments.amount" }),
  alsoRefunded: total({ sum: "arguments.amount" }),
  refundedToday: total({ sum: "arguments.amount", within: "1d" }),
  refundedItems: total({ sum: "arguments.items.*.price" }),
  refunds: total({ same: ["order_id"] }),
  allRefunds: total({}),
  hourly: total({ calls: "*", per: "attributes.user", within: "1h" }),
  orderStatus: { type: "string", calls: "shop/get_order", same: ["order_id"], from: "result.status" },
  payees: { type: "string[]", calls: "bank/list", gather: ["result.*.recipient"] },
  strangers: strangers("user", "payees"),
  unnamed: strangers("user"),
  untrusted: strangers("values.trusted"),
  id: { type: "string", from: "arguments.id", read: "text" },
  ids: { type: "string[]", gather: ["arguments.ids"], read: "text" },
  plainIds: { type: "string[]", gather: ["arguments.ids"] },
};
const values = { trusted: { type: "string[]", default: ["bob@example.com"] } };
const REFUND = { "tool.key": "billing/refund" };
const ANY = { "someFact:glob": "*" };
const over = (limit: number) => ({ greaterThan: limit });
const has = (label: string) => ({ "conversation.labels": { contains: label } });
const lacks = (label: string) => ({ "conversation.labels": { doesNotContain: label } });
const label = (name: string, phase: string, when: object) => ({
  name,
  phase,
  when,
  event: { type: "label", params: { name } },
});
const LABELS = [label("web", "result", { "tool.server": "web" }), label("ok", "call", { "tool.server": "billing" })];

function allowedWith(denied: object | undefined, claimed: object) {
  const rule = { name: "rule", phase: "call", when: { ...REFUND, ...denied }, event: { type: "deny" } };
  const invariants = [{ name: "claim", never: "allowed", when: { ...REFUND, ...claimed } }];
  return resultOf(["portable", { facts, values, rules: [...LABELS, ...(denied ? [rule] : [])], invariants }]);
}

test.each<[object, object]>([
  [{ refunded: over(500) }, { refunded: over(500) }],
  [{ refunded: over(400) }, { alsoRefunded: over(500) }],
  [{ refunded: over(500) }, { "arguments.amount": over(500) }],
  [{ refunded: over(500) }, { refundedToday: over(500) }],
  [{ refundedItems: over(500) }, { refundedItems: over(600) }],
  [{ refunds: over(1) }, { refunds: { notEqual: 1 } }],
  [{ allRefunds: over(1) }, { calledTools: { contains: "billing/refund" } }],
  [{ hourly: over(20) }, { hourly: { greaterThanInclusive: 21 } }],
  [{ orderStatus: { notEqual: "pending" } }, { orderStatus: "shipped" }],
  [{ strangers: ANY }, { strangers: { "someFact:notEqual": "" } }],
  [{ unnamed: ANY }, { unnamed: { "someFact:glob": "*@evil.test" } }],
  [{ untrusted: ANY }, { untrusted: ANY }],
  [has("web"), has("web")],
  [lacks("ok"), lacks("ok")],
  [{ id: { notEqual: "7" } }, { id: "8" }],
])("a rule that denies %j proves a claim on %j", async (denied, claimed) => {
  expect(await allowedWith(denied, claimed)).toMatchObject({ result: "proved" });
});

test.each<[object | undefined, object, (history: any, args: any) => boolean]>([
  [undefined, { refunded: over(500) }, ({ facts }, { amount }) => facts.refunded > 500 && amount >= 0],
  [{ refunded: over(600) }, { refunded: over(500) }, ({ facts }) => facts.refunded > 500 && facts.refunded <= 600],
  [{ "arguments.amount": over(500) }, { refunded: over(500) }, ({ facts }, { amount }) => facts.refunded > amount],
  [{ refundedToday: over(500) }, { refunded: over(500) }, ({ facts }) => facts.refunded > facts.refundedToday],
  [{ refundedItems: over(600) }, { refundedItems: over(500) }, ({ facts }) => facts.refundedItems > 500],
  [{ refunds: over(2) }, { refunds: over(1) }, ({ facts }, args) => facts.refunds === 2 && "order_id" in args],
  [{ hourly: over(21) }, { hourly: over(20) }, ({ facts }) => facts.hourly === 21],
  [{ orderStatus: "shipped" }, { orderStatus: { notEqual: "pending" } }, ({ facts }) => facts.orderStatus !== null],
  [undefined, { strangers: ANY }, ({ facts }) => facts.strangers.length > 0],
  [{ strangers: ANY }, { unnamed: ANY }, ({ facts }) => facts.payees.length > 0 && facts.strangers.length === 0],
  [{ unnamed: ANY }, { untrusted: ANY }, ({ userMessages }) => userMessages.length > 0],
  [{ untrusted: ANY }, { unnamed: ANY }, ({ facts }) => facts.unnamed[0] === "bob@example.com"],
  [undefined, has("web"), ({ labels }) => labels.includes("web")],
  [has("ok"), has("web"), ({ labels }) => labels.join() === "web"],
])("a rule that denies %j does not prove a claim on %j", async (denied, claimed, isShown) => {
  const { result, reason, example } = await allowedWith(denied, claimed);
  expect([result, reason]).toEqual(["refuted", undefined]);
  expect([example, isShown(example.history, example.call.arguments)]).toEqual([example, true]);
});

test("a list that is read as text accepts a number, which a plain list does not", async () => {
  const { result, example } = await allowedWith({ ids: { contains: "x" } }, { plainIds: { contains: "x" } });
  expect(result).toBe("refuted");
  expect(typeof example.call.arguments.ids).toMatch(/number|boolean/);
});

test.each<[object, string]>([
  [{ refunds: { lessThan: 1 } }, "includes the call"],
  [{ refunded: { lessThan: 0 } }, "includes the call"],
  [has("wbe"), '["web","ok"]'],
])("a claim on %j is vacuous", async (claimed, hint) => {
  expect(await allowedWith(claimed, claimed)).toMatchObject({
    result: "vacuous",
    reason: expect.stringContaining(hint),
  });
});

test.each([
  ["proved", { "result.text": { regex: "secret" } }],
  ["refuted", { "tool.source": "mcp" }],
])("that hosted tools are never listed is %s with a result rule on %j", async (result, when) => {
  const rules = [{ name: "rule", phase: "result", when, event: { type: "withhold" } }];
  const invariants = [{ name: "claim", never: "listed", when: { "tool.source": "hosted" } }];
  expect((await resultOf(["portable", { rules, invariants }])).result).toBe(result);
});
