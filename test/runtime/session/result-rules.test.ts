import { inspect } from "node:util";
import { createPlanner } from "../../../src";
import { rule, shop } from "../../support/history";
import { createSandbox, deferred, open, said, text } from "../../support/sessions";

const SECRET = "pin-123456";
const MASKING = rule("result", {}, "redact", { pattern: "pin-\\d{6}" });
const withholding = (when: object, message?: string) => rule("result", when, "withhold", { message });
const OWN = { "tool.generated": false };

const sandbox = createSandbox();
afterAll(() => sandbox.close());

const throwing = () => {
  throw Object.assign(new TypeError(`Bad ${SECRET}`, { cause: SECRET }), { body: SECRET });
};

describe.each([
  ["redact", { ...MASKING, when: OWN }],
  ["withhold", withholding(OWN)],
])("%s leaves no copy", (_, resultRule) => {
  const outputs = {
    text: () => `a ${SECRET}`,
    object: () => ({ a: [SECRET] }),
    list: () => [SECRET],
    mcp: () => ({
      content: [{ type: "resource", resource: { uri: "a:b", text: SECRET } }],
      structuredContent: { a: SECRET },
    }),
    thrown: throwing,
  };

  test.each(Object.keys(outputs))("of a tool's %s for the model, a script or a listener", async (kind) => {
    const step = { model: { tool_mode: "code_mode" } };
    const tools = { own: { execute: outputs[kind] } };
    const { session, exec, events } = await open({ rules: [resultRule], tools, sandbox, step });
    const direct = await session.call({ name: "own" });
    const script = await exec("text([...JSON.stringify(await tools.own({}).catch(String))].join('|'))");
    const seen = said(script).join("").replaceAll("|", "");
    expect(inspect([direct, seen, events], { depth: null, showHidden: true })).not.toContain(SECRET);
    expect(seen).toMatch(/redacted|withholds/);
    expect(events[0]).toMatchObject({ ran: true, resultRules: [{ rule: resultRule.name }] });
  });
});

test("a thrown message loses the copy of a field that the error has", async () => {
  const tools = {
    own: { execute: () => Promise.reject(Object.assign(new Error("No 123456789."), { ssn: 123456789 })) },
  };
  const { session, events } = await open({ rules: [rule("result", {}, "redact", { fields: ["ssn"] })], tools });
  expect([...said(await session.call({ name: "own" })), events[0].error.message]).toEqual([
    "No [redacted].",
    "No [redacted].",
  ]);
});

test("a result is redacted before it is cut, and so is a script's output", async () => {
  const toggles = { values: { maxResultBytes: 10 } };
  const { call, exec } = await open({
    rules: [MASKING],
    toggles,
    sandbox,
    step: { model: { tool_mode: "code_mode" } },
  });
  for (const result of [await call("read", { result: text(`ab ${SECRET}`) }), await exec(`text("ab ${SECRET}")`)])
    expect(said(result)).toEqual(["ab [redact", expect.stringContaining("was cut")]);
});

test("the redactions of several rules add up, and a withhold's message is masked too", async () => {
  const rules = [
    MASKING,
    rule("result", {}, "redact", { fields: ["b"] }),
    withholding({ "result.isError": true }, "{{result.text}}"),
  ];
  const { call } = await shop({ rules });
  const result = { content: [], structuredContent: { a: SECRET, b: 1, c: 2 } };
  expect((await call("get", { result })).structuredContent).toEqual({ a: "[redacted]", b: "[redacted]", c: 2 });
  expect(await call("get", { result: SECRET, fails: true })).toEqual({
    content: [{ type: "text", text: expect.stringMatching(/^The tool ran, .* "\[redacted\]"$/) }],
    isError: true,
  });
});

test.each([
  [{ level: "open" }, false],
  [{ level: "closed" }, true],
  [{ content: [{ type: "text", text: "A summary." }], structuredContent: { level: "open" } }, false],
  [{ level: 3 }, true],
  [{}, true],
  ["Not an object.", true],
])("a rule reads the data of %j, and withholds it if a path is unknown", async (result, isWithheld) => {
  const facts = { "result.level": { type: "string" } };
  const { call, events } = await shop({ facts, rules: [withholding({ "result.level": { notEqual: "open" } })] });
  await call("get", { result });
  expect(events[0].withheld ?? false).toBe(isWithheld);
});

test("result.text has the structured content that the text leaves out", async () => {
  const { call, events } = await shop({ rules: [withholding({ "result.text": { regex: "pin-" } })] });
  await call("get", { result: { ...text("A summary."), structuredContent: { text: "", a: SECRET } } });
  expect(events[0].withheld).toBe(true);
});

describe("a result is withheld", () => {
  const NOT_JUDGED = [expect.stringMatching(/^The tool ran, .* could not be applied/)];

  test.each([{ pattern: "(" }, {}])("if what to redact is invalid or unknown: %j", async (args) => {
    const rules = [rule("result", {}, "redact", { pattern: { fact: "arguments.pattern" } })];
    const { call, events } = await shop({ facts: { "arguments.pattern": { type: "string" } }, rules });
    expect(said(await call("get", { ...args, result: SECRET }))).toEqual(NOT_JUDGED);
    expect(events[0]).toMatchObject({ withheld: true, error: expect.anything() });
  });

  test("if its label cannot be stored", async () => {
    const { call, hooks, ran } = await shop({ rules: [rule("result", {}, "label", { name: "read" })] });
    hooks.before = () => (ran.length > 0 ? Promise.reject(new Error("Down.")) : undefined);
    expect(said(await call("get", { result: SECRET }))).toEqual(NOT_JUDGED);
  });

  test("if the session that completes the call lacks its tool", async () => {
    const policy = await shop({ rules: [MASKING] });
    const { session } = await policy.open({ servers: undefined });
    expect(said(await session.complete(await policy.admit("get"), { result: "Harmless." }))).toEqual(NOT_JUDGED);
  });
});

test("a call that did not start is not said to have run", async () => {
  const { session, admit } = await shop({ rules: [MASKING, withholding({})] });
  expect(said(await session.complete(await admit("get"), { error: `No ${SECRET}`, ran: false }))).toEqual([
    "No [redacted]",
  ]);
});

test("a rule that is switched on while a tool runs applies to its result, even if the tool is now denied", async () => {
  const [started, answer] = [deferred(), deferred<object>()];
  const rules = [{ ...MASKING, name: "t/mask", enabled: false }];
  const { call, toggle } = await open({ rules, answer: () => (started.settle(), answer) });
  const result = call("read");
  await started;
  await toggle({ rules: { "t/mask": true }, deny: ["app/read"] });
  answer.settle(text(SECRET));
  expect(said(await result)).toEqual(["[redacted]"]);
});

test("hosted web search is left out if a result rule could fire for it", async () => {
  const step = { config: { web_search: "live" } };
  const listed = async (when: object) => {
    const planner = await createPlanner({ rules: ["portable", { rules: [{ ...MASKING, when }] }] });
    return (await planner.plan(step)).entries.some((entry) => entry.source === "hosted" && entry.listed);
  };
  expect([await listed({ "tool.source": "mcp" }), await listed({})]).toEqual([true, false]);
});
