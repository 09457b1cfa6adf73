// Which of a framework's tools are listed, and which calls reach them.
import { withHints } from "../../../../src/hosts/adapters/shared/options";
import { adapterPlan, attempt, frameworkTool, parsedCall, shownNames } from "../../../support/adapter-plans";
import { bind, is, onCall } from "../../../support/plans";
import { createSandbox, open, said } from "../../../support/sessions";

const sandbox = createSandbox();
afterAll(() => sandbox.close());
beforeEach(() => jest.spyOn(process, "emitWarning").mockImplementation());
afterEach(() => jest.restoreAllMocks());

const PAYMENT = { type: "object", properties: { amount: { type: "number" }, account: { type: "string" } } };
const pay = (more: object = {}) => frameworkTool("pay", { inputSchema: PAYMENT, ...more });
const LARGE = {
  facts: { "arguments.amount": { type: "number", default: 0 } },
  rules: [onCall("t/large", { "tool.rawName": "pay", "arguments.amount": { greaterThan: 100 } })],
};

async function planned(tools: object[], policy: object = {}, request: object = {}) {
  const opened = await open(policy);
  return { ...opened, plan: await adapterPlan(opened.session, { tools, ...request }) };
}

describe("a framework's tool", () => {
  test("keeps its name, place and definition, and gets the value that the framework parsed", async () => {
    const { plan } = await planned([frameworkTool("z.last tool"), pay()]);
    expect(plan.shown.slice(0, 2).map((shown) => [shown.name, shown.description, shown.inputSchema])).toEqual([
      ["z.last tool", undefined, undefined],
      ["pay", undefined, undefined],
    ]);
    const value = { amount: "not what the schema says", day: new Date(0) };
    expect(await attempt(plan, parsedCall("z.last tool"))).toBe("ran");
    expect(await plan.admit(parsedCall("pay", value))).toHaveProperty("input", value);
  });

  test("is judged on the parsed value, and not on what the model sent", async () => {
    const { plan } = await planned([pay()], LARGE);
    expect(await attempt(plan, parsedCall("pay", { amount: 500 }, { arguments: { amount: 5 } }))).toMatch(/Policy/);
    expect(await attempt(plan, parsedCall("pay", { amount: 5 }, { arguments: { amount: 500 } }))).toBe("ran");
  });

  test.each([{ amount: "500" }, { amount: [500] }, { amount: 5, Amount: 500 }])(
    "that has no validator does not get %j past a rule",
    async (value) => {
      const { plan } = await planned([pay({ parse: undefined })], LARGE);
      expect(await attempt(plan, parsedCall("pay", value))).not.toBe("ran");
    },
  );

  test("with a bound parameter is edited, and is refused arguments that its own schema has parsed", async () => {
    const { plan } = await planned([pay()], { rules: [bind("t/account", "account", "acme", is("tool.name", "pay"))] });
    expect(plan.shownTool("pay")!.inputSchema!.properties).toEqual({ amount: { type: "number" } });
    const call = { id: "call_1", name: "pay", arguments: { amount: 5 } };
    expect(await plan.admit(call)).toHaveProperty("input", { amount: 5, account: "acme" });
    expect(await attempt(plan, parsedCall("pay", { amount: 5, account: "other" }))).not.toBe("ran");
  });

  test("gives a replacement only for a result that was cut, and leaves the history if it did not start", async () => {
    const { plan, session, events } = await planned([pay()], { toggles: { values: { maxResultBytes: 200 } } });
    const complete = async (outcome) => ((await plan.admit(parsedCall("pay"))) as any).complete(outcome);
    expect(await complete({ error: new Error("Down."), ran: false })).toBeUndefined();
    expect([session.toJSON().calledTools, events[0].ran]).toEqual([[], false]);
    expect(await complete({ result: "Paid." })).toBeUndefined();
    expect(said((await complete({ result: "x".repeat(5000) })).result).join().length).toBeLessThan(400);
  });

  test.each([
    ["crm.pay", { name: "crm.pay", rawName: "pay", namespace: { name: "crm" } }],
    ["bank/pay", { server: "bank" }],
  ])("has the key %s, and a policy that would miss it is refused", async (key, more) => {
    expect((await planned([pay(more)])).plan.shown[0].entry.key).toBe(key);
    const rules = [onCall("t/pay", { "tool.key": "functions.pay" })];
    await expect(planned([pay(more)], { rules })).rejects.toThrow(`its key is "${key}"`);
  });

  test("must not share a name with the session's tools or servers", async () => {
    await expect(planned([pay()], { tools: { pay: { execute: () => "" } } })).rejects.toThrow("both have a tool");
    await expect(planned([pay({ server: "app" })])).rejects.toThrow("both have an MCP server");
  });

  test("takes only hints that exist", () => {
    expect(withHints({}, { readOnlyHint: true })).toEqual({ annotations: { readOnlyHint: true } });
    expect(() => withHints({}, { readonlyHint: true } as any)).toThrow("readOnlyHint");
  });
});

