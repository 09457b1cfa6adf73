// Scenarios that must go the same way with and without an adapter, under the `portable` pack alone.
//
// `agent` and `turns` set a scenario up, and `next` is a second request that goes on from the first. `check` shows that
// the scenario has its effect in the bare framework. It gets the trial's record, the model's last request and the last
// result. A bare run must end without an error, unless the scenario has `throws`.
import assert from "node:assert/strict";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { call, fail } from "./trial.mjs";

const ID = { id: z.number() };
const ID_SCHEMA = {
  type: "object",
  properties: { id: { type: "number" } },
  required: ["id"],
  additionalProperties: false,
};
const LONG_NAME = "look_up_".repeat(10);
const LONG_TEXT = "Finds an order.\n\n  Mind the spacing. ".repeat(200);
const PIXELS = "iVBORw0KGgo=";

const namesOf = (list) => list.map((each) => each.name ?? each[0]);
const includes = (value, part) =>
  assert.ok(JSON.stringify(value).includes(part), `${part} is in ${JSON.stringify(value)}`);

/** An agent whose only tool is `get`. */
const withGet = (spec, more) => (trial) => ({ tools: [trial.tool("get", spec)], ...more });
/** An agent with the tools `b` and `a`, in that order. */
const withTwo = (more) => (trial) => ({ tools: [trial.tool("b", { shape: ID }), trial.tool("a")], ...more });

const PARSING = [
  {
    name: "a transform runs once",
    agent: withGet({
      transforms: true,
      shape: { cents: z.number().transform((euros) => euros * 100), day: z.string().transform((day) => new Date(day)) },
    }),
    turns: [call("get", { cents: 5, day: "2030-01-02" })],
    check: ({ ran, validations }) =>
      assert.deepEqual([ran, validations], [[["get", { cents: 500, day: new Date("2030-01-02") }]], 1]),
  },
  {
    name: "a refinement rejects one call and accepts the next",
    agent: withGet({ shape: { id: z.number().refine((id) => id !== 13, "Unlucky.") } }),
    turns: [call("get", { id: 13 }), call("get", { id: 14 })],
    check: ({ ran }) => assert.deepEqual(ran, [["get", { id: 14 }]]),
  },
  {
    name: "coercion accepts what the JSON Schema does not",
    agent: withGet({ shape: { id: z.coerce.number() } }),
    turns: [call("get", { id: "7" })],
    check: ({ ran }) => assert.deepEqual(ran, [["get", { id: 7 }]]),
  },
  {
    name: "arguments that are not JSON",
    agent: withGet({ shape: ID }),
    turns: [call("get", '{"id": 7')],
    check: ({ ran, error }) => assert.deepEqual([ran, error], [[], undefined]),
  },
  {
    name: "arguments that are wrong or missing",
    agent: withGet({ shape: ID }),
    turns: [call("get", { id: "seven" }), call("get", {})],
    check: ({ ran, replies }) => assert.deepEqual([ran, replies.length], [[], 2]),
  },
  {
    name: "extra arguments",
    agent: withGet({ shape: ID }),
    turns: [call("get", { id: 7, extra: true })],
    check: ({ ran }) => assert.deepEqual(ran, [["get", { id: 7 }]]),
  },
  {
    name: "a tool with a JSON Schema, called well and badly",
    agent: withGet({ schema: ID_SCHEMA }),
    turns: [call("get", { id: 7 }), call("get", { id: "seven", extra: true })],
    check: ({ ran, replies }) => assert.deepEqual([ran[0], replies.length], [["get", { id: 7 }], 2]),
  },
  {
    name: "optional and defaulted parameters, left out and null",
    agent: withGet({
      shape: { note: z.string().optional(), unit: z.string().default("kg"), tag: z.string().nullish() },
    }),
    turns: [call("get", {}), call("get", { note: null, unit: null, tag: null }), call("get", { unit: "g", tag: null })],
    check: ({ ran }) => assert.deepEqual([ran[0][1].unit, ran.at(-1)[1].unit], ["kg", "g"]),
  },
  {
    name: "a repaired call",
    needs: "call repair",
    agent: withGet({ shape: ID }, { repairedArguments: { id: 7 } }),
    turns: [call("get", { id: "seven" })],
    check: ({ ran }) => assert.deepEqual(ran, [["get", { id: 7 }]]),
  },
];

