// An MCP server on the official SDK that says what a call's arguments tell it to, in each way that a server can.
// Its arguments are a JSON object with the output schema of each tool, or null, and the era of the protocol.
import { setTimeout as sleep } from "node:timers/promises";
import { ProtocolError, Server } from "@modelcontextprotocol/server";
import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";

const tools = Object.entries(JSON.parse(process.argv[2])).map(([name, outputSchema]) => ({
  name,
  description: `Does ${name}.`,
  inputSchema: { type: "object" },
  ...(outputSchema && { outputSchema }),
}));

function make() {
  const server = new Server({ name: "talking", version: "1" }, { capabilities: { tools: {}, logging: {} } });
  server.setRequestHandler("tools/list", () => ({ tools }));
  server.setRequestHandler("tools/call", async ({ params }, { mcpReq }) => {
    const { progress, logs = [], laterLog, error, stderr, data, text = "Done.", repeat } = params.arguments;
    const { progressToken } = mcpReq._meta ?? {};
    do {
      if (progress) await mcpReq.notify({ method: "notifications/progress", params: { ...progress, progressToken } });
      for (const each of logs) await mcpReq.log("info", each.data, each.logger);
      await sleep(10);
    } while (repeat && !mcpReq.signal.aborted);
    if (laterLog) setTimeout(() => server.sendLoggingMessage({ level: "info", ...laterLog }), 100);
    if (error) throw new ProtocolError(-32001, error.message, error.data);
    if (stderr) await new Promise(() => process.stderr.write(stderr, () => process.exit(1)));
    return { content: [{ type: "text", text: data ? JSON.stringify(data) : text }], structuredContent: data };
  });
  return server;
}

if (process.argv[3] === "modern") serveStdio(make, { legacy: "reject" });
else await make().connect(new StdioServerTransport());
