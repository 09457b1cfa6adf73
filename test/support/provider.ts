import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { WIRE } from "./apis";
import { rejections } from "./provider-rules";

/** What the mock model does on one turn. A call has a flat name, such as `mcp__files__write_file`. */
export type ModelTurn =
  { search: string } | { call: string; args: object } | { script: string } | { say: string } | { response: object };

const ROUTES = { "/v1/responses": "responses", "/v1/chat/completions": "chat", "/v1/messages": "anthropic" } as const;

/** The response for a turn. A tool is called in the form in which the request defines it. */
function answer(api: string, turn: any, id: string, body: any) {
  const has = (type: string) => body.tools?.some((tool) => tool.type === type);
  if (turn.response) return turn.response;
  if (turn.say) return WIRE[api].saying(turn.say);
  if (turn.script && has("custom"))
    return {
      object: "response",
      output: [{ type: "custom_tool_call", call_id: id, name: "exec", input: turn.script }],
    };
  if (turn.script) return WIRE[api].response([{ name: "exec", args: { code: turn.script } }], id);
  if (turn.search) {
    const call = { name: "tool_search", args: { query: turn.search }, isFunction: !has("tool_search") };
    return WIRE[api].response([call], id);
  }
  const [, namespace, name = turn.call] = (has("tool_search") && /^(mcp__.*?)__(.*)/.exec(turn.call)) || [];
  return WIRE[api].response([{ namespace, name, args: turn.args }], id);
}

/** The frameworks declare draft 7 in the schema of every tool, and providers ignore that. */
const withoutDraft7 = (body: object) =>
  JSON.parse(JSON.stringify(body, (key, value) => (key === "$schema" && /draft-07/.test(value) ? undefined : value)));

/** A mock of all four APIs, on loopback. It plays the turns in order, and answers 400 where a provider would. */
export async function mockProvider(turns: ModelTurn[]) {
  const requests: any[] = [];
  const http = createServer(async (request, response) => {
    const [, model] = /^\/v1beta\/models\/(.*):generateContent$/.exec(request.url!) ?? [];
    const api = model ? "gemini" : ROUTES[request.url!];
    const body = { model, ...((await json(request)) as object) };
    const problems = api ? rejections(api, withoutDraft7(body)) : ["an unknown route"];
    response.writeHead(problems.length > 0 ? 400 : 200, { "content-type": "application/json" });
    if (problems.length > 0) return response.end(JSON.stringify({ error: { message: problems.join(", ") } }));
    const id = `call_${requests.push(body)}`;
    const usage = { input_tokens: 0, output_tokens: 0 };
    response.end(JSON.stringify({ id, usage, ...answer(api, turns[requests.length - 1], id, body) }));
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(http.address() as AddressInfo).port}`;
  // These variables point each SDK at the mock, and turn its telemetry off.
  const env = {
    OPENAI_BASE_URL: `${url}/v1`,
    ANTHROPIC_BASE_URL: url,
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_API_KEY: "none",
    OPENAI_API_KEY: "none",
    ANTHROPIC_API_KEY: "none",
    OPENAI_AGENTS_DISABLE_TRACING: "1",
    LANGSMITH_TRACING: "false",
  };
  return { env, requests, close: () => http.close() };
}
