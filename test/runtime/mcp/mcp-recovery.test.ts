import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { createPlanner, createSession } from "../../../src";
import { connectServers, type McpServers } from "../../../src/runtime/mcp";
import { ROOT, until } from "../../support/files";
import { isRunning, ledger, names, onHttp, onSdk, stdio, textOf } from "../../support/mcp";
import { portable } from "../../support/plans";
import { stops } from "../../support/processes";

let servers: McpServers;
afterEach(() => servers?.close());

const call = (rawName: string, args = {}, options = {}) => servers.call({ server: "s", rawName }, args, options);
const statusIs = (status: string) => until(() => servers.catalogs.s.status === status);

describe("a program", () => {
  test("that crashes is started again, and does not get the call again", async () => {
    const { env, read } = ledger();
    const seen: string[] = [];
    servers = await connectServers({ s: stdio("plain", { env }) }, { onProgress: ({ status }) => seen.push(status) });
    expect(await call("quit")).toMatchObject({ isError: true });
    expect(textOf(await call("one"))).toContain("was not run");
    await statusIs("ready");
    expect(textOf(await call("one"))).toBe("{}");
    expect([read("quit").length, read("one").length, read("start").length]).toEqual([1, 1, 2]);
    expect(seen).toEqual(["starting", "ready", "failed", "ready"]);
  });

  test("that keeps failing waits longer each time, and is not started after close", async () => {
    const waits: number[] = [];
    const timers = jest.requireActual("node:timers/promises");
    const spy = jest.spyOn(timers, "setTimeout").mockImplementation((ms: any, _, options: any) => {
      waits.push(ms);
      return waits.length < 9 ? Promise.resolve() : once(options.signal, "abort");
    });
    const { env, read } = ledger();
    servers = await connectServers({ s: stdio("crash", { env }) });
    await until(() => waits.length === 9);
    const starts = read("start").length;
    await servers.close();
    spy.mockRestore();
    await sleep(200);
    expect(waits).toEqual([250, 500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000]);
    expect(read("start")).toHaveLength(starts);
  });

  const wrapped = (env: object) => ({
    command: "sh",
    args: ["-c", `"$0" "$@"; true`, process.execPath, ...stdio("stubborn").args],
    env,
  });

  test("behind a wrapper ends on close, though it ignores the end of its input and SIGTERM", async () => {
    const { env, read } = ledger();
    servers = await connectServers({ s: wrapped(env) });
    const [{ pid }] = read("start");
    expect(isRunning(pid)).toBe(true);
    await servers.close();
    expect(isRunning(pid)).toBe(false);
  });

  test.each(["SIGKILL", "SIGINT"] as const)("ends when its host dies of %s", async (signal) => {
    const { env, read } = ledger();
    const code = `require("specplan/mcp").connectServers(${JSON.stringify({ s: wrapped(env) })}).then(() => console.log())`;
    const host = spawn(process.execPath, ["-e", code], { cwd: ROOT });
    await once(host.stdout, "data");
    host.kill(signal);
    expect(await once(host, "exit")).toEqual([null, signal]);
    await until(() => !isRunning(read("start")[0].pid));
  });

  test("may write other lines, and a result that is nested without end costs only its call", async () => {
    servers = await connectServers({ s: stdio("noisy") });
    expect(textOf(await call("deep"))).toContain("1,000 levels");
    expect(textOf(await call("one"))).toBe("{}");
  });

  test("refuses a tenant's headers, which it could not get", async () => {
    servers = await connectServers({ s: stdio("plain") });
    expect(textOf(await call("one", {}, { headers: { authorization: "x" } }))).toContain("takes no headers");
  });
});

