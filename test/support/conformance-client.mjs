// The client for the conformance suite's client scenarios. It uses all that the server at its last argument offers.
import { createRequire } from "node:module";

const { startServers } = createRequire(import.meta.url)("../../dist/runtime/mcp/servers.js");
const { toolCalls } = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const capabilities = { elicitation: { form: {} }, roots: { listChanged: true }, sampling: {} };
const SAMPLES = { string: "text", number: 2, integer: 2, boolean: true };

/** An object with each property's default, or else a value of its type. */
const filledIn = ({ properties = {} } = {}) =>
  Object.fromEntries(Object.entries(properties).map(([name, each]) => [name, each.default ?? SAMPLES[each.type]]));

/** Stands for a person who accepts each form as it is shown. */
const respondent = {
  owner: {},
  capabilities,
  answer: async ({ params }) => ({ action: "accept", content: filledIn(params.requestedSchema) }),
};

const { servers, started } = startServers({ s: { url: process.argv.at(-1) } }, { capabilities: () => capabilities });
await started;
const { status, error, tools, prompts = [], resourceTemplates } = servers.catalogs.s;
if (status !== "ready") console.error(error);

/** One scenario asks for the schema of its first tool as an argument. */
const argumentsFor = ({ inputSchema }) =>
  inputSchema?.properties?.schema ? { schema: tools[0].inputSchema } : filledIn(inputSchema);
const calls = toolCalls ?? tools.map((tool) => ({ name: tool.name, arguments: argumentsFor(tool) }));
await Promise.all(
  calls.map((call) => servers.call({ server: "s", rawName: call.name }, call.arguments, { respondent })),
);
for (const { name } of prompts) await servers.request("s", "prompts/get", { name }, {});
for (const { uri } of resourceTemplates ? await servers.listResources("s") : [])
  await servers.request("s", "resources/read", { uri }, {});
await servers.close();
