// Which conversation a request belongs to, how long it lasts, and what happens without a store.
import { existsSync, rmSync } from "node:fs";
import { join as joinPath } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { KeyedPool } from "../../../src/hosts/gateway/keyed-pool";
import { openStore } from "../../../src/runtime/store";
import { file, folder, until } from "../../support/files";
import { ERAS, gateway, httpGateway } from "../../support/gateway";
import { requestLog, onSdk, textOf } from "../../support/mcp";
import { all, deny, is } from "../../support/plans";

const STDIO = { transport: "stdio" };
const rules = { rules: [deny("acme/quiet", all(is("tool.rawName", "send"), is("calledTools", "s/read", "contains")))] };
const servers = { s: onSdk() };

const callAs = ({ client }: Pick<Awaited<ReturnType<typeof gateway>>, "client">, name: string, _meta: any) =>
  client.callTool({ name, arguments: {}, _meta });

test("on stdio, only a named conversation is stored, and it survives a restart", async () => {
  const env = { XDG_STATE_HOME: folder() };
  const first = await gateway(STDIO, { servers, rules, env });
  await first.call("s__read");
  expect(existsSync(joinPath(env.XDG_STATE_HOME, "specplan"))).toBe(false);
  await callAs(first, "s__read", { sessionId: "one" });
  await first.client.close();

  const second = await gateway(STDIO, { servers, rules, env });
  expect([await second.listed(), (await second.call("s__send")).isError]).toEqual([
    expect.arrayContaining(["s__send"]),
    undefined,
  ]);
  expect(await callAs(second, "s__send", { sessionId: "one", callId: "call_7" })).toMatchObject({ isError: true });
  await until(() => second.seen.changes === 1);
  expect(await second.listed()).not.toContain("s__send");
  await until(() => second.log().some(({ callId }) => callId === "call_7"));
  expect(second.log().find(({ callId }) => callId === "call_7").conversation).toBe("local/named/one");

  // More names than the gateway keeps objects for, with each pair of calls in order.
  const pairs = Array.from({ length: 40 }, (_, at) =>
    ["s__read", "s__send"].map((name) => callAs(second, name, { sessionId: `many ${at}` })),
  );
  expect((await Promise.all(pairs.flat())).map(({ isError }) => isError)).toEqual(
    pairs.flatMap(() => [undefined, true]),
  );
  expect(await callAs(second, "s__send", { sessionId: "many 0" })).toMatchObject({ isError: true });
});

test("an invalid name is an error, and the header comes before _meta", async () => {
  const { path, read } = requestLog();
  const { join, ask } = await httpGateway({ servers: { s: onSdk("--ledger", path) }, rules });
  for (const era of ERAS) {
    const peer = await join({ era });
    for (const sessionId of ["", " ", 7, {}, "x".repeat(2_049)])
      await expect(callAs(peer, "s__send", { sessionId })).rejects.toThrow("A conversation's name");
  }
  for (const name of ["", "x".repeat(2_049)])
    expect((await ask("/mcp", {}, { "specplan-conversation": name })).json.detail).toContain("A conversation's name");
  expect((await ask("/mcp", {}, { "specplan-conversation": "\xff" })).json.detail).toContain("UTF-8");
  expect(read()).toEqual([]);

  const named = await join({ conversation: "one" });
  await callAs(named, "s__read", { sessionId: "two" });
  const plain = await join();
  expect((await callAs(plain, "s__send", { sessionId: "one" })).isError).toBe(true);
  expect((await callAs(plain, "s__send", { sessionId: "two" })).isError).toBeUndefined();
});

test.each(ERAS)("%s: a name that is not ASCII is the same in the header as in _meta", async (era) => {
  const { join } = await httpGateway({ servers, rules });
  const sessionId = "чат voilà";
  await callAs(await join({ era }), "s__read", { sessionId });
  const named = await join({ era, conversation: Buffer.from(sessionId).toString("latin1") });
  expect((await named.call("s__send")).isError).toBe(true);
});

test("a stdio process ends its own conversation and approvals when it exits, and no named one", async () => {
  const location = folder();
  const peer = await gateway(STDIO, { servers, toggles: { ask: ["s/send"] }, flags: ["--store", location] });
  for (const _meta of [{}, { sessionId: "one" }]) await callAs(peer, "s__send", _meta);
  const store = await openStore(location);
  expect(await store.approvals()).toHaveLength(2);
  await peer.client.close();
  const left = [await store.approvals(), (await store.conversations()).conversations];
  await store.close();
  expect(left).toMatchObject([[{ conversation: "local/named/one" }], [{ id: "local/named/one" }]]);
});

test("a session that stays connected past its idle time keeps its history", async () => {
  const { call } = await (await httpGateway({ servers, rules, flags: ["--idle", "2"] })).join();
  await call("s__read");
  await sleep(3_000);
  expect(await call("s__send")).toMatchObject({ isError: true });
});

test("a gateway whose store is down starts, refuses calls, keeps its sessions, and recovers", async () => {
  const blocker = file("not a folder", "state");
  const { join, log, ask } = await httpGateway({ servers, flags: ["--store", joinPath(blocker, "store")] });
  await until(() => log().some(({ code }) => code === "store_unavailable"));
  const peers = await Promise.all(ERAS.map((era) => join({ era })));
  for (const { call } of peers)
    expect(await call("s__read")).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("store is not available") }],
    });
  const callInOtherSession = () =>
    ask(
      "/mcp",
      { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "s__read" } },
      { "mcp-session-id": crypto.randomUUID(), accept: "application/json, text/event-stream" },
    );
  expect(await callInOtherSession()).toMatchObject({ status: 200, text: expect.stringContaining("not available") });

  rmSync(blocker);
  for (const { say } of peers) expect(await say("s__read", { say: "back" })).toBe("back");
  expect((await callInOtherSession()).status).toBe(404);
});

test("on stdio, a client with no elicitation gets a stored approval only with --store", async () => {
  const toggles = { ask: ["s/send"], values: { toolMode: "code_mode" } };
  const code = "await tools.mcp__s__send({})";
  for (const [flags, told] of [
    [[], "does not support elicitation"],
    [["--store", "memory:"], "does not support elicitation"],
    [["--store", folder()], "waits for a person's approval"],
  ] as [string[], string][]) {
    const peer = await gateway(STDIO, { servers, toggles, flags });
    expect(textOf((await callAs(peer, "s__send", { sessionId: "one" })) as any)).toContain(told);
    expect(await peer.say("exec", { code })).toContain(told);
  }
});

test("a pool keeps every object that is in use, and only the latest idle ones", () => {
  const evicted: object[] = [];
  const pool = new KeyedPool<{ key: string }>(2, (value) => evicted.push(value));
  const acquire = (key: string) => pool.acquire(key, () => ({ key }));
  const [busy] = acquire("busy");
  for (const key of ["busy", "a", "b", "a", "c"]) acquire(key)[1]();
  expect(evicted).toEqual([{ key: "b" }]);
  expect(acquire("busy")[0]).toBe(busy);
});
