// Who gets a server's questions, and what limits them.
import { until } from "../../support/files";
import { textOf } from "../../support/mcp";
import { scriptedPool } from "../../support/server-pool";

const CAPABILITIES = "io.modelcontextprotocol/clientCapabilities";
const ELICIT = "elicitation/create";
const declared = { elicitation: {}, roots: { listChanged: true } };

const person = (name: string) => ({
  owner: {},
  capabilities: { elicitation: { form: {} } },
  answer: jest.fn<Promise<any>, any[]>(async () => ({ action: "accept", content: { name } })),
});

describe("before 2026-07-28", () => {
  async function withOpenCalls(options = {}) {
    const pool = await scriptedPool(
      "legacy",
      { "tools/call": () => undefined },
      { capabilities: () => declared, ...options },
    );
    await until(() => pool.mock.filters().length > 0);
    async function start(callOptions: object) {
      const count = pool.mock.got("tools/call").length;
      const result = pool.call(callOptions);
      await until(() => pool.mock.got("tools/call").length > count);
      return { result, ...pool.mock.got("tools/call")[count] };
    }
    return { ...pool, start };
  }

  test("a question goes to the call on whose stream it came, and any other needs a single owner", async () => {
    const { mock, start } = await withOpenCalls();
    const ann = await start({ respondent: person("Ann") });
    const bob = await start({ respondent: person("Bob") });
    expect((await mock.ask(ELICIT, {}, ann.send)).result.content).toEqual({ name: "Ann" });
    expect((await mock.ask(ELICIT)).error.message).toContain("cannot tell");
    ann.reply({ content: [] });
    await ann.result;
    expect((await mock.ask(ELICIT)).result.content).toEqual({ name: "Bob" });
    bob.reply({ content: [] });
    expect(mock.got("initialize")[0].params.capabilities).toEqual(declared);
  });

  test("a cancelled call, or a call with no respondent, may be the one that asks", async () => {
    const { mock, start } = await withOpenCalls();
    const [bob, controller] = [person("Bob"), new AbortController()];
    await start({ respondent: bob });
    const silent = await start({});
    expect(await mock.ask(ELICIT)).toHaveProperty("error");
    silent.reply({ content: [] });
    const ann = await start({ respondent: person("Ann"), signal: controller.signal });
    controller.abort();
    await ann.result;
    expect(await mock.ask(ELICIT)).toHaveProperty("error");
    expect(bob.answer).not.toHaveBeenCalled();
  });

  test("a question outside any call goes to the host's respondent, and the server hears of new roots", async () => {
    const { mock, servers } = await withOpenCalls({ respondent: () => person("Host") });
    expect((await mock.ask("roots/list")).result.content).toEqual({ name: "Host" });
    servers.notifyRootsChanged();
    await until(() => mock.got("notifications/roots/list_changed").length === 1);
  });

  test("a question moves to an older call of the same owner if the newest call ends first", async () => {
    const { mock, start } = await withOpenCalls();
    const ann = person("Ann");
    const silent = { ...ann, answer: jest.fn<Promise<any>, any[]>(() => new Promise(() => undefined)) };
    await start({ respondent: ann });
    const newest = await start({ respondent: silent });
    const answer = mock.ask(ELICIT);
    await until(() => silent.answer.mock.calls.length > 0);
    newest.reply({ content: [] });
    expect((await answer).result.content).toEqual({ name: "Ann" });
  });

  test("a client that declares nothing answers only pings", async () => {
    const { mock } = await withOpenCalls({ capabilities: undefined });
    expect([(await mock.ask("ping")).result, (await mock.ask(ELICIT)).error.code]).toEqual([{}, -32601]);
    expect(mock.got("initialize")[0].params.capabilities).toEqual({});
  });

  test("few questions wait at once, and they end when the server withdraws them or the call ends", async () => {
    const { mock, start } = await withOpenCalls();
    const ann = {
      ...person("Ann"),
      answer: jest.fn<Promise<any>, any[]>(() => new Promise(() => undefined)),
    };
    const call = await start({ respondent: ann });
    const answers = Array.from({ length: 33 }, () => mock.ask(ELICIT, {}, call.send));
    expect((await answers[32]).error.message).toContain("too many questions");
    const signals = ann.answer.mock.calls.map(([, signal]) => signal);
    call.send({ method: "notifications/cancelled", params: { requestId: "question-1" } });
    await until(() => signals[0].aborted);
    expect(signals[1].aborted).toBe(false);
    call.reply({ content: [] });
    await call.result;
    expect(signals.filter(({ aborted }) => aborted)).toHaveLength(32);
  });
});

describe("on 2026-07-28", () => {
  const asking = { resultType: "input_required", requestState: "state", inputRequests: { who: { method: ELICIT } } };
  const askOnce = { "tools/call": ({ params }) => (params.inputResponses ? { content: [] } : asking) };

  test("a call declares its respondent's capabilities, and is sent again with the answers", async () => {
    const { call, mock } = await scriptedPool("modern", askOnce, { capabilities: () => declared });
    const respondent = person("Ann");
    expect(await call({ respondent }, { a: 1 })).toEqual({ content: [] });
    expect(respondent.answer.mock.calls[0][0]).toEqual({ key: "who", method: ELICIT, params: {} });
    expect(mock.got("tools/call")[1].params).toMatchObject({
      arguments: { a: 1 },
      requestState: "state",
      inputResponses: { who: { content: { name: "Ann" } } },
      _meta: { [CAPABILITIES]: respondent.capabilities },
    });
    expect(mock.got("tools/list")[0].params._meta[CAPABILITIES]).toEqual(declared);
  });

  test("a call with no respondent declares nothing, and fails if the server asks", async () => {
    const { call, mock } = await scriptedPool("modern", askOnce, { capabilities: () => declared });
    expect(textOf(await call({ meta: { [CAPABILITIES]: { sampling: {} } } }))).toContain("does not answer");
    expect(mock.got("tools/call").map(({ params }) => params._meta[CAPABILITIES])).toEqual([{}]);
  });

  test("a call that is denied while its question waits is not sent again, and counts as received", async () => {
    const { call, mock } = await scriptedPool("modern", askOnce);
    const [confirm, onUnsent] = [jest.fn(async () => false), jest.fn()];
    expect(textOf(await call({ respondent: person("Ann"), confirm, onUnsent }))).toContain("was not finished");
    expect([mock.got("tools/call").length, confirm.mock.calls, onUnsent.mock.calls]).toEqual([1, [[true]], []]);
  });

  test("a server cannot ask without end", async () => {
    const { call, mock } = await scriptedPool("modern", { "tools/call": () => asking });
    expect(textOf(await call({ respondent: person("Ann") }))).toContain("after 64 rounds");
    const inputRequests = { ...Array(33).fill({ method: ELICIT }) };
    mock.handlers["tools/call"] = () => ({ ...asking, inputRequests });
    const respondent = person("Bob");
    expect(textOf(await call({ respondent }))).toContain("too many questions");
    expect(respondent.answer).not.toHaveBeenCalled();
  });
});
