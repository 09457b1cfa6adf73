// An MCP server on stdio that asks its client whatever a call tells it to. Usage: asking-server.mjs ERA [LEDGER]
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [era, ledger] = process.argv.slice(2);
const capabilities = { tools: {}, resources: {}, prompts: {} };
const serverInfo = { name: "asking", version: "1" };
const tools = ["ask", "fail", "state", "hold"].map((name) => ({ name, inputSchema: { type: "object" } }));
const NAME_FORM = {
  method: "elicitation/create",
  params: { message: "Name?", requestedSchema: { type: "object", properties: { name: { type: "string" } } } },
};

const state = { declared: undefined, roots: undefined };
const pending = new Map();
let lastId = 0;

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const record = (entry) => ledger && appendFileSync(ledger, `${JSON.stringify(entry)}\n`);

function request(question) {
  send({ id: ++lastId, ...question });
  return new Promise((resolve) => pending.set(lastId, resolve));
}

/** Asks each round's questions at once, and gives all answers to `finish`. */
async function ask({ requestState, inputResponses }, rounds, finish) {
  if (era === "modern") {
    const answers = requestState ? [...JSON.parse(requestState), inputResponses] : [];
    if (answers.length === rounds.length) return finish(JSON.stringify(answers));
    return {
      resultType: "input_required",
      inputRequests: rounds[answers.length],
      requestState: JSON.stringify(answers),
    };
  }
  const answers = [];
  for (const round of rounds) {
    const asked = Object.entries(round).map(async ([key, question]) => [key, await request(question)]);
    answers.push(Object.fromEntries(await Promise.all(asked)));
  }
  return finish(JSON.stringify(answers));
}

async function callTool(params) {
  const { name, arguments: { rounds, error, complete, thenHold } = {} } = params;
  const textResult = (text) => ({ content: [{ type: "text", text }] });
  if (!params.requestState) record({ name });
  if (name === "state") {
    const declared = params._meta?.["io.modelcontextprotocol/clientCapabilities"] ?? state.declared;
    return textResult(JSON.stringify({ ...state, declared }));
  }
  const result = name === "ask" && (await ask(params, rounds, textResult));
  if (complete) send({ method: "notifications/elicitation/complete", params: { elicitationId: complete } });
  if (name === "fail") throw error;
  if (result && !(thenHold && result.content)) return result;
  record({ name: "holding" });
  return new Promise(() => undefined);
}

async function readRoots() {
  state.roots = await request({ method: "roots/list" });
}

const handlers = {
  ...(era === "modern"
    ? { "server/discover": () => ({ supportedVersions: ["2026-07-28"], capabilities }) }
    : {
        initialize(params) {
          state.declared = params.capabilities;
          return { protocolVersion: params.protocolVersion, capabilities, serverInfo };
        },
      }),
  "notifications/initialized": readRoots,
  "notifications/roots/list_changed": readRoots,
  "notifications/cancelled": () => record({ name: "cancelled" }),
  "tools/list": () => ({ tools }),
  "tools/call": callTool,
  "resources/list": () => ({ resources: [{ uri: "test://name", name: "name" }] }),
  "resources/templates/list": () => ({ resourceTemplates: [] }),
  "resources/read": (params) =>
    ask(params, [{ who: NAME_FORM }], (text) => ({ contents: [{ uri: params.uri, text }] })),
  "prompts/list": () => ({ prompts: [{ name: "greet" }] }),
  "prompts/get": (params) =>
    ask(params, [{ who: NAME_FORM }], (text) => ({ messages: [{ role: "user", content: { type: "text", text } }] })),
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params = {}, result, error } = JSON.parse(line);
  if (method === undefined) return pending.get(id)?.(result ?? { error });
  try {
    if (!handlers[method]) throw { code: -32601, message: "Method not found" };
    const answer = await handlers[method](params);
    const modern = era === "modern" && { resultType: "complete", ttlMs: 0, cacheScope: "private" };
    if (id !== undefined) send({ id, result: { ...modern, ...answer } });
  } catch (failure) {
    if (id !== undefined) send({ id, error: failure });
  }
});
