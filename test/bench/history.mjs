// What result rules and history facts add to a call, and whether that grows with the conversation.
import assert from "node:assert/strict";
import { createPlanner, createSession } from "specplan";
import { openStore } from "specplan/store";
import { BATCH, each, newFolder, prepared, repeat, report, sideBySide } from "./measure.mjs";

const FLAT = { most: 1.2 };
const PAY = { type: "number", calls: "app/pay" };
/** Each fact, with a comparison that never holds. Every call has a new id, and results name 50 payees in all. */
const FACTS = {
  "a sum": [{ ...PAY, sum: "arguments.amount" }, { lessThan: 0 }],
  "a count for each id": [{ ...PAY, same: ["id"] }, { lessThan: 0 }],
  "a count for each user, within an hour": [{ ...PAY, per: "attributes.user", within: "1h" }, { lessThan: 0 }],
  "the latest result for each id": [{ ...PAY, type: "string", same: ["id"], from: "result.to", default: "" }, "none"],
  "values gathered from results": [{ ...PAY, type: "string[]", gather: ["result.to"] }, { contains: "none" }],
};

const catalogs = prepared({
  app: { tools: ["pay", "other"].map((name) => ({ name, inputSchema: { type: "object" } })) },
});
const resultOf = (to) => ({ content: [{ type: "text", text: JSON.stringify({ to }) }] });

const layerWith = ([fact, comparison]) => ({
  facts: { fact },
  rules: [
    { name: "bench/limit", phase: "call", when: { "tool.key": "app/pay", fact: comparison }, event: { type: "deny" } },
  ],
});

let conversations = 0;

/** Resolves to a function that makes one more call in a new conversation, which has had `earlier` calls. */
async function caller(planner, { store, earlier = 0, payees = 50 } = {}) {
  const id = `chat-${conversations++}`;
  const servers = { catalogs, call: async (_, args) => resultOf(`payee-${args.id % payees}`) };
  const session = createSession({ planner, servers, store, id, step: { attributes: { user: id } } });
  await session.plan();
  let calls = 0;
  const call = async () =>
    assert(!(await session.call({ name: "mcp__app__pay", arguments: { id: calls++, amount: 0.1 } })).isError);
  await repeat(earlier, call);
  return call;
}

const plannerOf = (layer) => createPlanner({ rules: ["portable", layer] });

export async function historyCall() {
  const resultRule = (key, event) => ({
    rules: [{ name: "bench/result", phase: "result", when: { "tool.key": key }, event }],
  });
  const redact = { type: "redact", params: { kinds: ["secret", "email", "card"] } };
  const layers = {
    "a result rule for another tool": resultRule("app/other", redact),
    "a redaction of a small result": resultRule("app/pay", redact),
    ...Object.fromEntries(Object.entries(FACTS).map(([label, fact]) => [label, layerWith(fact)])),
  };
  const plain = await caller(await plannerOf({}));
  for (const [label, layer] of Object.entries(layers)) {
    const call = await caller(await plannerOf(layer));
    const times = await sideBySide([() => repeat(BATCH, call), () => repeat(BATCH, plain)], { rounds: 21, warmUp: 20 });
    report(`A call with ${label}, against a call with no rule`, each(times), times[0] / times[1]);
  }
}

export async function historyScale() {
  const timing = { rounds: 21, warmUp: 5 };
  const compare = async (label, planner, options, target) => {
    const long = await caller(planner, { ...options, earlier: 10_000 });
    // A short conversation is timed for only one round, so that it stays short.
    const short = [];
    await repeat(timing.rounds + timing.warmUp, async () =>
      short.push(await caller(planner, { ...options, earlier: 100 })),
    );
    const times = await sideBySide([() => repeat(BATCH, long), (turn) => repeat(BATCH, short[turn])], timing);
    report(`A call after 10,000 calls, against 100: ${label}`, each(times), times[0] / times[1], target);
  };
  for (const [label, fact] of Object.entries(FACTS)) await compare(label, await plannerOf(layerWith(fact)), {}, FLAT);
  const gathering = await plannerOf(layerWith(FACTS["values gathered from results"]));
  await compare("a new gathered value in every result", gathering, { payees: Infinity }, FLAT);

  const store = await openStore(newFolder());
  const counting = await plannerOf(layerWith(FACTS["a count for each id"]));
  await compare("a count for each id, in a folder", counting, { store }, FLAT);
  await store.close();
}
