import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { rejections } from "./provider-rules";

/** What the stand-in's model does on one turn. */
export type Move = { search: string } | { call: string; args: object } | { say: string };

const APIS = { "/v1/responses": "responses", "/v1/chat/completions": "chat", "/v1/messages": "anthropic" } as const;

function answer(api: string, move: any, id: string, server: string) {
  const name = move.search ? "tool_search" : `mcp__${server}__${move.call}`;
  const args = move.search ? { query: move.search } : move.args;
  if (api === "anthropic")
    return {
      type: "message",
      role: "assistant",
      content: [move.say ? { type: "text", text: move.say } : { type: "tool_use", id, name, input: args }],
    };
  if (api === "chat") {
    const tool_calls = move.say
      ? undefined
      : [{ id, type: "function", function: { name, arguments: JSON.stringify(args) } }];
    return {
      choices: [
        {
          index: 0,
          finish_reason: move.say ? "stop" : "tool_calls",
          message: { role: "assistant", content: move.say ?? null, tool_calls },
        },
      ],
    };
  }
  let item: object = {
    type: "function_call",
    call_id: id,
    namespace: `mcp__${server}`,
    name: move.call,
    arguments: JSON.stringify(args),
  };
  if (move.search)
    item = { type: "tool_search_call", id, call_id: id, execution: "client", status: "completed", arguments: args };
  if (move.say) item = { type: "message", id, role: "assistant", content: [{ type: "output_text", text: move.say }] };
  return { object: "response", output: [item] };
}

/** A loopback stand-in for all three APIs. It plays the moves in order, and answers 400 where a provider would. */
export async function standIn(server: string, moves: Move[]) {
  const requests: any[] = [];
  const http = createServer(async (request, response) => {
    const api = APIS[request.url!];
    const body = await json(request);
    const problems = api ? rejections(api, body) : ["an unknown route"];
    response.writeHead(problems.length > 0 ? 400 : 200, { "content-type": "application/json" });
    if (problems.length > 0) return response.end(JSON.stringify({ error: { message: problems.join(", ") } }));
    response.end(JSON.stringify(answer(api, moves[requests.length], `call_${requests.push(body)}`, server)));
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${(http.address() as AddressInfo).port}`, requests, close: () => http.close() };
}
