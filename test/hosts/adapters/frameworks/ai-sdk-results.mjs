// Result rules, history facts and the user's words, where the AI SDK differs from the other frameworks.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as ai from "ai";
import { withPolicy } from "specplan/ai-sdk";
import { z } from "zod";
import { callPart, DRIVERS, modelOf, plain } from "./ai-sdk-support.mjs";
import {
  ANN,
  assertNoLeak,
  EVE,
  NO_STRANGERS,
  onlyIfOpen,
  RATE_LIMIT,
  redacting,
  sessionUnder,
  withholding,
} from "./rules-support.mjs";

const send = ai.tool({ inputSchema: z.object({ to: z.string() }), execute: () => "Sent." });
const asText = (value) => ({ type: "text", value });
const user = () => ({ pin: "SN-70412", password: "hunter2", since: new Date(0) });

const TYPED_TOOLS = {
  toModelOutput: plain(user, {
    toModelOutput: ({ output }) => asText(`${output.pin} ${output.password} ${output.since.getFullYear?.()}`),
  }),
  "a toModelOutput that joins a secret": plain(() => ["hun", "ter2"], {
    toModelOutput: ({ output }) => asText(output.join("")),
  }),
  "a toModelOutput that throws": plain(user, { toModelOutput: ({ output }) => assert.fail(output.password) }),
  outputSchema: plain(user, { outputSchema: z.object({ pin: z.string().startsWith("SN-"), password: z.string() }) }),
  "a provider's tool": { ...plain(user), type: "provider", id: "mock.get", args: {} },
};

for (const [kind, get] of Object.entries(TYPED_TOOLS)) {
  for (const layerOf of [redacting, withholding]) {
    test(`${layerOf.name} holds for ${kind}, also when the stored UI messages come back`, async () => {
      const { session } = await sessionUnder(layerOf("get"));
      const { base, requests } = modelOf(["get"]);
      const result = ai.streamText({ ...(await withPolicy(session, { ...base, tools: { get } })), onError() {} });
      let message;
      for await (message of ai.readUIMessageStream({ stream: result.toUIMessageStream({ onError: String }) }));
      const { tools } = await withPolicy(session, { ...base, tools: { get } });
      const messages = await ai.validateUIMessages({
        messages: JSON.parse(JSON.stringify([{ ...message, id: "m" }])),
        tools,
      });
      const rebuilt = await ai.convertToModelMessages(messages, { tools });
      assert.equal(rebuilt.filter(({ role }) => role === "tool").length, 1);
      assertNoLeak(
        requests,
        (await result.steps).map(({ content }) => content),
        messages,
        rebuilt,
      );
    });
  }
}

test("a redacted output stays a JSON value, and its other parts keep their class", async () => {
  const { session } = await sessionUnder(redacting("get"));
  const { base, replies } = modelOf(["get"]);
  const { steps } = await ai.generateText(await withPolicy(session, { ...base, tools: { get: plain(user) } }));
  const { output } = steps[0].toolResults[0];
  assert.deepEqual([replies[0].type, Object.keys(output), output.since], ["json", Object.keys(user()), new Date(0)]);
});

test("a text file in a rendered output is redacted", async () => {
  const file = { type: "file-data", mediaType: "text/plain", data: btoa("The password is hunter2.") };
  const get = plain(() => file, { toModelOutput: ({ output }) => ({ type: "content", value: [output] }) });
  const { session } = await sessionUnder(redacting("get"));
  const { steps } = await ai.generateText(await withPolicy(session, { ...modelOf(["get"]).base, tools: { get } }));
  assert.match(atob(steps[0].toolResults[0].output.data), /^The password is \[/);
});

const mcpResult = (isError) => ({
  content: [{ type: "text", text: "Found." }],
  structuredContent: { status: "open" },
  isError,
});

for (const [kind, output, expected] of [
  ["an object", { status: "open" }, ["get", "cancel"]],
  ["structured content", mcpResult(false), ["get", "cancel"]],
  ["an MCP error", mcpResult(true), ["get"]],
]) {
  test(`a fact reads the data behind toModelOutput: ${kind}`, async () => {
    const { session, ran } = await sessionUnder(onlyIfOpen("functions.get"));
    const tools = { get: plain(() => output, { toModelOutput: () => asText("Found.") }), cancel: plain(() => "") };
    await ai.generateText(await withPolicy(session, { ...modelOf(["get"], ["cancel"]).base, tools }));
    assert.deepEqual(ran, expected);
  });
}

test("a tool whose result the client supplies is left out if a rule or a fact needs that result", async () => {
  for (const layer of [redacting("get"), onlyIfOpen("functions.get")]) {
    const { base, shown } = modelOf();
    await ai.generateText(
      await withPolicy((await sessionUnder(layer)).session, { ...base, tools: { get: plain(), ask: plain() } }),
    );
    assert.deepEqual(shown, [["ask"]]);
  }
});

test("a hosted call counts towards a rate limit, and puts no label in doubt", async () => {
  const { session, ran } = await sessionUnder(RATE_LIMIT);
  const run = { type: "provider", id: "mock.run", args: {}, inputSchema: z.object({}) };
  const hosted = [
    callPart("h", "run", {}, { providerExecuted: true }),
    { type: "tool-result", toolCallId: "h", toolName: "run", result: "1" },
  ];
  const sends = ["a", "b", "c"].map((to) => callPart(to, "send", { to }));
  const { base, shown } = modelOf({ content: [...hosted, ...sends] });
  await ai.generateText(await withPolicy(session, { ...base, tools: { run, send, read: plain(() => "") } }));
  assert.deepEqual(
    [shown[0], ran],
    [
      ["run", "send", "read"],
      ["a", "b"],
    ],
  );
});

for (const [name, drive] of Object.entries(DRIVERS)) {
  test(`${name}: a message that prepareStep adds is not the user's, and neither is an attachment`, async () => {
    const { session, ran } = await sessionUnder(NO_STRANGERS);
    const prepareStep = ({ messages }) => ({ messages: [...messages, { role: "user", content: EVE }] });
    const prompt = [
      {
        role: "user",
        content: [
          { type: "text", text: ANN },
          { type: "file", mediaType: "text/plain", data: btoa(EVE), filename: EVE },
        ],
      },
    ];
    const { base } = modelOf(["send", { to: EVE }], ["send", { to: ANN }]);
    await drive({
      ...(await withPolicy(session, { ...base, prompt: undefined, tools: { send }, prepareStep })),
      prompt,
    });
    assert.deepEqual(ran, [ANN]);
  });
}

test("the prompt of a sub-agent in a tool that streams is not the user's", async () => {
  const { session, ran } = await sessionUnder(NO_STRANGERS);
  const helper = plain(async function* () {
    yield "Working.";
    const inner = ai.streamText(
      await withPolicy(session, { ...modelOf(["send", { to: EVE }]).base, prompt: EVE, tools: { send } }),
    );
    yield await inner.text;
  });
  await DRIVERS.streamText(await withPolicy(session, { ...modelOf(["helper"]).base, tools: { helper } }));
  assert.deepEqual(ran, ["helper"]);
});
