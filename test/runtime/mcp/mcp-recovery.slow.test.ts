// Recovery cases that wait for real timeouts, restart a server many times or list very many tools.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { connectServers, type McpServers } from "../../../src/runtime/mcp";
import { ROOT, until } from "../../support/files";
import { isRunning, requestLog, onSdk, stdio, textOf } from "../../support/mcp";
import { portable } from "../../support/plans";

let servers: McpServers;
afterEach(() => servers?.close());

const call = (rawName: string, args = {}) => servers.call({ server: "s", rawName }, args);

describe("a stdio server", () => {
  test("that keeps failing is restarted with exponential backoff, and not after close", async () => {
    const waits: number[] = [];
    const timers = jest.requireActual("node:timers/promises");
    const { setTimeout: reallySleep } = timers;
    const spy = jest.spyOn(timers, "setTimeout").mockImplementation((ms: any, _, options: any) => {
      // Only the wait before a restart can be aborted.
      if (!options?.signal) return reallySleep(ms);
      waits.push(ms);
      return waits.length < 9 ? Promise.resolve() : once(options.signal, "abort");
    });
    const { env, read } = requestLog();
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

  test("behind a wrapper ends on close, even if it ignores EOF and SIGTERM", async () => {
    const { env, read } = requestLog();
    servers = await connectServers({ s: wrapped(env) });
    const [{ pid }] = read("start");
    expect(isRunning(pid)).toBe(true);
    await servers.close();
    expect(isRunning(pid)).toBe(false);
  });

  test.each(["SIGKILL", "SIGINT"] as const)("ends when its host dies of %s", async (signal) => {
    const { env, read } = requestLog();
    const code = `require("specplan/mcp").connectServers(${JSON.stringify({ s: wrapped(env) })}).then(() => console.log())`;
    const host = spawn(process.execPath, ["-e", code], { cwd: ROOT });
    await once(host.stdout, "data");
    host.kill(signal);
    expect(await once(host, "exit")).toEqual([null, signal]);
    await until(() => !isRunning(read("start")[0].pid));
  });
});

describe("listing", () => {
  test("is not repeated for each notification in a flood, and an unchanged catalog stays the same object", async () => {
    const { env, read } = requestLog();
    servers = await connectServers({ s: stdio("storm", { env }) });
    const before = servers.catalogs.s;
    await sleep(1500);
    expect(read("tools/list").length).toBeLessThan(10);
    expect(servers.catalogs.s).toBe(before);
    expect(textOf(await call("one"))).toBe("{}");
  });

  test("fails only the largest servers when there are too many tools", async () => {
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
});

describe("protocol revisions", () => {
  test.each(["shy", "deaf"])(
    "an older server that exits at the version probe or ignores it still connects (%s)",
    async (mode) => {
      servers = await connectServers({ s: stdio(mode) });
      expect(textOf(await call("one"))).toBe("{}");
    },
  );

  test("a slow server that supports only the newest revision still connects", async () => {
    const slow = {
      command: "sh",
      args: ["-c", `sleep 2.2; exec "$0" "$@"`, process.execPath, ...onSdk("--modern").args],
    };
    servers = await connectServers({ s: slow });
    expect(textOf(await call("read", { say: "hi" }))).toBe("hi");
  });
});