describe("a call that would get around the framework", () => {
  const CODE_MODE = { sandbox, toggles: { values: { toolMode: "code_mode" } } };
  const script = (call: string) => ({ name: "exec", arguments: { code: `text(await tools.${call})` } });

  test.each([
    ["runs an unguarded tool", {}, false, 1],
    ["cannot run a guarded tool", { isGuarded: true }, false, 0],
    ["cannot run a call that needs the framework's approval", {}, true, 0],
    ["cannot run a hosted tool", { hostedAs: "pay" }, false, 0],
  ])("a script %s", async (_, more, needsApproval, runs) => {
    const { plan } = await planned([pay(more)], CODE_MODE);
    const runTool = jest.fn(async () => ({ result: "Paid." }));
    const { result } = await plan.dispatch(script("pay({})"), { runTool, needsApproval: async () => needsApproval });
    expect([runTool.mock.calls.length, !result.isError]).toEqual([runs, runs === 1]);
  });

  test("a guarded session tool answers only to its listed name", async () => {
    const { plan, ran } = await planned([], CODE_MODE, { isGuarded: (name) => name === "mcp__app__send" });
    for (const call of [{ name: "app/send" }, script("mcp__app__send({})")])
      expect((await plan.dispatch(call)).result.isError).toBe(true);
    await plan.dispatch({ name: "mcp__app__send" });
    expect(ran).toEqual([["app/send", {}]]);
  });

  test.each([
    ["code_mode", 0],
    ["code_mode_only", 1],
  ])("in %s, guarded session tools get %i warnings that nothing can call them", async (toolMode, count) => {
    await planned([], { sandbox, toggles: { values: { toolMode } } }, { isGuarded: () => true });
    const warnings = jest.mocked(process.emitWarning).mock.calls;
    expect(warnings.filter(([text]) => /Nothing can call "app\//.test(String(text)))).toHaveLength(count);
  });

  test("an inactive session tool is hidden and refused", async () => {
    const { plan, ran } = await planned([pay()], {}, { isActive: (name) => name === "mcp__app__read" });
    expect(shownNames(plan)).toEqual(["pay", "mcp__app__read"]);
    expect([(await plan.dispatch({ name: "mcp__app__send" })).result.isError, ran]).toEqual([true, []]);
  });
});

describe("a tool whose calls cannot be checked", () => {
  test.each([
    ["an empty policy", {}, true],
    ["a rule on another tool", { rules: [onCall("t/other", { "tool.name": "other" })] }, true],
    ["a deny toggle", { toggles: { deny: ["pay"] } }, false],
    ["an ask toggle", { toggles: { ask: ["pay"] } }, false],
    ["a rule on its arguments", LARGE, false],
    ["a bound parameter", { rules: [bind("t/account", "account", "acme", is("tool.name", "pay"))] }, false],
  ])("under %s", async (_, policy, isSent) => {
    expect(shownNames((await planned([pay({ hostedAs: "pay" })], policy)).plan).includes("pay")).toBe(isSent);
  });

  const onParameter = { rules: [onCall("t/owner", { "tool.parameters": { contains: "owner" } })] };
  const onPattern = { rules: [onCall("t/pattern", { "tool.rawName": { regex: "^dele.e_" } })] };

  test.each([
    ["an empty policy", {}, ["get", "delete_branch"], "all"],
    [
      "a toggle for other tools",
      { toggles: { deny: ["jira/*", "functions.send", "mcp__app__send"] } },
      ["get", "delete_branch"],
      "all",
    ],
    ["a denied server", { toggles: { deny: ["github/*"] } }, [], []],
    ["a glob for all servers", { toggles: { deny: ["*/delete_*"] } }, ["get"], []],
    ["a denied wire name", { toggles: { deny: ["mcp__github__delete_branch"] } }, ["get"], []],
    ["a denied glob", { toggles: { deny: ["github/delete_*"] } }, ["get"], []],
    ["a bare name that asks", { toggles: { ask: ["delete_branch"] } }, ["get"], []],
    ["a rule on a name", { rules: [onCall("t/name", { "tool.key": "github/delete_branch" })] }, ["get"], []],
    ["a rule on a pattern", onPattern, ["get"], []],
    ["a rule on a parameter", onParameter, [], []],
  ])("on a hosted MCP server, under %s", async (_, policy, ofListed, ofAny) => {
    const { plan } = await planned([], policy);
    expect(await plan.hostedServerTools("github", ["get", "delete_branch"])).toEqual(ofListed);
    expect(await plan.hostedServerTools("github")).toEqual(ofAny);
  });

  test("enters the history when the response shows its call", async () => {
    const { plan, session } = await planned([pay({ hostedAs: "pay" })]);
    await plan.recordHosted({ name: "pay" });
    await plan.recordHosted({ name: "get", server: "github" });
    expect(session.toJSON().calledTools).toEqual(["functions.pay", "github/get"]);
  });
});
