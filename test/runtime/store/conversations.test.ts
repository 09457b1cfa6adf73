// Sessions that share a conversation through a store, as separate requests or processes do.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createSession } from "../../../src";
import { openStore } from "../../../src/runtime/store";
import { conversationRef } from "../../../src/runtime/store/formats";
import { folder, ROOT } from "../../support/files";
import { onCall, SEARCH } from "../../support/plans";
import { createSandbox, deferred, refusal, said, text } from "../../support/sessions";
import { deployment, jitter, NO_SEND_AFTER_READ, skipTime } from "../../support/stores";

const sandbox = createSandbox();
afterAll(() => sandbox.close());
afterEach(() => jest.restoreAllMocks());

const DAY = 86_400_000;
const DENIED = refusal(/does not allow/);
const rules = [NO_SEND_AFTER_READ];
const CODE_MODE = { values: { toolMode: "code_mode" } };
const exec = (code: string) => ({ name: "exec", arguments: { code } });

describe("history", () => {
  test("reaches a new session, and a session that is already open, of that conversation only", async () => {
    const { session } = await deployment({ rules });
    const [earlier, other] = [await session(), await session({ id: "other" })];
    expect(await earlier.call({ name: "send" })).toMatchObject(text("Done."));
    await (await session()).call({ name: "read" });
    expect(await earlier.call({ name: "send" })).toMatchObject(DENIED);
    expect(await (await session()).call({ name: "send" })).toMatchObject(DENIED);
    expect(await other.call({ name: "send" })).toMatchObject(text("Done."));
  });

  test("from another process also lifts a denial", async () => {
    const first = onCall("t/first", { "tool.name": "send", calledTools: { doesNotContain: "functions.verify" } });
    const { session } = await deployment({ rules: [first] });
    const waiting = await session();
    expect(await waiting.call({ name: "send" })).toMatchObject(DENIED);
    await (await session()).call({ name: "verify" });
    expect(await waiting.call({ name: "send" })).toMatchObject(text("Done."));
  });

  test("is saved before the tool starts, and stays if the call is aborted", async () => {
    const { session } = await deployment({ rules });
    const [started, controller] = [deferred(), new AbortController()];
    const reader = await session({ tools: { read: { execute: () => (started.settle(), new Promise(() => {})) } } });
    const reading = reader.call({ name: "read" }, controller);
    await started;
    expect(await (await session()).call({ name: "send" })).toMatchObject(DENIED);
    controller.abort();
    await reading;
    expect(await (await session()).call({ name: "send" })).toMatchObject(DENIED);
  });

  test.each([1, 2, 3, 4, 5])("lets one of many racing processes pass a rule of once only (seed %i)", async (seed) => {
    const once = onCall("t/once", { "tool.name": "send", calledTools: { contains: "functions.send" } });
    const { session, intercept, ran, store } = await deployment({ rules: [once] });
    const sessions = await Promise.all(Array.from({ length: 12 }, () => session()));
    intercept(jitter(seed));
    await Promise.all(sessions.flatMap((each) => [each.call({ name: "read" }), each.call({ name: "send" })]));
    expect(ran.filter(([name]) => name === "send")).toHaveLength(1);
    expect((await store.conversations()).conversations).toMatchObject([{ id: "chat", calls: 13 }]);
  });

  test("holds the tools that search has loaded, and the values that scripts have stored", async () => {
    const { session } = await deployment({ toggles: CODE_MODE });
    const tools = { weather: { description: "Forecasts.", deferLoading: true, execute: () => "Rain." } };
    const options = { tools, sandbox, step: { provider: { api: "chat" }, model: SEARCH } };
    await (await session(options)).call({ name: "tool_search", arguments: { query: "weather" } });
    await Promise.all(["a", "b"].map(async (key) => (await session(options)).call(exec(`store("${key}", "${key}")`))));

    const later = await session(options);
    expect(said(await later.call({ name: "weather" }))).toEqual(["Rain."]);
    expect(later.toJSON().store).toEqual({ a: '"a"', b: '"b"' });
    expect(said(await later.call(exec('text(load("a") + load("b"))')))).toEqual(["ab"]);
  });
});

