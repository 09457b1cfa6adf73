import { Agent, run, Runner, tool, Usage } from "@openai/agents";
import { createPlanner, createSession } from "specplan";
import { runOptions, withPolicy } from "specplan/openai-agents";
import { z } from "zod";

const DONE = {
  type: "message",
  role: "assistant",
  status: "completed",
  content: [{ type: "output_text", text: "Done." }],
};

let lastId = 0;

/** An item that calls a function. `args` is an object, or the text that the model sends. */
export function call(name, args = {}, more = {}) {
  const text = typeof args === "string" ? args : JSON.stringify(args);
  return { type: "function_call", callId: `c${++lastId}`, name, arguments: text, ...more };
}

/** A mock model that answers each request with the next of `steps`, which is an item or a list of items. */
export function modelOf(...steps) {
  return {
    requests: [],
    get shown() {
      return this.requests.at(-1).tools.map(({ name }) => name);
    },
    async getResponse(request) {
      this.requests.push(request);
      return { usage: new Usage({ requests: 1 }), output: [steps.shift() ?? DONE].flat() };
    },
    async *getStreamedResponse(request) {
      const { usage, output } = await this.getResponse(request);
      yield { type: "response_done", response: { id: "r", usage, output } };
    },
  };
}

export const plain = (name, execute = () => "Ran.", more = {}) =>
  tool({ name, description: "", parameters: z.object({}), execute, ...more });

export const repliesIn = ({ newItems }) =>
  newItems.flatMap(({ type, output }) => (type === "tool_call_output_item" ? [output] : []));

/** Opens a session. `log` lists its calls, and `warnings` holds the messages of its plans. */
export async function sessionWith({ rules = [], facts, toggles, ...options } = {}) {
  const planner = await createPlanner({ rules: ["portable", { facts, rules }], toggles });
  const session = createSession({ planner, ...options });
  const log = [];
  session.on("call", ({ name, ran, error }) => log.push(`${name} ${!ran ? "refused" : error ? "failed" : "ran"}`));
  return { session, log };
}

export const denyWhen = (when) => ({ name: "t/deny", phase: "call", when, event: { type: "deny" } });

/** Denies the tool `send` once the tool with this key has been called. */
export const noSendingAfter = (key) => denyWhen({ "tool.key": "functions.send", calledTools: { contains: key } });

/** Runs an agent to its end, streamed if the options say so. */
export async function finish(agent, input = "Go.", options = {}) {
  const result = await run(agent, input, { ...runOptions, maxTurns: 20, ...options });
  await result.completed;
  return result;
}

/** Like `runWith`, but the agent only names its model, and the runner looks the model up. */
export async function runNamed(session, { model, ...config }, options) {
  const runner = new Runner({ ...runOptions, modelProvider: { getModel: () => model } });
  const agent = withPolicy(session, new Agent({ name: "A", model: "mock", ...config }));
  const result = await runner.run(agent, "Go.", options);
  await result.completed;
  return result;
}

export const runWith = (session, config, options) =>
  finish(withPolicy(session, new Agent({ name: "A", ...config })), "Go.", options);