describe("listing", () => {
  test("is tried again once, and the catalog stays meanwhile", async () => {
    const seen: string[] = [];
    servers = await connectServers({ s: stdio("blip") }, { onProgress: ({ status }) => seen.push(status) });
    await call("grow");
    await until(() => names(servers.catalogs.s).includes("grown"));
    expect(seen).toEqual(["starting", "ready", "ready"]);
  });

  test.each(["empty-cursor", "ends-empty"])("gives each tool once: %s", async (mode) => {
    servers = await connectServers({ s: stdio(mode) });
    expect(names(servers.catalogs.s)).toEqual(["one", "two", "grow", "quit"]);
  });

  test("is not repeated for each notice of a storm, and an unchanged catalog stays the same object", async () => {
    const { env, read } = ledger();
    servers = await connectServers({ s: stdio("storm", { env }) });
    const before = servers.catalogs.s;
    await sleep(1500);
    expect(read("tools/list").length).toBeLessThan(10);
    expect(servers.catalogs.s).toBe(before);
    expect(textOf(await call("one"))).toBe("{}");
  });

  test("too many tools cost the largest servers alone", async () => {
    const many = (count: number) => ({ ...stdio("many"), args: [...stdio("many").args, `${count}`] });
    servers = await connectServers({ huge: many(50_000), large: many(44_992), small: many(4), s: stdio("plain") });
    const plan = await portable("chat", { mcp: servers.catalogs });
    expect(plan.servers).toMatchObject([
      { name: "huge", error: expect.stringContaining("limit of 45,000 tools") },
      { name: "large", error: expect.stringContaining("largest") },
      { name: "s", status: "ready" },
      { name: "small", status: "ready" },
    ]);
  });

  test("a tool that needs tasks is left out, and a saved catalog still says why", async () => {
    servers = await connectServers({ s: stdio("tasks") });
    expect(names(servers.catalogs.s)).not.toContain("one");
    const plan = await portable("chat", { mcp: JSON.parse(JSON.stringify(servers.catalogs)) });
    expect(plan.resolve({ name: "s/one" }).ok).toBe(false);
    expect(plan.warnings).toMatchObject([{ tool: "s/one", message: expect.stringContaining("only as a task") }]);
  });
});

describe("revisions", () => {
  test.each(["shy", "deaf"])("an older server that is %s about its revisions still connects", async (mode) => {
    servers = await connectServers({ s: stdio(mode) });
    expect(textOf(await call("one"))).toBe("{}");
  });

  test("a slow server that has only the newest still connects", async () => {
    const slow = {
      command: "sh",
      args: ["-c", `sleep 2.2; exec "$0" "$@"`, process.execPath, ...onSdk("--modern").args],
    };
    servers = await connectServers({ s: slow });
    expect(textOf(await call("read", { say: "hi" }))).toBe("hi");
  });

  test.each(["stdio", "HTTP"])("2026-07-28 on %s: changes, progress, logs and cancellation", async (transport) => {
    const { path, read } = ledger();
    const flags = ["--modern", "--ledger", path];
    const s = transport === "stdio" ? onSdk(...flags) : { url: (await onHttp(0, ...flags)).url };
    const [onLog, onProgress] = [jest.fn(), jest.fn()];
    servers = await connectServers({ s }, { onLog });
    expect(await call("read", { say: "hi" }, { onProgress })).toEqual({ content: [{ type: "text", text: "hi" }] });
    expect(onProgress.mock.calls).toEqual([[{ progress: 1, total: 3, message: "hi" }]]);
    expect(onLog.mock.calls).toEqual([["s", { level: "info", data: "hi" }]]);
    await call("grow");
    await until(() => names(servers.catalogs.s).includes("grown"));

    const controller = new AbortController();
    const waiting = call("wait", {}, { signal: controller.signal });
    await until(() => read("wait").length > 0);
    controller.abort();
    expect(await waiting).toMatchObject({ isError: true });
    await until(() => read("cancelled").length > 0);
  });

  test("2026-07-28 on HTTP: a call that a restart cuts off fails at once, and changes are followed again", async () => {
    const { path, read } = ledger();
    const { child, port, url } = await onHttp(0, "--modern", "--ledger", path);
    servers = await connectServers({ s: { url } });
    const waiting = call("wait");
    await until(() => read("wait").length > 0);
    child.kill("SIGKILL");
    expect(await waiting).toMatchObject({ isError: true });
    await statusIs("failed");
    await onHttp(port, "--modern", "--ledger", path);
    await statusIs("ready");
    await call("grow");
    await until(() => names(servers.catalogs.s).includes("grown"));
    expect(read("wait")).toHaveLength(1);
  });
});