describe("a kill switch or a cancellation during the write", () => {
  test.each(["toggle", "abort"])("stops the call, and leaves no history: %s", async (kind) => {
    const { session, intercept, toggle, ran, store } = await deployment();
    const [caller, controller] = [await session(), new AbortController()];
    intercept(async (method) => {
      if (method !== "commit") return;
      intercept();
      await (kind === "toggle" ? toggle({ deny: ["send"] }) : controller.abort());
    });
    expect(await caller.call({ name: "send" }, controller)).toMatchObject({ isError: true });
    await caller.call({ name: "read" });
    expect(ran).toEqual([["read", {}]]);
    expect((await store.conversations()).conversations[0].calledTools).toEqual(["functions.read"]);
  });
});

describe("a store that fails", () => {
  test.each([[["get", "commit"]], [["commit"]]])("on %j refuses calls, until it works again", async (failing) => {
    const { session, intercept, ran, events } = await deployment();
    const [used, fresh] = [await session(), await session()];
    await used.call({ name: "read" });
    intercept((method) => failing.includes(method) && Promise.reject(new Error("No route to db-7.")));
    for (const each of [used, fresh]) {
      const result = await each.call({ name: "read" });
      expect(result).toMatchObject(refusal(/conversation store is not available/));
      expect(said(result)[0]).not.toContain("db-7");
    }
    expect(events.at(-1)).toMatchObject({
      ran: false,
      error: { code: "store_unavailable", message: expect.stringMatching(/db-7/) },
    });
    expect(ran).toHaveLength(1);
    intercept();
    expect(await used.call({ name: "read" })).toMatchObject(text("Done."));
  });

  test("makes prepare throw, and so does a closed store", async () => {
    const { session, intercept, store } = await deployment();
    const [first, second] = [await session(), await session({ store })];
    await store.close();
    await expect(second.plan()).rejects.toThrow(/has been closed/);
    intercept(() => Promise.reject(new Error("Down.")));
    await expect(first.plan()).rejects.toMatchObject({ code: "store_unavailable" });
    await expect(session()).rejects.toMatchObject({ code: "store_unavailable" });
  });

  test("and hangs does not hold up a call that is cancelled", async () => {
    const { session, intercept } = await deployment();
    const [caller, controller] = [await session(), new AbortController()];
    intercept(() => (controller.abort(), new Promise(() => {})));
    expect(await caller.call({ name: "read" }, controller)).toMatchObject(refusal(/cancelled/));
  });

  test("tells the model if a script's values were not saved", async () => {
    const { session, intercept } = await deployment({ toggles: CODE_MODE });
    const caller = await session({ sandbox });
    intercept((method, writes) => method === "commit" && writes.length > 1 && Promise.reject(new Error("Full.")));
    const result = await caller.call(exec('store("a", 1); text("Hello.")'));
    expect([result.isError, ...said(result)]).toEqual([true, "Hello.", expect.stringMatching(/store failed/)]);
  });
});

describe("a damaged record", () => {
  test.each([
    ["cut short", (json: string) => json.slice(0, 40), /not JSON/],
    ["empty", () => "", /not JSON/],
    ["null", () => "null", /Expected an object/],
    ["without its calls", (json: string) => json.replace('"calls"', '"cells2"'), /"calls" is missing/],
    ["from a newer release", (json: string) => json.replace(":1,", ":2,"), /Upgrade specplan/],
  ])("that is %s is refused and kept, until the conversation is ended", async (_, damage, cause) => {
    const { session, memory, store, events } = await deployment({ rules });
    const reader = await session();
    await reader.call({ name: "read" });
    const { key } = conversationRef("chat");
    const expected = (await memory.get(key))!;
    await memory.commit([{ key, expected, value: damage(expected), ttlMs: DAY }]);

    for (const each of [reader, await session()]) {
      expect(await each.call({ name: "send" })).toMatchObject(refusal(/damaged/));
      expect(events.at(-1).error).toMatchObject({ code: "store_damaged", message: expect.stringMatching(cause) });
    }
    expect(await memory.get(key)).toBe(damage(expected));
    expect(await store.conversations()).toEqual({ conversations: [], damaged: 1 });
    expect([await store.endConversation("chat"), await store.endConversation("chat")]).toEqual([true, false]);
    expect(await (await session()).call({ name: "send" })).toMatchObject(text("Done."));
  });
});

