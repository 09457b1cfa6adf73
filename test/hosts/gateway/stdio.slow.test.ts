// The processes of a gateway on stdio. These cases wait out a server that ignores SIGTERM, or start nested gateways.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { file, folder, until, write } from "../../support/files";
import { isRunning, requestLog, stdio } from "../../support/mcp";
import { CLI, cli } from "../../support/processes";

test.each(["the end of its input", "SIGTERM"])(
  "stdout has only the protocol, and %s stops the gateway and its servers",
  async (how) => {
    const { env, read } = requestLog();
    const list = file({ mcpServers: { s: stdio("stubborn", { env }), fails: stdio("crash") } });
    const child = spawn(process.execPath, [CLI, "mcp", list], { stdio: ["pipe", "pipe", "ignore"] });
    let out = "";
    child.stdout.on("data", (text) => (out += text));
    child.stdin.write('nonsense\n{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n');
    await until(() => out.endsWith("\n") && read("start").length > 0);
    if (how === "SIGTERM") child.kill();
    else child.stdin.end();
    expect(await once(child, "close")).toEqual([0, null]);
    expect(
      out
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).jsonrpc),
    ).toContain("2.0");
    expect(isRunning(read("start")[0].pid)).toBe(false);
  },
);

test("a server list that contains its own gateway does not start gateways endlessly", async () => {
  const list = join(folder(), "mcp.json");
  write(list, { mcpServers: { self: { command: process.execPath, args: [CLI, "mcp", list, "--wait", "25"] } } });
  const { stderr } = await cli(["catalog", list]);
  expect(stderr).toContain("self: 0 tools");
});
