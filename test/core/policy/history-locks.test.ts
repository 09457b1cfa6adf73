// How locks and invariants protect history facts, `notFrom`, labels and result rules.
import { createPlanner } from "../../../src";
import { folder } from "../../support/files";

const rule = (name: string, phase: string, when: object, type: string, params?: object) => ({
  name,
  phase,
  when,
  event: { type, params },
});
const MCP = { "tool.source": "mcp" };
const label = (name: string, added: string, when: object = MCP) => rule(name, "result", when, "label", { name: added });
const adding = (...rules: object[]) => ({ rules });
const list = (...items: string[]) => ({ type: "string[]", default: items });
const BASE = {
  values: { trusted: list("ann"), sources: list("web/*"), hidden: list("ssn"), unrelated: list() },
  facts: {
    spent: { type: "number", calls: "bank/pay", sum: "arguments.amount", same: ["to"], per: "attributes.user" },
    payees: { type: "string[]", calls: "bank/list", gather: ["result.*.to"] },
    strangers: { type: "string[]", gather: ["arguments.to"], notFrom: ["payees", "values.trusted"] },
    isOutside: { type: "boolean", derived: "tool", default: false },
  },
  rules: [
    label("taint", "tainted", { "tool.key": { glob: { fact: "values.sources" } } }),
    label("taint-outside", "tainted", { isOutside: true }),
    label("verify", "verified", { "conversation.labels": { contains: "asked" } }),
    label("other", "unread"),
  ],
};
const READS = {
  any: [
    { spent: { greaterThan: 5 } },
    { strangers: { "someFact:glob": "*" } },
    { "conversation.labels": { contains: "tainted" } },
    { "conversation.labels": { doesNotContain: "verified" } },
  ],
};
const locked = (body: object) => ({ rules: [{ ...body, name: "guard", locked: true }] });

/** The messages of the errors with the code `locked`. Any other error is thrown. */
async function refusals(guard: object, later: object, toggles?: object): Promise<string[]> {
  try {
    await createPlanner({ rules: ["portable", BASE, guard, later], toggles });
    return [];
  } catch (error: any) {
    if (!error.diagnostics?.some(({ code }: any) => code === "locked")) throw error;
    return error.diagnostics.flatMap(({ code, message }: any) => (code === "locked" ? message : []));
  }
}
const REFUSED = expect.arrayContaining([expect.stringContaining('"guard"')]);
const pack = (manifest: object, content = {}) =>
  folder({ "pack.json": { files: ["r.json"], ...manifest }, "r.json": content }) as never;

describe.each([
  ["a locked rule", locked(rule("", "call", READS, "deny"))],
  ["an invariant", { invariants: [{ name: "guard", never: "allowed", when: READS }] }],
])("%s", (_, guard) => {
  test.each<[string, object]>([
    ["redeclares a sum", { facts: { spent: { ...BASE.facts.spent, within: "1s" } } }],
    ["redeclares an origin", { facts: { payees: { ...BASE.facts.payees, calls: "*" } } }],
    ["redirects an amount", { facts: { "arguments.amount": { type: "number", from: "arguments.fee" } } }],
    ["redirects per", { facts: { "attributes.user": { type: "string", from: "arguments.note" } } }],
    ["redeclares the labels", { facts: { "conversation.labels": { ...list(), from: "arguments.labels" } } }],
    ["sets an origin's value", { values: { trusted: ["eve"] } }],
    ["sets what a label rule reads", { values: { sources: [] } }],
    [
      "sets a label rule's derived fact",
      adding(rule("s", "eligibility", MCP, "setFact", { fact: "isOutside", value: false })),
    ],
    ["replaces a label rule", adding(label("taint", "unread"))],
    ["adds a permitting label", adding(label("new", "verified"))],
    ["adds a label that leads to a permitting label", adding(label("new", "asked"))],
  ])("refuses a layer that %s, unless the layer unlocks it", async (_, later) => {
    expect(await refusals(guard, later)).toEqual(REFUSED);
    expect(await refusals(guard, pack({ unlock: ["guard"] }, later))).toEqual([]);
  });

  test("refuses a layer that disables the rules for a label", async () => {
    expect(await refusals(guard, pack({ disable: ["taint", "taint-outside"] }))).toHaveLength(2);
  });

  test.each([{ rules: { taint: false } }, { values: { sources: [] } }, { values: { trusted: ["eve"] } }])(
    "refuses the toggle %j only if it is a lock",
    async (toggles) => expect(await refusals(guard, {}, toggles)).toEqual("rules" in guard ? REFUSED : []),
  );

  test("accepts a restricting label, plain declarations of its inputs, and unrelated toggles", async () => {
    const facts = { "arguments.amount": { type: "number" }, "arguments.to": { type: "string", default: "" } };
    const later = { facts, rules: [label("new", "tainted"), label("more", "unread")] };
    expect(await refusals(guard, later, { rules: { other: false }, values: { unrelated: ["x"] } })).toEqual([]);
  });
});

describe("a locked result rule", () => {
  const redacts = locked(rule("", "result", MCP, "redact", { fields: { fact: "values.hidden" } }));
  const withholds = (server: string) => locked(rule("", "result", { "tool.server": server }, "withhold"));
  const quotesPayees = adding(rule("q", "call", MCP, "deny", { message: "Pay one of {{payees}}." }));

  test("protects the values of its parameters", async () => {
    expect(await refusals(redacts, { values: { hidden: [] } })).toEqual(REFUSED);
    expect(await refusals(redacts, {}, { values: { hidden: [] } })).toEqual(REFUSED);
    expect(await refusals(redacts, {}, { rules: { guard: false } })).toEqual(REFUSED);
  });

  test("refuses a message that quotes a result which the rule may hide", async () => {
    const quotesText = adding(rule("q", "result", MCP, "withhold", { message: "{{result.text}}" }));
    expect(await refusals(redacts, quotesText)).toEqual(REFUSED);
    expect(await refusals(withholds("bank"), quotesPayees)).toEqual(REFUSED);
    expect(await refusals(withholds("crm"), quotesPayees)).toEqual([]);
  });
});
