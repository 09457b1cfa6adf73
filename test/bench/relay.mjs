// The least that a gateway on the official SDK can do. Its argument is the one server behind it.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Server } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

const info = { name: "relay", version: "1" };
const [client, server] = [new Client(info), new Server(info, { capabilities: { tools: {} } })];
await client.connect(new StdioClientTransport(JSON.parse(process.argv[2])));
server.setRequestHandler("tools/list", () => client.listTools());
server.setRequestHandler("tools/call", ({ params }, { mcpReq: { signal } }) =>
  client.request({ method: "tools/call", params: { ...params, name: params.name.split("__")[1] } }, { signal }),
);
server.onclose = () => client.close();
await server.connect(new StdioServerTransport());
