// A small MCP server. Its argument is how it behaves: paged, endless, odd, silent or crash. With "http" it listens on loopback.
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";

const mode = process.argv[2];
const tools = ["one", "two", "grow", "quit"].map((name) => ({
  name,
  inputSchema: { type: "object" },
  custom: process.env.MARK,
}));
if (mode === "odd") tools.push({ name: "no_schema" }, 7);
if (mode === "crash") {
  console.error("no licence key");
  process.exit(1);
}

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

function grow(name) {
  tools.push({ name, inputSchema: { type: "object" } });
  send({ method: "notifications/tools/list_changed" });
}

function answer({ method, params }) {
  if (method === "initialize") {
    const capabilities = { tools: { listChanged: true } };
    return {
      result: {
        protocolVersion: params.protocolVersion,
        capabilities,
        serverInfo: { name: mode, version: "1" },
        instructions: "Counts.",
      },
    };
  }
  if (method === "tools/list") {
    const start = Number(params?.cursor ?? 0);
    const nextCursor = mode === "endless" ? "0" : start + 2 < tools.length ? `${start + 2}` : undefined;
    return { result: { tools: tools.slice(start, start + 2), nextCursor } };
  }
  if (method !== "tools/call") return { error: { code: -32601, message: "Method not found" } };
  if (params.name === "quit") process.exit(0);
  if (params.name === "grow") grow("grown");
  return { result: { content: [{ type: "text", text: JSON.stringify(params.arguments) }] } };
}

if (mode === "http") {
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== "Bearer open-sesame") return response.writeHead(403).end();
    if (request.method !== "POST") return response.writeHead(405).end();
    const message = await json(request);
    if (message.id === undefined) return response.writeHead(202).end();
    response
      .writeHead(200, { "content-type": "application/json" })
      .end(JSON.stringify({ jsonrpc: "2.0", id: message.id, ...answer(message) }));
  });
  server.listen(0, "127.0.0.1", () => console.log(server.address().port));
} else {
  createInterface({ input: process.stdin }).on("line", (line) => {
    const message = JSON.parse(line);
    if (message.method === "notifications/cancelled") grow("cancelled");
    if (message.params?.arguments?.hang) return;
    if (message.id !== undefined && mode !== "silent") send({ id: message.id, ...answer(message) });
  });
}
