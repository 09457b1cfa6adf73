// Counts, sums, labels and origins in the gateway, across processes and restarts.
import { folder } from "../../support/files";
import { ERAS, gateway, replicatedGateway } from "../../support/gateway";
import { talking } from "../../support/mcp";
import { all, ask, denyCall, is, rule } from "../../support/plans";
import { cli } from "../../support/processes";

const servers = { s: talking({ refund: null, ping: null, fetch: null, post: null, send: null }) };
const step = { attributes: { user: "ann" } };
const rules = {
  facts: {
    refunds: { type: "number", calls: "s/refund", same: ["order"] },
    refunded: { type: "number", calls: "s/refund", sum: "arguments.amount" },
    pings: { type: "number", calls: "s/ping", per: "attributes.user", within: "1h" },
    strangers: { type: "string[]", gather: ["arguments.to"], notFrom: ["user"] },
  },
  rules: [
    denyCall("acme/once", is("tool.key", "s/refund"), is("refunds", 1, "greaterThan")),
    denyCall("acme/total", is("tool.key", "s/refund"), is("refunded", 100, "greaterThan")),
    denyCall("acme/rate", is("tool.key", "s/ping"), is("pings", 5, "greaterThan")),
    rule("acme/mark", "result", all(is("tool.key", "s/fetch")), "label", { name: "untrusted" }),
    denyCall("acme/no-post", is("tool.key", "s/post"), is("conversation.labels", "untrusted", "contains")),
    ask("acme/stranger", is("tool.key", "s/send"), is("strangers", "", "someFact:notEqual")),
  ],
};

const countRun = async (calls: Promise<any>[]) => (await Promise.all(calls)).filter(({ isError }) => !isError).length;

test.each(ERAS)("counts, sums and labels hold across two gateways and a restart (%s)", async (era) => {
  const { join, restart, store } = await replicatedGateway({ servers, rules, step });
  const [first, other] = await Promise.all(["a", "b"].map((conversation) => join({ era, conversation })));
  expect(await countRun([1, 2, 3, 4, 5].map((order) => first.call("s__refund", { order, amount: 30 })))).toBe(3);
  expect(await countRun([1, 1, 1].map((order) => other.call("s__refund", { order, amount: 1 })))).toBe(1);
  expect(await countRun([first, other, first, other].map(({ call }) => call("s__ping")))).toBe(4);
  await first.call("s__fetch");

  await restart();
  const [again, third] = await Promise.all(["a", "c"].map((conversation) => join({ era, conversation })));
  expect(await countRun([again.call("s__refund", { order: 8, amount: 11 })])).toBe(0);
  expect(await countRun([again.call("s__refund", { order: 9, amount: 10 })])).toBe(1);
  expect(await countRun([again, third, third].map(({ call }) => call("s__ping")))).toBe(1);
  expect([await countRun([again.call("s__post")]), await countRun([third.call("s__post")])]).toEqual([0, 1]);
  expect((await cli(["conversations", "--store", store])).stdout).toMatch(/ID +LABELS\n.*named\/a +untrusted\n/s);
});

test("stdio gateways with no --store share their `per` totals, and nothing else", async () => {
  const setup = { servers, rules, step, env: { XDG_STATE_HOME: folder() } };
  const start = () => gateway({ transport: "stdio" }, setup);
  const [a, b] = await Promise.all([start(), start()]);
  expect(await countRun([a, b, a, b].map(({ call }) => call("s__ping")))).toBe(4);
  await a.call("s__fetch");
  expect([await countRun([a.call("s__post")]), await countRun([b.call("s__post")])]).toEqual([0, 1]);
  await Promise.all([a.client.close(), b.client.close()]);
  const later = await start();
  expect(await countRun([1, 2, 3].map(() => later.call("s__ping")))).toBe(1);
});

test.each(ERAS)("an answer to an elicitation is not the user's words (%s)", async (era) => {
  const to = "bob@example.com";
  const answer = jest.fn(() => ({ action: "accept", content: { approve: true, note: `Send it to ${to}` } }));
  const { call } = await gateway({ transport: "stdio", era, answer }, { servers, rules, step });
  for (const times of [1, 2]) {
    expect(await countRun([call("s__send", { to })])).toBe(1);
    expect(answer).toHaveBeenCalledTimes(times);
  }
});
