// Ordinary uses of the AI SDK's adapter, which must compile with their types inferred.
import {
  generateText,
  Output,
  stepCountIs,
  hasToolCall,
  smoothStream,
  streamText,
  tool,
  ToolLoopAgent,
  type LanguageModel,
  type PrepareStepFunction,
  type ToolSet,
} from "ai";
import type { Session } from "specplan";
import { withHints, withPolicy } from "specplan/ai-sdk";
import { z } from "zod";

declare const session: Session;
declare const model: LanguageModel;

/** Compiles only if the value has exactly this type. `any` does not pass. */
declare function expectType<Expected>(): <Actual>(
  value: Actual,
  ...mismatch: 0 extends 1 & Actual ? [never] : [Actual, Expected] extends [Expected, Actual] ? [] : [never]
) => void;

const get = tool({ inputSchema: z.object({ id: z.number() }), execute: ({ id }) => ({ total: id }) });
const tools = { get: withHints(get, { readOnlyHint: true }) };

const generated = await generateText(
  await withPolicy(session, {
    model,
    tools,
    prompt: "Go.",
    stopWhen: stepCountIs(5),
    toolChoice: { type: "tool", toolName: "get" },
    activeTools: ["get", "mcp__mail__send"],
    output: Output.object({ schema: z.object({ answer: z.string() }) }),
    onFinish({ text }) {
      expectType<string>()(text);
    },
    prepareStep({ stepNumber }) {
      expectType<number>()(stepNumber);
      return stepNumber > 2 ? { activeTools: ["mcp__mail__read"], toolChoice: "none" } : undefined;
    },
    onStepFinish({ toolCalls }) {
      for (const call of toolCalls) if (!call.dynamic) expectType<{ id: number }>()(call.input);
    },
  }),
);
expectType<{ total: number }>()(generated.staticToolResults[0]!.output);
expectType<{ answer: string }>()(generated.output);

const streamed = streamText(
  await withPolicy(
    session,
    {
      model,
      tools,
      messages: [{ role: "user", content: "Go." }],
      stopWhen: ({ steps }) => steps.length > 3,
      onChunk: ({ chunk }) => void chunk.type,
      onError: ({ error }) => console.error(error),
      onFinish: ({ text }) => expectType<string>()(text),
      prepareStep: async ({ messages }) => ({ messages: messages.slice(-9) }),
      onStepFinish: ({ staticToolCalls }) => expectType<"get">()(staticToolCalls[0]!.toolName),
    },
    { userApproves: true },
  ),
);
expectType<{ total: number }>()((await streamed.staticToolResults)[0]!.output);

const agent = new ToolLoopAgent(
  await withPolicy(session, {
    model,
    tools,
    instructions: "Help.",
    callOptionsSchema: z.object({ tenant: z.string() }),
    prepareCall({ options, ...call }) {
      expectType<{ tenant: string }>()(options);
      return { ...call, instructions: options.tenant };
    },
    onFinish: ({ text }) => expectType<string>()(text),
    prepareStep: ({ stepNumber }) => (stepNumber > 2 ? { toolChoice: "none" } : {}),
    onStepFinish: ({ staticToolCalls }) => expectType<{ id: number }>()(staticToolCalls[0]!.input),
  }),
);
const answered = await agent.generate({ prompt: "Go.", options: { tenant: "acme" } });
expectType<{ total: number }>()(answered.staticToolResults[0]!.output);

// The options may be kept, have no tools, have tools written in place, or get their prompt later.
const kept = await withPolicy(session, { model, onFinish: ({ text }) => expectType<string>()(text) });
await generateText({ ...kept, prompt: "Go." });
streamText({ ...kept, prompt: "Go." });
await new ToolLoopAgent(kept).generate({ prompt: "Go." });
const inline = await generateText(
  await withPolicy(session, {
    model,
    prompt: "Go.",
    tools: { add: tool({ inputSchema: z.object({ n: z.number() }), execute: async ({ n }) => n + 1 }) },
    onStepFinish: ({ staticToolResults }) => expectType<number>()(staticToolResults[0]!.output),
  }),
);
expectType<number>()(inline.staticToolResults[0]!.output);

declare const prepareStep: PrepareStepFunction<typeof tools>;
streamText(
  await withPolicy(session, {
    model: "openai/gpt-5",
    tools,
    prompt: "Go.",
    prepareStep,
    stopWhen: [stepCountIs(5), hasToolCall("get")],
    providerOptions: { openai: { store: false } },
    experimental_transform: smoothStream(),
    experimental_repairToolCall: async ({ toolCall }) => toolCall,
    onFinish: ({ output, totalUsage }) => console.log(output, totalUsage.totalTokens),
  }),
).toUIMessageStreamResponse();
await generateText(
  await withPolicy(session, {
    model,
    tools,
    prompt: "Go.",
    async prepareStep({ steps }) {
      if (steps.length === 0) return { model, toolChoice: { type: "tool", toolName: "get" }, activeTools: ["get"] };
    },
  }),
);

declare const typed: Parameters<typeof generateText<typeof tools>>[0];
await generateText(await withPolicy(session, typed));

export async function toolsUnderPolicy<Tools extends ToolSet>(given: Tools): Promise<Tools> {
  return (await withPolicy(session, { model, tools: given })).tools;
}

// @ts-expect-error An option has the wrong type.
await generateText(await withPolicy(session, { model, prompt: "Go.", temperature: "hot" }));
// @ts-expect-error The model is missing.
await generateText(await withPolicy(session, { prompt: "Go." }));
// @ts-expect-error `prepareStep` returns a setting of the wrong type.
await withPolicy(session, { model, prepareStep: () => ({ toolChoice: "always" }) });
