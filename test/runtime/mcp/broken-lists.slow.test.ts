// A process on stdio that cannot list its tools while a long call to it is open.
import { until } from "../../support/files";
import { textOf } from "../../support/mcp";
import { poolOf } from "../../support/server-pool";

/** `fail` makes that many listings fail. `hold` is answered by the next `release`. Each result is the process id. */
const SERVER = `
  let [failures, held] = [0, undefined];
  const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
  require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    const result = { content: [{ type: "text", text: String(process.pid) }] };
    if (id === undefined) return;
    if (method === "initialize")
      return send({ id, result: { ...params, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } } });
    if (method === "tools/list" && failures-- <= 0) return send({ id, result: { tools: [] } });
    if (method !== "tools/call") return send({ id, error: { code: -32603, message: "Broken." } });
    console.error(line);
    if (params.name === "hold") return (held = id);
    if (params.name === "release") send({ id: held, result });
    if (params.name === "fail") failures = params.arguments.times;
    if (params.name === "fail") send({ method: "notifications/tools/list_changed" });
    send({ id, result });
  });`;

async function failWhileHeld(times: number) {
  const { servers, call } = await poolOf({ command: process.execPath, args: ["-e", SERVER] });
  const held = call({}, { password: "hunter2" }, "hold");
  const pid = textOf(await call({}, { times }, "fail"));
  await until(() => servers.catalogs.s.status === "failed");
  expect(servers.catalogs.s.error).toBe("The server answered with the JSON-RPC error -32603.");
  await until(() => servers.catalogs.s.status === "ready");
  const newPid = textOf(await call({}, {}, "release"));
  return { pid, newPid, held: textOf(await held) };
}

test("a process that recovers keeps its call", async () => {
  const { pid, newPid, held } = await failWhileHeld(3);
  expect([newPid, held]).toEqual([pid, pid]);
});

test("a process that does not recover is replaced", async () => {
  const { pid, newPid, held } = await failWhileHeld(1000);
  expect(newPid).not.toBe(pid);
  expect(held).toContain("may have run");
});
