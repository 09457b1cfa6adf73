import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { WIRE } from "./apis";
import { rejections } from "./provider-rules";

/** What the stand-in's model does on one turn. */
export type Move = { search: string } | { call: string; args: object } | { say: string };

const ROUTES = { "/v1/responses": "responses", "/v1/chat/completions": "chat", "/v1/messages": "anthropic" } as const;

function answer(api: string, move: any, id: string, server: string) {
  if (move.say) return WIRE[api].saying(move.say);
  if (move.search) return WIRE[api].response([{ name: "tool_search", args: { query: move.search } }], id);
  const namespace = `mcp__${server}`;
  const names = api === "responses" ? { namespace, name: move.call } : { name: `${namespace}__${move.call}` };
  return WIRE[api].response([{ ...names, args: move.args }], id);
}

/** A loopback stand-in for all four APIs. It plays the moves in order, and answers 400 where a provider would. */
export async function standIn(server: string, moves: Move[]) {
  const requests: any[] = [];
  const http = createServer(async (request, response) => {
    const [, model] = /^\/v1beta\/models\/(.*):generateContent$/.exec(request.url!) ?? [];
    const api = model ? "gemini" : ROUTES[request.url!];
    const body = { model, ...((await json(request)) as object) };
    const problems = api ? rejections(api, body) : ["an unknown route"];
    response.writeHead(problems.length > 0 ? 400 : 200, { "content-type": "application/json" });
    if (problems.length > 0) return response.end(JSON.stringify({ error: { message: problems.join(", ") } }));
    response.end(JSON.stringify(answer(api, moves[requests.length], `call_${requests.push(body)}`, server)));
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${(http.address() as AddressInfo).port}`, requests, close: () => http.close() };
}
