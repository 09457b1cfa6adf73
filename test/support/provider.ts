import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { WIRE } from "./apis";
import { rejections } from "./provider-rules";

/** What the stand-in's model does on one turn. A call has a flat name, such as `mcp__files__write_file`. */
export type Move = { search: string } | { call: string; args: object } | { script: string } | { say: string };

const ROUTES = { "/v1/responses": "responses", "/v1/chat/completions": "chat", "/v1/messages": "anthropic" } as const;

/** It calls each tool in the form that the request gives it. */
function answer(api: string, move: any, id: string, body: any) {
  const has = (type: string) => body.tools?.some((tool) => tool.type === type);
  if (move.say) return WIRE[api].saying(move.say);
  if (move.script && has("custom"))
    return {
      object: "response",
      output: [{ type: "custom_tool_call", call_id: id, name: "exec", input: move.script }],
    };
  if (move.script) return WIRE[api].response([{ name: "exec", args: { code: move.script } }], id);
  if (move.search) {
    const call = { name: "tool_search", args: { query: move.search }, isFunction: !has("tool_search") };
    return WIRE[api].response([call], id);
  }
  const [, namespace, name = move.call] = (has("tool_search") && /^(mcp__.*?)__(.*)/.exec(move.call)) || [];
  return WIRE[api].response([{ namespace, name, args: move.args }], id);
}

/** A loopback stand-in for all four APIs. It plays the moves in order, and answers 400 where a provider would. */
export async function standIn(moves: Move[]) {
  const requests: any[] = [];
  const http = createServer(async (request, response) => {
    const [, model] = /^\/v1beta\/models\/(.*):generateContent$/.exec(request.url!) ?? [];
    const api = model ? "gemini" : ROUTES[request.url!];
    const body = { model, ...((await json(request)) as object) };
    const problems = api ? rejections(api, body) : ["an unknown route"];
    response.writeHead(problems.length > 0 ? 400 : 200, { "content-type": "application/json" });
    if (problems.length > 0) return response.end(JSON.stringify({ error: { message: problems.join(", ") } }));
    const id = `call_${requests.push(body)}`;
    const usage = { input_tokens: 0, output_tokens: 0 };
    response.end(JSON.stringify({ id, usage, ...answer(api, moves[requests.length - 1], id, body) }));
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(http.address() as AddressInfo).port}`;
  // It points each SDK here, and keeps it from reporting anywhere else.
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
