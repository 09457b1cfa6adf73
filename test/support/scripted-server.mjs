// An MCP server on stdio with no SDK, so that it can send what an SDK would refuse. Its arguments are its list of
// tools, as JSON, and its era. A call returns its argument `result` as the whole result, or else what the server
// received.
import { createInterface } from "node:readline";

const [tools, era] = [JSON.parse(process.argv[2]), process.argv[3]];
const capabilities = { tools: {} };
const cache = { ttlMs: 0, cacheScope: "private" };
const serverInfo = { name: "scripted", version: "1" };

const opening = {
  legacy: { initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities, serverInfo }) },
  modern: { "server/discover": () => ({ supportedVersions: ["2026-07-28"], capabilities, ...cache }) },
};
const methods = {
  ...opening[era],
  "tools/list": () => ({ tools, ...(era === "modern" && cache) }),
  "tools/call": (params) => params.arguments?.result ?? { content: [{ type: "text", text: JSON.stringify(params) }] },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const result = methods[method] && { ...methods[method](params), ...(era === "modern" && { resultType: "complete" }) };
  const answer = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
