// With an empty policy, the features that only the AI SDK has work as they do without the adapter.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openai } from "@ai-sdk/openai";
import * as ai from "ai";
import { withPolicy } from "specplan/ai-sdk";
import { z } from "zod";
import { AI_7, callPart, DRIVERS, modelOf, never, plain, sessionWith } from "./ai-sdk-support.mjs";

/** @param optionsOf Gives the options of a run. Its argument is a function that logs a value and returns the value. */
function compare(title, testOptions, calls, optionsOf) {
  async function observe(drive, wrap) {
    const log = [];
    const { base, requests } = modelOf(...calls);
    const options = { ...base, ...optionsOf((value) => (log.push(value), value)) };
    const { steps, parts } = await drive(await wrap(options));
    return {
      log,
      requests: requests.map((request) => ({ ...request, abortSignal: undefined })),
      content: steps.map(({ content }) => content.map((part) => ({ ...part, approvalId: undefined }))),
      parts: parts.map(({ type, output, preliminary }) => ({ type, output, preliminary })),
    };
  }
  for (const [name, drive] of Object.entries(DRIVERS)) {
    test(`${name}: ${title}`, testOptions, async () => {
      const session = await sessionWith();
      const alone = await observe(drive, (options) => options);
      assert.notDeepEqual(alone.log, []);
      assert.deepEqual(await observe(drive, (options) => withPolicy(session, options)), alone);
    });
  }
}

compare("definitions, parsing and repairs", {}, [["a.b", { n: 1 }], ["a.b", { n: "2" }], ["nope"]], (log) => ({
  tools: {
    zeta: plain(never, { type: "dynamic", title: "Zeta" }),
    "a.b": ai.tool({
      description: "Adds.",
      strict: true,
      inputExamples: [{ input: { n: 1 } }],
      providerOptions: { anthropic: { cacheControl: { type: "ephemeral" } } },
      inputSchema: z.object({ n: z.number().transform((n) => log(n + 1)), unit: z.string().default("kg") }),
      outputSchema: z.object({ n: z.number() }),
      onInputStart: ({ toolCallId }) => void log(toolCallId),
      onInputDelta: ({ inputTextDelta }) => void log(inputTextDelta),
      onInputAvailable: ({ input }) => void log(input),
      execute: log,
    }),
  },
  experimental_repairToolCall: async ({ toolCall, error }) =>
    log(error.name) === "AI_NoSuchToolError" ? null : { ...toolCall, input: '{"n":2}' },
}));

compare("streamed outputs, rendered outputs and errors", {}, [["stream"], ["shaped"], ["fail"], ["mcp"]], (log) => ({
  tools: {
    stream: plain(async function* () {
      yield* [log("early"), log("last")];
    }),
    shaped: plain(() => ({ card: 1 }), {
      toModelOutput: () => ({ type: "content", value: [{ type: "text", text: "Masked." }] }),
    }),
    fail: plain(() => Promise.reject(new RangeError("Down."))),
    mcp: plain(() => ({ content: [{ type: "text", text: "Raw." }] })),
  },
}));

compare("a tool's own approval", {}, [["pay", { n: 1 }], ["pay"]], (log) => ({
  tools: {
    pay: ai.tool({
      inputSchema: z.object({ n: z.number().default(9) }),
      needsApproval: ({ n }) => log(n > 5),
      execute: log,
    }),
  },
}));

compare("toolApproval, toolsContext and toolOrder", AI_7, [["a"], ["b"], ["c"]], (log) => {
  const who = plain((_, { context }) => log(context), { description: ({ context }) => `For ${context.user}.` });
  return {
    tools: { a: who, b: who, c: who },
    toolOrder: ["c"],
    prepareStep: () => ({ toolsContext: { a: { user: "Ann" }, b: { user: "Bo" }, c: { user: "Cy" } } }),
    toolApproval: { a: "approved", b: () => ({ type: "denied", reason: "No." }), c: "user-approval" },
  };
});

compare("the SDK's tool search", AI_7, [["weather"], ["find", { query: "weather" }], ["weather"]], (log) => ({
  tools: { find: ai.toolSearch(), weather: plain(() => log("Sunny."), { deferLoading: true }) },
}));

compare("a tool's timeout", AI_7, [["slow"]], (log) => ({
  timeout: { toolMs: 1 },
  tools: {
    slow: plain(async (_, { abortSignal }) => {
      while (!abortSignal.aborted) await new Promise(setImmediate);
      return log(abortSignal.reason.name);
    }),
  },
}));

compare("a plain function that returns a stream, or throws at once", {}, [["wrapped"], ["sync"], ["void"]], (log) => {
  async function* report() {
    yield* [log("early"), log("last")];
  }
  const thrower = (error) => () => {
    throw error;
  };
  return { tools: { wrapped: plain(() => report()), sync: plain(thrower("Down.")), void: plain(thrower()) } };
});

compare(
  "invalid input with no repair, and a tool with no validator",
  {},
  [
    ["strict", { n: "1" }],
    ["loose", { n: "1" }],
  ],
  (log) => ({
    tools: {
      strict: ai.tool({ inputSchema: z.object({ n: z.number() }), execute: never }),
      loose: ai.tool({
        inputSchema: ai.jsonSchema({ type: "object", properties: { n: { type: "number" } } }),
        execute: log,
      }),
    },
  }),
);

const NAMES = ["web_search", "tool_search", "exec", "wait", "mcp__mail__send", "a.b", "a_b", "über", "x".repeat(99)];
compare(
  "names that a plan would change or use itself",
  {},
  NAMES.map((name) => [name]),
  (log) => ({
    tools: Object.fromEntries(NAMES.map((name) => [name, plain(() => log(name))])),
  }),
);

compare(
  "an input that is no object",
  {},
  [
    ["echo", "Hello."],
    ["sum", [1, 2]],
  ],
  (log) => ({
    tools: {
      echo: ai.tool({ inputSchema: z.string(), execute: log }),
      sum: ai.tool({ inputSchema: z.array(z.number()), execute: log }),
    },
  }),
);

compare(
  "the callbacks and the context of calls that run side by side",
  {},
  [{ content: [callPart("1", "wait"), callPart("2", "open")] }],
  (log) => {
    let open;
    const opened = new Promise((resolve) => (open = resolve));
    const starts = [];
    return {
      experimental_context: "Ann",
      [AI_7.skip ? "experimental_onToolCallStart" : "onToolExecutionStart"]: ({ toolCall }) =>
        void starts.push(toolCall.toolName),
      onStepFinish: () => void log([...starts]),
      tools: { wait: plain(() => opened), open: plain((_, { experimental_context: user }) => open(log(user))) },
    };
  },
);

compare("active tools, a tool choice, and tools that others run", {}, [["b"], ["a"], ["pick"]], (log) => ({
  tools: {
    a: plain(() => log("A.")),
    b: plain(never),
    pick: plain(),
    web: openai.tools.webSearch(),
    code: openai.tools.codeInterpreter(),
  },
  activeTools: ["a", "pick", "web", "code"],
  toolChoice: "required",
  prepareStep: ({ stepNumber }) => (stepNumber === 1 ? { toolChoice: { type: "tool", toolName: "a" } } : undefined),
}));

compare("a run with no tools", {}, [], (log) => ({ onFinish: ({ finishReason }) => void log(finishReason) }));
