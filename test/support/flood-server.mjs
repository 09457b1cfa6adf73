// An MCP server with no SDK that sends as much as a call asks for. It notes the end of each call in the file that
// LEDGER names. The arguments of its tool `flood`: `progress` and `logs` are numbers of notifications of 20 kB, `bytes`
// is the size of the result, and `ms` delays the result. Its tool `raw` answers with the text of the request.
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const FILLER = "x".repeat(20_000);
const tools = ["flood", "raw"].map((name) => ({ name, inputSchema: { type: "object" } }));

process.stdout.setMaxListeners(0);
async function send(message) {
  if (!process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)) await once(process.stdout, "drain");
}
const answer = (id, text) => send({ id, result: { content: [{ type: "text", text }] } });

async function flood(id, { progress = 0, logs = 0, bytes = 0, ms = 0 }, progressToken) {
  for (let count = 0; count < progress; count++)
    await send({ method: "notifications/progress", params: { progressToken, progress: count, message: FILLER } });
  for (let count = 0; count < logs; count++)
    await send({ method: "notifications/message", params: { level: "info", data: FILLER } });
  await sleep(ms, undefined, { ref: false });
  await answer(id, "x".repeat(bytes));
  if (process.env.LEDGER) appendFileSync(process.env.LEDGER, `${JSON.stringify({ name: "flood" })}\n`);
}

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const greeting = { capabilities: { tools: {}, logging: {} }, serverInfo: { name: "flood", version: "1" } };
  if (method === "initialize") send({ id, result: { ...greeting, protocolVersion: params.protocolVersion } });
  else if (method === "tools/list") send({ id, result: { tools } });
  else if (method !== "tools/call") send({ id, error: { code: -32601, message: "Method not found" } });
  else if (params.name === "raw") answer(id, line);
  else flood(id, params.arguments, params._meta?.progressToken);
});