const DEFINITIONS = [
  {
    name: "the order of tools",
    agent: withTwo(),
    check: ({ tools }) => assert.deepEqual(namesOf(tools), ["b", "a"]),
  },
  {
    name: "no tools",
    agent: () => ({ tools: [] }),
    check: ({ tools, text }) => assert.deepEqual([tools, text], [[], "Done."]),
  },
  {
    name: "strict and lax tools",
    needs: "strict tools",
    agent: (trial) => ({
      tools: [trial.tool("a", { shape: ID, strict: true }), trial.tool("b", { schema: ID_SCHEMA, strict: false })],
    }),
    turns: [call("a", { id: 1 }), call("b", { id: 2 })],
    check: ({ tools }) => assert.deepEqual([tools[0].strict, tools[1].strict], [true, false]),
  },
  {
    name: "a schema with unions, formats and descriptions",
    agent: withGet({
      shape: { to: z.email().describe("The address."), items: z.array(z.union([z.object(ID), z.literal("all")])) },
    }),
    turns: [call("get", { to: "a@example.com", items: ["all", { id: 7 }] })],
    check: ({ tools }) => includes(tools, "anyOf"),
  },
  {
    name: "a tool's provider options",
    agent: withGet({ providerOptions: { acme: { cache: "ephemeral" } } }),
    check: ({ tools }) => includes(tools, "ephemeral"),
  },
  {
    name: "a tool that the framework's own filter hides, and a call to the tool",
    agent: (trial) => ({ tools: [trial.tool("a"), trial.tool("b", { isInactive: true })] }),
    turns: [call("a"), call("b")],
    check: ({ tools }) => assert.deepEqual(namesOf(tools), ["a"]),
  },
  ...["required", "none", "a"].map((toolChoice) => ({
    name: `the tool choice "${toolChoice}"`,
    agent: withTwo({ toolChoice }),
    turns: toolChoice === "none" ? [] : [call("a")],
    check: ({ requests }) => includes(requests[0].toolChoice, `"${toolChoice}"`),
  })),
  {
    name: "an unknown tool",
    agent: withTwo(),
    turns: [call("missing")],
    check: ({ replies }) => assert.match(replies[0], /missing/),
  },
  {
    name: "a name with a dot, and a long name",
    agent: (trial) => ({ tools: [trial.tool("orders.find"), trial.tool(LONG_NAME)] }),
    // OpenAI Agents itself replaces the dot.
    turns: [call(LONG_NAME), (tools) => call(tools[0].name)],
    check: ({ ran }) => assert.deepEqual(namesOf(ran), [LONG_NAME, "orders.find"]),
  },
  {
    name: "tools with the names of the session's own tools",
    agent: (trial) => ({ tools: ["exec", "tool_search", "web_search"].map((name) => trial.tool(name)) }),
    turns: [call("exec"), call("tool_search"), call("web_search")],
    check: ({ ran }) => assert.equal(ran.length, 3),
  },
  {
    name: "a long description",
    agent: withGet({ description: LONG_TEXT }),
    check: ({ tools }) => assert.equal(tools[0].description, LONG_TEXT),
  },
  {
    name: "namesakes in two namespaces",
    needs: "namespaces",
    agent: (trial) => ({
      tools: ["crm", "billing"].map((namespace) => trial.tool("find", { namespace, execute: () => namespace })),
    }),
    turns: [call("find", {}, "billing"), call("find", {}, "crm")],
    check: ({ replies }) => assert.deepEqual(replies, ["billing", "crm"]),
  },
];

