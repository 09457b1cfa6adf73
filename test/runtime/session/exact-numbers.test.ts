// Numbers that a double would change, on their way from a model to a server and back.
import { join } from "node:path";
import { createPlanner, createSession } from "../../../src";
import { connectServers, type McpServers } from "../../../src/runtime/mcp";
import { openStore } from "../../../src/runtime/store";
import { ROOT } from "../../support/files";
import { createSandbox, refusal, said } from "../../support/sessions";

const [ID, NEIGHBOUR, ROUNDED] = ["1840000000000000123", "1840000000000000124", "1840000000000000000"];
const CARD = "4111111111111111110";

let servers: McpServers;
beforeAll(async () => {
  const args = [join(ROOT, "test/support/number-server.cjs"), "legacy"];
  servers = await connectServers({ s: { command: process.execPath, args } });
});
afterAll(() => servers.close());

const rule = (phase: string, when: object, type: string, params?: object) => ({
  name: `t/${type}`,
  phase,
  when: { "tool.source": "mcp", ...when },
  event: { type, params },
});

async function open(layer: object = {}, options: object = {}) {
  const planner = await createPlanner({ rules: ["portable", { rules: [], ...layer }] });
  const events: any[] = [];
  const session = createSession({ planner, servers, ...options }).on("call", (event) => events.push(event));
  const call = (name: string, json: string) => session.call({ name: `mcp__s__${name}`, arguments: json });
  const echo = async (json: string) => said(await call("echo", json))[0];
  const reply = (json: string) => call("reply", JSON.stringify({ json }));
  /** What a model is told of a result. */
  const told = async (json: string) => {
    const item = { type: "function_call", call_id: "c", name: "mcp__s__reply", arguments: JSON.stringify({ json }) };
    return JSON.stringify(await session.handle({ output: [item] }));
  };
  return { session, events, call, echo, reply, told };
}

describe("arguments", () => {
  test("reach the server as they were written", async () => {
    const json = `{"id":${ID},"ids":[${ID},${NEIGHBOUR},1e18,-${ID}.0],"ratio":0.10000000000000001,"text":"${ID}"}`;
    const { echo, events } = await open();
    expect(await echo(json)).toBe(json);
    expect(events[0].verdict.arguments).toMatchObject({ id: ID, ratio: 0.1 });
    expect(said(await servers.call({ server: "s", rawName: "echo" }, json))).toEqual([json]);
  });

  test("are numbers to the schema", async () => {
    const { echo } = await open();
    expect(await echo(`{"ids":${ID}}`)).toMatch(/ids must be of the type array/);
    expect(await echo(`{"ids":[${ID},${ID}]}`)).toMatch(/Fix its arguments/);
    expect(await echo('{"id":19223372036854775807123}')).toMatch(/Fix its arguments/);
  });

  test("are refused if they were parsed before, or if the tool takes JavaScript numbers", async () => {
    const execute = jest.fn();
    const { session } = await open({}, { tools: { own: { execute } } });
    const [json, tooLong] = [`{"id":${ID}}`, /id holds a number with more digits than can be passed on/];
    expect(await session.call({ name: "own", arguments: json })).toMatchObject(refusal(tooLong));
    expect(await session.call({ name: "mcp__s__echo", arguments: JSON.parse(json) })).toMatchObject(refusal(tooLong));
    expect(await session.admit({ name: "mcp__s__echo", arguments: json })).toMatchObject({ decision: "deny" });
    await session.call({ name: "own", arguments: '{"ratio":0.10000000000000001}' });
    expect(execute.mock.calls.map(([args]) => args)).toEqual([{ ratio: 0.1 }]);
  });

  test("reach a host's own MCP client as a BigInt", async () => {
    const call = jest.fn((entry, args) => servers.call(entry, { ...args, added: 1 }));
    const { echo } = await open({}, { servers: { catalogs: servers.catalogs, call } });
    expect(await echo(`{"id":${ID}}`)).toBe(`{"id":${ID},"added":1}`);
    expect(call.mock.calls[0][1]).toEqual({ id: BigInt(ID) });
  });
});

describe("a rule", () => {
  test("that reads an id as text tells it from its neighbour, in any spelling", async () => {
    const facts = { "arguments.id": { type: "string", read: "text" } };
    const { echo } = await open({ facts, rules: [rule("call", { "arguments.id": ID }, "deny", { message: "No." })] });
    expect(await echo(`{"id":${ID}}`)).toBe("No.");
    for (const id of [NEIGHBOUR, ROUNDED]) expect(await echo(`{"id":${id}}`)).toBe(`{"id":${id}}`);
    for (const id of [`${ID}.0`, "1.840000000000000123e18"])
      expect(await echo(`{"id":${id}}`)).toMatch(/judge exactly/);
  });

  const asNumber = { "arguments.id": { type: "number" } };
  const only = { parameters: { id: { const: Number(ID) } } };
  test.each([
    ["a comparison", { facts: asNumber, rules: [rule("call", { "arguments.id": { notEqual: Number(ID) } }, "deny")] }],
    ["a patch", { rules: [rule("override", {}, "patch", only)] }],
    ["a binding", { rules: [rule("override", {}, "bind", { name: "id", value: Number(ID) })] }],
  ])("refuses the call if %s holds an id that was rounded", async (_, layer) => {
    const { echo } = await open(layer);
    for (const id of [ID, NEIGHBOUR, ROUNDED])
      expect(await echo(`{"id":${id}}`)).toMatch(/id holds a number with more/);
  });

  test("that reads an amount gets a double, which the server gets too", async () => {
    const facts = { "arguments.amount": { type: "number" } };
    const limit = rule("call", { "arguments.amount": { greaterThan: 2e18 } }, "deny", { message: "No." });
    const { echo } = await open({ facts, rules: [limit] });
    const others = `"id":${ID},"ratio":0.10000000000000001`;
    expect(await echo(`{"amount":100.000000000000000001,${others}}`)).toBe(`{"amount":100,${others}}`);
    expect(await echo('{"amount":1000000000000000000}')).toBe('{"amount":1000000000000000000}');
    expect(await echo('{"amount":3000000000000000000}')).toBe("No.");
    expect(await echo(`{"amount":${ID}}`)).toMatch(/amount holds a number .* judge exactly/);
  });
});

