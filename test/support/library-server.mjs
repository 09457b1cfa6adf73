// An MCP server with resources and prompts. Every text starts with its first argument, so a test can tell which server
// has answered. With --modern it speaks only revision 2026-07-28. It logs each read in the file that LEDGER names.
import { appendFileSync } from "node:fs";
import { ProtocolError, Server } from "@modelcontextprotocol/server";
import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";

const label = process.argv[2];
const uris = ["docs://site/intro", "docs://site/a b", "docs://site/secret/plan", `docs://${label}/own`];
const prompts = [{ name: "review", arguments: [{ name: "topic" }] }, { name: "fire" }];
const text = (value) => ({ type: "text", text: value });
const note = (entry) => process.env.LEDGER && appendFileSync(process.env.LEDGER, `${JSON.stringify(entry)}\n`);

function read(uri) {
  note({ name: "read", uri });
  if (uri.endsWith("missing")) throw new ProtocolError(-32001, "Gone for 078-05-1120.", { since: "May" });
  if (uri === "docs://site/") return { contents: uris.slice(0, 3).map((each) => ({ uri: each, text: each })) };
  if (uri.endsWith(".json")) return { contents: [{ uri, text: JSON.stringify({ visibility: "private" }) }] };
  return { contents: [{ uri, mimeType: "text/plain", text: `${label}: ${uri} of 078-05-1120` }], _meta: { own: 1 } };
}

function createServer() {
  const capabilities = {
    tools: {},
    prompts: { listChanged: true },
    resources: { listChanged: true, subscribe: true },
    completions: {},
  };
  const server = new Server({ name: label, version: "1" }, { capabilities, instructions: `Ask ${label} first.` });
  const tools = {
    link: () => [{ type: "resource_link", uri: "unlisted://item", name: "item" }],
    touch: ({ uri }) => server.sendResourceUpdated({ uri }),
    add_resource: async ({ notices = 1 } = {}) => {
      uris.push("docs://site/new");
      for (let sent = 0; sent < notices; sent++) await server.sendResourceListChanged();
    },
    add_prompt: () => prompts.push({ name: "new" }) && server.sendPromptListChanged(),
  };
  const handlers = {
    "tools/list": () => ({ tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })) }),
    "tools/call": async ({ name, arguments: args }) => ({ content: (await tools[name](args)) ?? [] }),
    "resources/list": () => ({ resources: uris.map((uri) => ({ uri, name: label, description: "Of 078-05-1120" })) }),
    "resources/templates/list": () => ({
      resourceTemplates: ["docs://site/{+page}", "hr://{id}"].map((uriTemplate) => ({ uriTemplate, name: label })),
    }),
    "resources/read": ({ uri }) => read(uri),
    "resources/subscribe": ({ uri }) => note({ name: "subscribe", uri }) || {},
    "resources/unsubscribe": ({ uri }) => note({ name: "unsubscribe", uri }) || {},
    "prompts/list": () => ({ prompts }),
    "prompts/get": ({ name, arguments: args }) => ({
      description: "About 078-05-1120",
      messages: [
        { role: "user", content: text(`${label}: ${name} ${args?.topic} of 078-05-1120`) },
        { role: "assistant", content: text("Yes.") },
      ],
    }),
    "completion/complete": () => ({ completion: { values: ["intro", "secret/plan", "078-05-1120"], total: 3 } }),
  };
  for (const [method, handle] of Object.entries(handlers))
    server.setRequestHandler(method, ({ params }) => handle(params));
  return server;
}

if (process.argv.includes("--modern")) serveStdio(createServer, { legacy: "reject" });
else await createServer().connect(new StdioServerTransport());