/** An agent whose tool `pay` needs the framework's own approval for more than 100. */
const withPay = (more) => (trial) => {
  const needsApproval = (args) => trial.notes.push(args) > 0 && args.amount > 100;
  const shape = { amount: z.number(), unit: z.string().default("EUR") };
  // `get` outlasts `pay`, so the events of the two parallel calls have only one possible order.
  const get = trial.tool("get", { execute: () => nextTurn("Found.") });
  return { tools: [trial.tool("pay", { shape, needsApproval }), get], ...more };
};

const EXECUTION = [
  {
    name: "parallel calls overlap",
    agent(trial) {
      let release;
      const released = new Promise((resolve) => (release = () => resolve("Released.")));
      return { tools: [trial.tool("wait", { execute: () => released }), trial.tool("release", { execute: release })] };
    },
    turns: [[call("wait"), call("release")]],
    check: ({ replies }) => assert.deepEqual([replies[0], replies.length], ["Released.", 2]),
  },
  {
    name: "the framework's own approval pauses only the call that needs it",
    agent: withPay(),
    turns: [call("pay", { amount: 5 }), call("pay", { amount: 500 })],
    check: ({ ran, paused }) => assert.deepEqual([ran.length, paused], [1, ["pay"]]),
  },
  ...[false, true].flatMap((stream) => [
    {
      name: `the framework's own approval is given${stream ? " in a streamed run" : ""}`,
      agent: withPay({ stream }),
      turns: [[call("get"), call("pay", { amount: 500 })]],
      next: { answer: true },
      check: ({ ran }) => assert.deepEqual(namesOf(ran), ["get", "pay"]),
    },
    {
      name: `the framework's own approval is refused${stream ? " in a streamed run" : ""}`,
      agent: withPay({ stream }),
      turns: [call("pay", { amount: 500 })],
      next: { answer: false },
      check: ({ ran, replies }) => assert.deepEqual([ran, replies.length], [[], 1]),
    },
  ]),
  {
    name: "a tool fails, and the model calls the tool again",
    agent: withGet({ execute: fail }),
    turns: [call("get"), call("get")],
    check: ({ ran, text }) => assert.deepEqual([ran.length, text], [2, "Done."]),
  },
  {
    name: "an error handler gets the tool's own error, and masks it",
    needs: "error handlers",
    agent: withGet({ execute: fail, onError: (error) => `Masked a ${(error.cause ?? error).name}.` }),
    turns: [call("get")],
    check: ({ replies }) => assert.deepEqual(replies, ["Masked a RangeError."]),
  },
  {
    name: "a tool is retried",
    needs: "tool retries",
    agent: (trial) =>
      withGet({ execute: () => (trial.ran.length < 3 ? fail() : "At last.") }, { retriesTools: true })(trial),
    turns: [call("get")],
    check: ({ replies }) => assert.deepEqual(replies, ["At last."]),
  },
  {
    name: "the model is retried",
    agent: withTwo({ retriesModel: true }),
    turns: [new Error("Busy."), call("a")],
    check: ({ requests, ran }) => assert.deepEqual([requests.length, ran.length], [3, 1]),
  },
  {
    name: "the model fails",
    throws: true,
    agent: withTwo(),
    turns: [call("a"), new Error("Busy.")],
    check: ({ error }) => assert.match(error, /Busy/),
  },
  {
    name: "a tool times out",
    needs: "tool timeouts",
    agent: withGet({ timeoutMs: 50, execute: (_, signal) => sleep(60_000, "Late.", { signal }) }),
    turns: [call("get")],
    check: ({ replies }) => assert.match(replies[0], /timed out|timeout|aborted/i),
  },
  {
    name: "the run's abort signal reaches a tool",
    throws: true,
    agent(trial) {
      const controller = new AbortController();
      const execute = (_, signal) => {
        controller.abort();
        trial.notes.push(signal.aborted);
        signal.throwIfAborted();
      };
      return { tools: [trial.tool("get", { execute })], signal: controller.signal };
    },
    turns: [call("get")],
    check: ({ notes }) => assert.deepEqual(notes, [true]),
  },
  {
    name: "a tool gets its call's id",
    agent: withGet({ execute: (_args, _signal, callId) => callId }),
    turns: [call("get"), call("get")],
    check: ({ replies }) => assert.deepEqual(replies, ["call_1_0", "call_2_0"]),
  },
  {
    name: "a second request, with the messages of the first",
    agent: withTwo(),
    turns: [call("a"), call("b", {})],
    next: { turns: [call("b", { id: 7 })] },
    check: ({ ran, replies }) => assert.deepEqual([namesOf(ran), replies.length], [["a", "b"], 3]),
  },
  {
    name: "a tool ends the run",
    agent: withGet({ endsRun: true }),
    turns: [call("get")],
    check: ({ requests, outputs }) => assert.deepEqual([requests.length, outputs], [1, ["get is done."]]),
  },
  {
    name: "a handoff",
    needs: "handoffs",
    agent: (trial) => ({ tools: [trial.tool("get")], handoff: withTwo()(trial) }),
    turns: [call("transfer_to_second"), call("a")],
    check: ({ ran, tools }) => assert.deepEqual([namesOf(ran), namesOf(tools)], [["a"], ["b", "a"]]),
  },
  {
    name: "a sub-agent",
    agent: (trial) => ({ tools: [trial.tool("helper", { shape: { input: z.string() }, agent: withTwo()(trial) })] }),
    turns: [call("helper", { input: "Help." }), call("a")],
    check: ({ requests }) =>
      assert.deepEqual(
        requests.map(({ tools }) => namesOf(tools).join()),
        ["helper", "b,a", "b,a", "helper"],
      ),
  },
];

