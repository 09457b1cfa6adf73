// An MCP server on the official SDK, with the tools that the conformance suite asks for and some for other tests.
// With --modern it refuses revisions before 2026-07-28. With --http it listens on loopback, and prints its port.
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { createMcpHandler, fromJsonSchema, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const options = { modern: { type: "boolean" }, http: { type: "string" }, ledger: { type: "string" } };
const { modern, http, ledger } = parseArgs({ options }).values;

const text = (value) => ({ type: "text", text: String(value) });
const IMAGE = { type: "image", mimeType: "image/png", data: "AAAA" };
const RESOURCE = { type: "resource", resource: { uri: "test://note", mimeType: "text/plain", text: "A note." } };
const note = (line) => ledger && appendFileSync(ledger, `${JSON.stringify({ ...line, pid: process.pid })}\n`);

function progress({ _meta, notify }, progress, message) {
  const params = { progressToken: _meta?.progressToken, progress, total: 3, message };
  return params.progressToken !== undefined && notify({ method: "notifications/progress", params });
}

async function thrice(step) {
  for (const turn of [1, 2, 3]) await Promise.all([step(turn), sleep(5)]);
  return [text("Done.")];
}

async function echo({ say = "" }, { mcpReq }) {
  await Promise.all([progress(mcpReq, 1, say), mcpReq.log("info", say), sleep(2)]);
  return [text(say)];
}

let announce;
const TOOLS = {
  test_simple_text: () => [text("Plain.")],
  test_image_content: () => [IMAGE],
  test_audio_content: () => [{ type: "audio", mimeType: "audio/wav", data: "AAAA" }],
  test_embedded_resource: () => [RESOURCE],
  test_multiple_content_types: () => [text("Three kinds."), IMAGE, RESOURCE],
  test_tool_with_logging: (_, { mcpReq }) => thrice((turn) => mcpReq.log(turn < 3 ? "info" : "error", `line ${turn}`)),
  test_tool_with_progress: (_, { mcpReq }) => thrice((turn) => progress(mcpReq, turn)),
  test_error_handling: () => Promise.reject(new Error("It broke.")),
  read: echo,
  send: echo,
  erase: echo,
  whoami: (_, { http }) => [text(JSON.stringify([process.pid, Object.fromEntries(http?.req.headers ?? [])]))],
  wait: async ({ say }, { mcpReq }) => {
    await sleep(Number(say) || 60_000, undefined, { signal: mcpReq.signal }).catch(() => note({ name: "cancelled" }));
    return [text("Waited.")];
  },
  grow: () => {
    TOOLS.grown = echo;
    announce();
    return [];
  },
};
const inputSchema = fromJsonSchema({ type: "object", properties: { say: { type: "string", "x-mcp-header": "Say" } } });

function register(server, name) {
  server.registerTool(name, { description: `Does ${name}.`, inputSchema }, async (args, context) => {
    note({ name, ...args });
    return { content: await TOOLS[name](args, context) };
  });
}

function make() {
  const server = new McpServer({ name: "test", version: "1" }, { capabilities: { logging: {} } });
  for (const name of Object.keys(TOOLS)) register(server, name);
  if (!http) announce = () => register(server, "grown");
  return server;
}

if (http) {
  const handler = createMcpHandler(make, { legacy: modern ? "reject" : "stateless" });
  announce = handler.notify.toolsChanged;
  const server = createServer(async (request, response) => {
    const { method, headers } = request;
    const left = new AbortController();
    response.on("close", () => response.writableEnded || left.abort());
    const body = method === "POST" ? Readable.toWeb(request) : undefined;
    const init = { method, headers, body, duplex: "half", signal: left.signal };
    const answer = await handler.fetch(new Request("http://localhost/mcp", init));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).flushHeaders();
    await pipeline(answer.body ?? [], response).catch(() => undefined);
  });
  server.listen(Number(http), "127.0.0.1", () => console.log(server.address().port));
} else {
  serveStdio(make, { legacy: modern ? "reject" : "serve" });
}