describe("expiry", () => {
  test("comes after 30 idle days, and a denied call counts as use", async () => {
    const { session } = await deployment({ rules });
    await (await session()).call({ name: "read" });
    for (const days of [29, 29]) {
      skipTime(days * DAY);
      expect(await (await session()).call({ name: "send" })).toMatchObject(DENIED);
    }
    skipTime(31 * DAY);
    expect(await (await session()).call({ name: "send" })).toMatchObject(text("Done."));
  });

  test("never comes to a session with no store", async () => {
    const { session } = await deployment({ rules });
    const own = await session({ store: undefined, approve: undefined });
    await own.call({ name: "read" });
    skipTime(4_000 * DAY);
    expect(await own.call({ name: "send" })).toMatchObject(DENIED);
  });
});

describe("a saved state", () => {
  const state = JSON.parse(readFileSync(join(ROOT, "test/release/stored/session-1/state.json"), "utf8"));

  test("moves into the store whole, with the first request", async () => {
    const { session } = await deployment();
    await (await session({ state })).plan();
    const later = await session();
    await later.plan();
    expect(later.toJSON()).toEqual(state);
  });

  test("that is out of date undoes nothing", async () => {
    const { session } = await deployment({ rules, toggles: CODE_MODE });
    await (await session({ sandbox })).call(exec('await tools.read({}); store("seen", 7)'));
    const resumed = await session({ sandbox, state });
    expect(await resumed.call({ name: "send" })).toMatchObject(DENIED);
    expect(said(await resumed.call(exec('text(load("seen"))')))).toEqual(["7"]);
  });
});

test("ids are data, and each names its own conversation", async () => {
  const ids = [
    "../x",
    "/",
    "a",
    "A",
    "a ",
    "a\0",
    "é",
    "e\u0301",
    "\ud800",
    "\ud801",
    "*",
    "__proto__",
    "x".repeat(4096),
  ];
  const [{ planner }, store] = [await deployment(), await openStore(join(folder(), "state"))];
  for (const id of ids)
    await createSession({ planner, store, id, tools: { read: { execute: () => "" } } }).call({ name: "read" });
  const { conversations } = await store.conversations();
  expect(new Map(conversations.map(({ id, calls }) => [id, calls]))).toEqual(new Map(ids.map((id) => [id, 1])));
  await store.close();
});

test.each([
  [{ id: undefined }, /give the conversation's "id"/],
  [{ id: "" }, /id:/],
  [{ id: 7 }, /id: Expected a string/],
  [{ id: "x".repeat(4097) }, /id:/],
  [{ store: Promise.resolve() }, /await openStore/],
  [{ store: null }, /await openStore/],
  [{ store: undefined }, /"later" needs a "store"/],
  [{ approve: "latter" }, /Did you mean "later"/],
])("the options %j are refused", async (options, message) => {
  await expect((await deployment()).session(options)).rejects.toThrow(message);
});

test.each([
  undefined,
  "",
  "postgres://user:secret@db/app",
  "redis:/:secret@db",
  "redis//u:secret@db",
  ":secret@db:6379",
])("the location %j is refused, and not quoted", async (location) => {
  await expect(openStore(location as string)).rejects.toThrow(/^(?!.*secret).*a folder, a URL/);
});
