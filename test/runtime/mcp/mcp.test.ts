import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { connectServers, type McpServers } from "../../../src/runtime/mcp";
import { cliInProcess } from "../../support/cli";
import { file, folder, until, write } from "../../support/files";
import { names, stdio } from "../../support/mcp";
import { portable } from "../../support/plans";

let servers: McpServers | undefined;
afterEach(() => servers?.close());

test("the client reads all pages, keeps each tool verbatim, reports progress and calls a tool", async () => {
  const progress: string[] = [];
  servers = await connectServers(
    { s: stdio("paged", { env: { MARK: "${UNSET_MARK:-kept}" } }) },
    { onProgress: ({ status, tools }) => progress.push(`${status} ${tools}`) },
  );
  expect(progress).toEqual(["starting 0", "listing 2", "ready 4"]);
  expect(servers.catalogs.s).toMatchObject({
    instructions: "Counts.",
    tools: expect.arrayContaining([expect.objectContaining({ custom: "kept" })]),
  });
  const two = { server: "s", rawName: "two" };
  expect(await servers.call(two, '{"a":1}')).toEqual({ content: [{ type: "text", text: '{"a":1}' }] });
  expect(await servers.call(two, "[1]")).toMatchObject({ isError: true });
});

test("a signal cancels a call, and the server is notified", async () => {
  servers = await connectServers({ s: stdio("paged") });
  const signal = AbortSignal.timeout(50);
  expect(await servers.call({ server: "s", rawName: "one" }, { hang: true }, { signal })).toMatchObject({
    isError: true,
  });
  await until(() => names(servers!.catalogs.s).includes("cancelled"));
});

test("the catalog is updated after a list-changed notification, and when the server dies", async () => {
  const { call } = (servers = await connectServers({ s: stdio("paged") }));
  await call({ server: "s", rawName: "grow" });
  await until(() => names(servers!.catalogs.s).includes("grown"));
  expect(await call({ server: "s", rawName: "quit" })).toMatchObject({ isError: true });
  expect(servers.catalogs.s.status).toBe("failed");
});

test("each failing server is reported with its cause, and the others still work", async () => {
  servers = await connectServers({
    good: stdio("odd"),
    crash: stdio("crash"),
    silent: stdio("silent", { startup_timeout_sec: 0.3 }),
    endless: stdio("endless"),
    missing: { command: join(folder(), "no-such-program") },
    unset: stdio("paged", { env: { MARK: "${UNSET_MARK}" } }),
    off: stdio("paged", { enabled: false }),
  });
  const plan = await portable("chat", { mcp: servers.catalogs });
  const causes = {
    crash: "no licence key",
    silent: "timed out",
    endless: "never end",
    missing: "ENOENT",
    unset: "UNSET_MARK",
  };
  for (const [name, cause] of Object.entries(causes)) expect(plan.explain(name).text).toContain(cause);
  expect(plan.resolve({ name: "good/two" }).ok).toBe(true);
  expect(servers.catalogs).not.toHaveProperty("off");
});

test("streamable HTTP, with a token from the environment", async () => {
  const child = spawn(process.execPath, stdio("http").args);
  try {
    const url = `http://127.0.0.1:${parseInt(String(await once(child.stdout, "data")))}/mcp`;
    const config = file(
      `[mcp_servers.in]\nurl = "${url}"\nbearer_token_env_var = "TOKEN"\n[mcp_servers.out]\nurl = "${url}"\n`,
      "config.toml",
    );
    const { code, stdout } = await cliInProcess(["catalog", config], { env: { TOKEN: "open-sesame" } });
    const { mcp } = JSON.parse(stdout);
    expect([code, names(mcp.in), mcp.out.status]).toEqual([1, ["one", "two", "grow", "quit"], "failed"]);
  } finally {
    child.kill();
  }
});

test("catalog --out says what changed, and a failure keeps the saved file", async () => {
  const cwd = folder({
    "mcp.json": { mcpServers: { s: stdio("paged") } },
    "saved/s.json": { tools: [{ name: "old" }] },
  });
  const save = () => cliInProcess(["catalog", "mcp.json", "--out", "saved"], { cwd });
  expect(await save()).toMatchObject({ code: 0, stdout: expect.stringMatching(/added .*two.*; removed old/) });
  const saved = readFileSync(join(cwd, "saved/s.json"), "utf8");

  write(join(cwd, "mcp.json"), { mcpServers: { s: stdio("crash") } });
  expect(await save()).toMatchObject({ code: 1, stderr: expect.stringContaining("no licence key") });
  expect(readFileSync(join(cwd, "saved/s.json"), "utf8")).toBe(saved);
  expect((await cliInProcess(["plan", "--mcp", "saved"], { cwd })).stdout).toContain("mcp__s.two");
});
