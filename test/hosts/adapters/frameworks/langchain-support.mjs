import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, createAgent, createMiddleware, tool } from "langchain";
import { createPlanner, createSession } from "specplan";
import { policyMiddleware } from "specplan/langchain";
import { z } from "zod";

/**
 * A mock model whose nth answer in a thread is its nth turn. A turn is a call `[name, args]`, or the fields of a
 * message, with a list of such `calls`. The model records what it is sent.
 */
export class Model extends BaseChatModel {
  requests = [];
  constructor(...turns) {
    super({});
    this.turns = turns;
  }
  get shown() {
    return this.requests.at(-1).tools;
  }
  _llmType() {
    return "scripted";
  }
  bindTools(tools, options) {
    this.requests.push({ tools, options });
    return this;
  }
  async _generate(messages) {
    await this.beforeAnswer?.();
    const at = messages.filter(({ type }) => type === "ai").length;
    const turn = this.turns[at] ?? {};
    const { calls = [], ...fields } = Array.isArray(turn) ? { calls: [turn] } : turn;
    const tool_calls = calls.map(([name, args = {}], index) => ({ name, args, id: `c${at}${index || ""}` }));
    return { generations: [{ text: "", message: new AIMessage({ content: "", tool_calls, ...fields }) }] };
  }
}

export const input = { messages: [{ role: "user", content: "Go." }] };
export const thread = { configurable: { thread_id: "t" } };
export const repliesIn = ({ messages }) => messages.filter(({ type }) => type === "tool");
export const textsIn = (result) => repliesIn(result).map(({ text }) => text);
export const namesOf = (tools) => tools.map((each) => each.name ?? each.function?.name ?? each.type);

export const plain = (name, run = () => `${name} ran.`, more = {}) =>
  tool(run, { name, schema: z.object({}), ...more });
export const get = tool((args) => JSON.stringify(args), {
  name: "get",
  schema: z.object({ id: z.number(), owner: z.string() }),
});

/** A session under `portable` and the given rules. `log` lists its calls. */
export async function openPlain({ rules = [], toggles, ...options } = {}) {
  const facts = { "attributes.account": { type: "string", default: "" } };
  const planner = await createPlanner({ rules: ["portable", { facts, rules }], toggles });
  const session = createSession({ planner, ...options });
  const log = [];
  session.on("call", ({ name, ran }) => log.push(`${name} ${ran ? "ran" : "refused"}`));
  return { session, log };
}

/** Denies `functions.NAME` once the tool with the key `earlier` has been called. */
export const denyAfter = (name, earlier) => ({
  name: `t/no-${name}`,
  phase: "call",
  when: { "tool.key": `functions.${name}`, calledTools: { contains: earlier } },
  event: { type: "deny" },
});

/** An agent with the policy's middleware between `before` and `after`. With no session it has only those two. */
export function agentOf(session, model, { before = [], after = [], adapterOptions, ...options } = {}) {
  const policy = session ? [policyMiddleware(session, adapterOptions)] : [];
  return createAgent({ model, ...options, middleware: [...before, ...policy, ...after] });
}

/** Middleware that changes each model request. */
export const changingRequests = (change) =>
  createMiddleware({
    name: "requests",
    wrapModelCall: (request, handler) => handler({ ...request, ...change(request) }),
  });

/** Middleware that changes each call. */
export const changingCalls = (change) =>
  createMiddleware({ name: "calls", wrapToolCall: (request, handler) => handler({ ...request, ...change(request) }) });

/** An MCP server with one tool, whose calls are added to `ran`. */
export const mailServer = (ran) => ({
  catalogs: { mail: { tools: [{ name: "send", inputSchema: { type: "object" } }] } },
  call: async ({ key }) => (ran.push(key), { content: [{ type: "text", text: "Sent." }] }),
});
