// Tools that the provider or the client runs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openai } from "@ai-sdk/openai";
import { generateText } from "ai";
import { withPolicy } from "specplan/ai-sdk";
import { z } from "zod";
import { callPart, DRIVERS, modelOf, never, noSendingAfter, plain, sessionWith } from "./ai-sdk-support.mjs";
import { open } from "./support.mjs";

const hosted = (id) => ({ type: "provider", id, args: {}, inputSchema: z.object({}) });
const crm = (allowedTools) => openai.tools.mcp({ serverLabel: "crm", serverUrl: "https://crm.invalid", allowedTools });

async function requestUnder(toggles, options) {
  const { base, requests } = modelOf();
  await generateText(await withPolicy(await sessionWith({ toggles }), { ...base, ...options }));
  return requests[0];
}

test("a tool whose calls cannot be checked is listed only if no rule limits it", async () => {
  const tools = { web: hosted("openai.web_search"), fetch: hosted("anthropic.web_fetch_20250910"), client: plain() };
  const shownUnder = async (toggles) => (await requestUnder(toggles, { tools })).tools?.map(({ name }) => name);
  assert.deepEqual(await shownUnder({}), ["web", "fetch", "client"]);
  assert.deepEqual(await shownUnder({ deny: ["web", "fetch"], ask: ["client"] }), undefined);
  assert.deepEqual(await shownUnder({ values: { webSearch: "disabled" } }), ["client"]);
  assert.deepEqual(await shownUnder({ deny: ["web_search"] }), ["client"]);
});

test("a provider's tool that runs in this process keeps its form, and its calls are checked", async () => {
  const { session, log } = await open({ ask: ["bash"] });
  const { base, requests } = modelOf(["bash"]);
  const bash = { ...hosted("anthropic.bash_20250124"), execute: never };
  await generateText(await withPolicy(session, { ...base, tools: { bash } }));
  assert.deepEqual([requests[0].tools[0].id, log], [bash.id, ["bash refused"]]);
});

test("a provider's MCP tool keeps only the tools that the policy does not limit", async () => {
  const sent = async (deny, allowed) =>
    (await requestUnder({ deny }, { tools: { hub: crm(allowed) } })).tools?.map(({ args }) => args.allowedTools);
  assert.deepEqual(await sent([], undefined), [undefined]);
  assert.deepEqual(await sent(["crm/drop"], ["find", "drop"]), [["find"]]);
  assert.deepEqual(await sent(["crm/drop"], { readOnly: true, toolNames: ["find", "drop"] }), [
    { readOnly: true, toolNames: ["find"] },
  ]);
  assert.equal(await sent(["crm/drop"], undefined), undefined);
  assert.equal(await sent(["hub"], ["find"]), undefined);
});

test("Anthropic's MCP servers keep only the tools that the policy does not limit", async () => {
  const server = (name, allowedTools) => ({ name, ...(allowedTools && { toolConfiguration: { allowedTools } }) });
  const mcpServers = [server("crm", ["find", "drop"]), server("wiki"), server("docs")];
  const options = { providerOptions: { anthropic: { mcpServers } } };
  for (const given of [options, { prepareStep: () => options }]) {
    const { providerOptions } = await requestUnder({ deny: ["crm/drop", "wiki/edit"] }, given);
    assert.deepEqual(providerOptions.anthropic.mcpServers, [server("crm", ["find"]), server("docs")]);
  }
});

const byProvider = { providerExecuted: true, dynamic: true };
const resultPart = (toolName, result) => ({ type: "tool-result", toolCallId: "h", toolName, result });
const byOpenAi = [callPart("h", "mcp.find", {}, byProvider), resultPart("mcp.find", { serverLabel: "crm" })];
const providerMetadata = { anthropic: { type: "mcp-tool-use", serverName: "wiki" } };

for (const [name, drive] of Object.entries(DRIVERS)) {
  test(`${name}: a hosted call is in the history before the response's other calls are judged`, async () => {
    const tools = { files: hosted("openai.file_search"), pick: plain(), hub: crm(["find"]), send: plain(never) };
    for (const [key, parts] of [
      ["functions.files", [callPart("h", "files", {}, { providerExecuted: true }), resultPart("files", {})]],
      ["functions.pick", [callPart("h", "pick")]],
      ["crm/find", byOpenAi],
      ["functions.hub", byOpenAi],
      ["wiki/find", [callPart("h", "find", {}, { ...byProvider, providerMetadata }), resultPart("find", {})]],
    ]) {
      const session = await sessionWith({ rules: [noSendingAfter(key)] });
      const { base } = modelOf({ content: [callPart("s", "send"), ...parts] });
      const { steps } = await drive(await withPolicy(session, { ...base, tools }));
      assert.match(steps[0].content.find(({ type }) => type === "tool-error").error.message, /Policy/, key);
    }
  });
}