test("a stored approval shows an id's digits, and covers only that number", async () => {
  const store = await openStore("memory:");
  const { call, echo, events } = await open({ rules: [rule("call", {}, "ask")] }, { store, id: "c", approve: "later" });
  const json = (value: string) => `{"target":${value},"ratio":0.10000000000000001}`;
  await call("echo", json(ID));
  expect(events[0].approval.arguments).toEqual({ target: ID, ratio: 0.1 });
  await store.decide(events[0].approval.id, { approved: true, by: "operator" });
  for (const other of [NEIGHBOUR, `"${ID}"`]) expect((await call("echo", json(other))).isError).toBe(true);
  expect(await echo(json(ID))).toBe(`{"target":${ID},"ratio":0.1}`);
});

describe("a result", () => {
  const RESULT = `{"content":[],"structuredContent":{"id":${ID},"ratio":0.10000000000000001}}`;

  test("has doubles for the host, and every digit for the model", async () => {
    const { reply, told, events } = await open();
    expect((await reply(RESULT)).structuredContent).toEqual({ id: Number(ID), ratio: 0.1 });
    expect(await told(RESULT)).toContain(`{\\"id\\":${ID},\\"ratio\\":0.10000000000000001}`);
    expect(JSON.stringify(events)).not.toContain("number-");
  });

  test("is not repeated for the model if its text has the same numbers", async () => {
    const { told } = await open();
    const withText = (id: string) =>
      RESULT.replace("[]", `[{"type":"text","text":"{\\"ratio\\": 0.10000000000000001, \\"id\\": ${id}}"}]`);
    expect((await told(withText(ID))).split("ratio")).toHaveLength(2);
    expect((await told(withText(NEIGHBOUR))).split("ratio")).toHaveLength(3);
  });

  test("has an error's data with every digit", async () => {
    const { call } = await open();
    expect(said(await call("fail", `{"id":${ID}}`))).toEqual([`Failed.\n{"id":${ID}}`]);
  });

  test("loses a card number, a field and the field's copies, and keeps other ids", async () => {
    const { told } = await open({ rules: [rule("result", {}, "redact", { kinds: ["card"], fields: ["owner"] })] });
    const data = `{"card":${CARD},"owner":${NEIGHBOUR},"copy":${NEIGHBOUR},"id":${ID}}`;
    const text = await told(`{"content":[{"type":"text","text":"By ${NEIGHBOUR}"}],"structuredContent":${data}}`);
    expect(text).not.toMatch(/411111|0124|number-/);
    expect(text).toContain(`\\"card\\":\\"[redacted:card]\\"`);
    expect(text).toContain(`\\"id\\":${ID}}`);
  });

  test.each([
    ["structured content", RESULT],
    ["text", `{"content":[{"type":"text","text":"{\\"id\\":${ID}}"}]}`],
  ])("vouches for an id in its %s, and not for the id's neighbours", async (_, result) => {
    const facts = {
      seen: { type: "string[]", calls: "s/reply", gather: ["result.id"], read: "text" },
      unseen: { type: "string[]", gather: ["arguments.id"], read: "text", notFrom: ["seen"] },
    };
    const check = rule("call", { unseen: { "someFact:notEqual": "" } }, "deny", { message: "No." });
    const { echo, reply } = await open({ facts, rules: [check] });
    await reply(result);
    expect(await echo(`{"id":${ID}}`)).toBe(`{"id":${ID}}`);
    for (const id of [NEIGHBOUR, ROUNDED]) expect(await echo(`{"id":${id}}`)).toBe("No.");
  });

  test("is truncated by the size of its digits", async () => {
    const { reply } = await open({ values: { maxResultBytes: 60 } });
    const list = (count: number) => `{"content":[],"structuredContent":{"ids":[${Array(count).fill(ID)}]}}`;
    expect((await reply(list(2))).structuredContent).toBeDefined();
    expect(said(await reply(list(4)))[0]).toBe(`{"ids":[${Array(4).fill(ID)}]}`.slice(0, 60));
  });

  test("gives a script an id as its digits", async () => {
    const sandbox = await createSandbox();
    const { session } = await open({ values: { toolMode: "code_mode_only" } }, { sandbox });
    const code = `text((await tools.mcp__s__reply(${JSON.stringify({ json: RESULT })})).structuredContent)`;
    const result = await session.call({ name: "exec", arguments: { code } }).finally(() => sandbox.close());
    expect(said(result)).toEqual([`{"id":"${ID}","ratio":0.1}`]);
  });
});