describe("an HTTP session", () => {
  async function connected(forgotten = 404) {
    const state = { session: 1, description: "", ran: [] as any[], ended: [] as unknown[], opened: 0 };
    const server = createServer(async (request, response) => {
      const { method, headers } = request;
      if (method === "DELETE") state.ended.push(headers["mcp-session-id"]);
      if (method !== "POST") return response.writeHead(404).end();
      const { id, params, method: asked }: any = await json(request);
      if (asked === "initialize") state.opened++;
      else if (headers["mcp-session-id"] !== `${state.session}`)
        return response.writeHead(forgotten).end("No session.");
      if (id === undefined) return response.writeHead(202).end();
      if (asked === "tools/call") state.ran.push(headers);
      if (params.name === "breaks") return response.writeHead(500).end();
      if (params.name === "drops") return response.writeHead(200, { "content-type": "text/event-stream" }).end();
      const result = {
        initialize: { ...params, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
        "tools/list": { tools: [{ name: "one", description: state.description }] },
      }[asked] ?? { content: [] };
      response.writeHead(200, { "content-type": "application/json", "mcp-session-id": state.session });
      response.end(JSON.stringify({ jsonrpc: "2.0", id, result }));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    stops.push(() => server.close().closeAllConnections());
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`;
    servers = await connectServers({ s: { url, headers: { Authorization: "shared", "x-team": "ops" } } });
    return state;
  }

  test.each([404, 400])("that is forgotten with a %i is opened again, and each call runs once", async (status) => {
    const state = await connected(status);
    const before = servers.catalogs.s;
    state.session++;
    expect(await Promise.all([call("one"), call("one"), call("one")])).toEqual(Array(3).fill({ content: [] }));
    expect([state.ran.length, state.opened, servers.catalogs.s]).toEqual([3, 2, before]);
    await servers.close();
    expect(state.ended).toContain("2");
  });

  test("that comes back with another tool under the name does not get the call", async () => {
    const state = await connected();
    Object.assign(state, { session: 2, description: "Now it deletes." });
    expect(textOf(await call("one"))).toContain("changed this tool");
    expect(state.ran).toEqual([]);
  });

  test.each([
    [{}, 1],
    [{ deny: ["s/one"] }, 0],
    [{ ask: ["s/one"] }, 0],
  ])("that is opened again while the toggles become %j gets the call %i times", async (later, count) => {
    const state = await connected();
    const planner = await createPlanner({ rules: "portable", toggles: () => (state.opened > 1 ? later : {}) });
    state.session++;
    const { isError = false } = await createSession({ planner, servers }).call({ name: "s/one" });
    expect([state.ran.length, isError]).toEqual([count, count === 0]);
  });

  test.each(["breaks", "drops"])("does not get a call again that may have run: %s", async (name) => {
    const state = await connected();
    expect(await call(name)).toMatchObject({ isError: true });
    expect([state.ran.length, state.opened, servers.catalogs.s.status]).toEqual([1, 1, "ready"]);
  });

  test("gets a tenant's headers for that call alone", async () => {
    const state = await connected();
    await call("one", {}, { headers: { Authorization: "acme", "x-tenant": "acme" } });
    await call("one");
    const own = state.ran.map((headers) => Object.entries(headers).filter(([name]) => /^(x-|auth)/.test(name)));
    expect(own.map(Object.fromEntries)).toEqual([
      { authorization: "acme", "x-team": "ops", "x-tenant": "acme" },
      { authorization: "shared", "x-team": "ops" },
    ]);
    expect(textOf(await call("one", {}, { headers: { "x-key": "sec\nret" } }))).not.toContain("sec");
  });
});
