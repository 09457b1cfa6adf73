// With an empty policy, the features that only the AI SDK has work as they do without the adapter.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as ai from "ai";
import { withPolicy } from "specplan/ai-sdk";
import { z } from "zod";
import { AI_7, DRIVERS, modelOf, plain, sessionWith } from "./ai-sdk-support.mjs";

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
    zeta: plain(assert.fail, { type: "dynamic", title: "Zeta" }),
    "a.b": ai.tool({
      description: "Adds.",
      strict: true,
      inputExamples: [{ input: { n: 1 } }],
      providerOptions: { anthropic: { cacheControl: { type: "ephemeral" } } },
      inputSchema: z.object({ n: z.number().transform((n) => log(n + 1)), unit: z.string().default("kg") }),
      outputSchema: z.object({ n: z.number() }),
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
