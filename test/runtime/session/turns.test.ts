// Complete turns of a conversation on each API, and saved session state.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createSession } from "../../../src";
import { stored, WIRE } from "../../support/apis";
import { ROOT } from "../../support/files";
import { IMAGE } from "../../support/images";
import { APIS, denyCall, is, SEARCH, server } from "../../support/plans";
import { functionsOf, rejections, signatureOf } from "../../support/provider-rules";
import { createSandbox, open, refusal, said, text } from "../../support/sessions";

const sandbox = createSandbox();
afterAll(() => sandbox.close());

test.each(APIS)("%s: parallel searches all load their tools, and each call of a turn gets its reply", async (api) => {
  const { session, ran } = await open({ step: { provider: { api }, model: SEARCH } });
  const wire = WIRE[api];
  const history: any[] = [wire.hello];
  const turn = async (response: object) => {
    expect(rejections(api, await session.prepare({ [wire.history]: history }))).toEqual([]);
    const replies = await session.handle(response);
    if (replies.length > 0) history.push(...wire.turn(response), ...replies);
    return JSON.stringify(replies);
  };
  const [search, call] = [
    (query: unknown) => ({ name: "tool_search", args: { query, limit: 1 } }),
    (name: string, args = {}) => ({
      ...(api === "responses" ? { namespace: "mcp__app", name } : { name: `mcp__app__${name}` }),
      args,
    }),
  ];

  expect(await turn(wire.response([search("get"), search("read"), search(7), call("get")], "a"))).toMatch(/not loaded/);
  const result = { content: [IMAGE], structuredContent: { content: [IMAGE] } };
  const replies = await turn(wire.response([call("get", { result }), call("read"), call("send")], "b"));
  expect(replies).toMatch(/"b0".*"b1".*"b2"/);
  expect(replies).toMatch({ anthropic: /"is_error":true/, gemini: /"error":/ }[api] ?? /Error: /);
  expect(replies.split(IMAGE.data)).toHaveLength(2);
  expect(ran.map(([key]) => key)).toEqual(["app/get", "app/read"]);
  expect(await turn(wire.saying("Done."))).toBe("[]");
});

test("a search finds nothing that was denied after the request", async () => {
  const { session, toggle } = await open({ step: { model: SEARCH } });
  await toggle({ deny: ["send"] });
  const [found] = said(await session.call({ name: "tool_search", arguments: { query: "about" } }));
  expect([found.includes("app.read"), found.includes("send")]).toEqual([true, false]);
});

test("a response of another API throws", async () => {
  const { session } = await open({ step: { provider: { api: "chat" } } });
  await expect(session.handle(WIRE.anthropic.saying("Hi."))).rejects.toMatchObject({ code: "format_mismatch" });
});

test("Anthropic's thinking keeps the tools that its signature covers, even when a server is added", async () => {
  const warn = jest.spyOn(process, "emitWarning").mockImplementation(() => undefined);
  const { session, servers } = await open({ step: { provider: { api: "anthropic" } } });
  const messages: any[] = [WIRE.anthropic.hello];
  const prepare = () => session.prepare({ messages, tools: WIRE.anthropic.own(["mine"]) });
  const { tools } = await prepare();
  const thinking = { type: "thinking", thinking: "…", signature: signatureOf(tools, messages) };
  messages.push({ role: "assistant", content: [thinking] }, WIRE.anthropic.hello);
  servers.catalogs.other = server("new");
  for (let turn = 0; turn < 2; turn++) expect(rejections("anthropic", await prepare())).toEqual([]);
  expect(warn.mock.calls).toEqual([[expect.stringContaining("must wait"), "SpecplanWarning"]]);
  warn.mockRestore();
});

describe("stored state", () => {
  const options = {
    sandbox,
    step: { provider: { api: "chat" }, model: { ...SEARCH, tool_mode: "code_mode" }, attributes: { token: "s3cret" } },
    rules: [denyCall("t/history", is("tool.key", "app/send"), is("calledTools", "app/read", "contains"))],
  };
  const fixture = JSON.parse(readFileSync(join(ROOT, "test/release/stored/session-1/state.json"), "utf8"));

  async function expectRestored(state: object) {
    const { session, exec } = await open({ ...options, state });
    expect(session.toJSON()).toMatchObject(state);
    expect(functionsOf("chat", await session.prepare({})).at(-1).name).toBe("mcp__app__read");
    expect(await exec('text(load("seen"))')).toEqual(text('{"b":[1],"a":"é"}'));
    expect(await exec("await tools.mcp__app__send()")).toMatchObject(refusal(/does not allow/));
  }

  test("the state holds what was loaded, called and stored, and no data from the step or from arguments", async () => {
    const { session, exec } = await open(options);
    await session.call({ name: "tool_search", arguments: { query: "read", limit: 1 } });
    await exec('await tools.mcp__app__read({ key: "s3cret" }); store("seen", { b: [1], a: "é" })');
    expect(JSON.stringify(session)).not.toContain("s3cret");
    await expectRestored(stored(session.toJSON()));
  });

  test("a state in format 1 is fully restored", () => expectRestored(fixture));

  test.each([
    [{ ...fixture, formatVersion: 3 }, "format version 3, and this release reads 2"],
    [{ ...fixture, calledTools: undefined }, 'The key "calledTools" is missing'],
    [{ ...fixture, store: { a: "{" } }, "state.store.a: Expected JSON text."],
    [JSON.stringify(fixture), "state: Expected an object"],
    [null, "state: Expected an object"],
  ])("an invalid state is refused (%#)", async (state, message) => {
    const { planner } = await open();
    expect(() => createSession({ planner, state })).toThrow(message);
  });
});