async function* progress() {
  yield "Half.";
  yield "All.";
  return "All.";
}

const OUTPUTS = [
  {
    name: "an artifact reaches the host and not the model",
    agent: withGet({ summary: "Two rows.", execute: () => ({ rows: [1, 2] }) }),
    turns: [call("get")],
    check: ({ replies, outputs }) => assert.deepEqual([replies, outputs], [["Two rows."], [{ rows: [1, 2] }]]),
  },
  {
    name: "structured and empty outputs",
    agent: withGet({
      shape: ID,
      execute: ({ id }) => [{ day: new Date(0), list: [1, null] }, [1, 2], 0, "", null, undefined][id],
    }),
    turns: [0, 1, 2, 3, 4, 5].map((id) => call("get", { id })),
    check: ({ replies }) => assert.equal(replies[0], '{"day":"1970-01-01T00:00:00.000Z","list":[1,null]}'),
  },
  {
    name: "an output that looks like an MCP error",
    agent: withGet({ execute: () => ({ content: [{ type: "text", text: "No." }], isError: true }) }),
    turns: [call("get")],
    check: ({ replies }) => assert.match(replies[0], /isError/),
  },
  {
    name: "an image",
    agent: withGet({ isImage: true, execute: () => PIXELS }),
    turns: [call("get")],
    check: ({ messages }) => includes(messages.at(-1), PIXELS),
  },
  {
    name: "a streamed output gives the model its last value",
    needs: "streamed outputs",
    agent: withGet({ execute: progress }),
    turns: [call("get")],
    check: ({ replies }) => assert.deepEqual(replies, ["All."]),
  },
  ...[true, false].map((isGenerator) => ({
    name: `a function that ${isGenerator ? "is" : "returns"} a generator shows its progress in a streamed run`,
    needs: "streamed outputs",
    agent: withGet({ execute: progress, isGenerator }, { stream: true }),
    turns: [call("get")],
    check: ({ events }) => includes(events, "Half."),
  })),
  {
    name: "a streamed run with a result, a bad call and a failure",
    agent: (trial) => ({ tools: [trial.tool("a", { shape: ID }), trial.tool("b", { execute: fail })], stream: true }),
    turns: [call("a", { id: 7 }), call("a", {}), call("b")],
    check: ({ replies, text }) => assert.deepEqual([replies.length, text], [3, "Done."]),
  },
];

export const TRANSPARENCY = [...PARSING, ...DEFINITIONS, ...EXECUTION, ...OUTPUTS];
