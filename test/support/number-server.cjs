// An MCP server that works on JSON text, so that it rounds no number. `echo` returns its arguments as they arrived,
// `fail` returns them as an error's data, and `reply` returns the result that its argument `json` holds.
//
// Usage: node number-server.cjs legacy|modern [--http]
const { createServer } = require("node:http");
const { createInterface } = require("node:readline");

const [era, transport] = process.argv.slice(2);

const PROPERTIES = `{
  "id": { "type": "integer", "maximum": 9223372036854775807 },
  "ids": { "type": "array", "uniqueItems": true },
  "shard": { "enum": [1840000000000000123, 1840000000000000777] },
  "tenant": { "type": "integer", "x-mcp-header": "Tenant" }
}`.replace(/\s/g, "");
const TOOLS = ["echo", "fail", "reply", "confirm"].map(
  (name) => `{"name":"${name}","inputSchema":{"type":"object","properties":${PROPERTIES}}}`,
);

/** The text of the object under the key `arguments`. No test puts a brace in a string that it sends to `echo`. */
function argumentsIn(line) {
  const start = line.indexOf('"arguments":') + '"arguments":'.length;
  for (let end = start, depth = 0; ; end++) {
    depth += { "{": 1, "}": -1 }[line[end]] ?? 0;
    if (depth === 0) return line.slice(start, end + 1);
  }
}

function outcomeOf({ method, params }, line, headers) {
  const result = (members) => `"result":{${era === "modern" ? '"resultType":"complete",' : ""}${members}}`;
  const [capabilities, cache] = ['"capabilities":{"tools":{}}', '"ttlMs":0,"cacheScope":"private"'];
  if (method === "server/discover" && era === "modern")
    return result(`"supportedVersions":["2026-07-28"],${capabilities},${cache}`);
  if (method === "initialize")
    return result(`"protocolVersion":"2025-11-25",${capabilities},"serverInfo":{"name":"n","version":"1"}`);
  if (method === "tools/list") return result(`"tools":[${TOOLS}],${cache}`);
  if (method !== "tools/call") return '"error":{"code":-32601,"message":"Method not found"}';
  if (params.name === "reply") return result(params.arguments.json.slice(1, -1));
  const args = argumentsIn(line);
  if (params.name === "fail") return `"error":{"code":-32000,"message":"Failed.","data":${args}}`;
  const texts = [args, headers["mcp-param-tenant"]].filter(Boolean).map((text) => ({ type: "text", text }));
  return result(`"content":${JSON.stringify(texts)},"structuredContent":${args},"_meta":{"test/got":${args}}`);
}

function answer(line, headers = {}) {
  const message = JSON.parse(line);
  if (message.id === undefined) return undefined;
  return `{"jsonrpc":"2.0","id":${JSON.stringify(message.id)},${outcomeOf(message, line, headers)}}`;
}

if (transport === "--http") {
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const json = answer(Buffer.concat(await request.toArray()).toString(), request.headers);
    response.writeHead(json ? 200 : 202, { "content-type": "application/json" }).end(json);
  });
  server.listen(0, "127.0.0.1", () => console.log(server.address().port));
} else {
  createInterface({ input: process.stdin }).on("line", (line) => {
    const json = answer(line);
    if (json) console.log(json);
  });
}
