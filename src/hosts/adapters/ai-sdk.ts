// The adapter for the Vercel AI SDK.
import { installGlobalRequire } from "../../util/io/bundling";

const removeGlobalRequire = installGlobalRequire();

import {
  asSchema,
  jsonSchema,
  type JSONValue,
  type ModelMessage,
  type Tool,
  type ToolExecutionOptions,
  type ToolResultPart,
} from "ai";
import type { Wording } from "../../core/policy/wording";
import { imagesOf, toolOutputOf, textOf, type OutputImage } from "../../providers/tool-output";
import { isMcpResult } from "../../runtime/session/results";
import type { Session } from "../../runtime/session/session";
import { isObject, own, type JsonObject } from "../../util/json";
import { toJson } from "../../util/to-json";
import { AdapterPlan, type FrameworkCallOf, type FrameworkTool, type ShownTool } from "./adapter-plan";
import { withImagesAfter, type MessageFormat } from "./images";

/** The options of `generateText`, `streamText` or `ToolLoopAgent` that the adapter reads. */
interface SdkOptions {
  readonly tools?: Readonly<Record<string, Tool>>;
  readonly activeTools?: readonly string[];
  readonly experimental_activeTools?: readonly string[];
  readonly toolApproval?: unknown;
  readonly toolsContext?: JsonObject;
  prepareStep?(step: SdkStep): Partial<SdkStep> | undefined | PromiseLike<Partial<SdkStep> | undefined>;
}

interface SdkStep extends Pick<SdkOptions, "activeTools" | "toolsContext"> {
  readonly messages: ModelMessage[];
}

interface NamedSdkTool {
  readonly name: string;
  readonly tool: Tool;
}

type ModelOutput = ToolResultPart["output"];

async function describe(
  name: string,
  tool: Tool,
  { toolApproval, toolsContext }: SdkOptions,
): Promise<FrameworkTool<NamedSdkTool>> {
  const native = { name, tool };
  if (!tool.execute) return { name, native, hostedAs: tool.type === "provider" ? tool.id : "client" };
  const given = tool.description as string | ((about: object) => string) | undefined;
  const hasApproval = isObject(toolApproval) ? Object.hasOwn(toolApproval, name) : toolApproval !== undefined;
  return {
    name,
    native,
    description: typeof given === "function" ? given({ context: toolsContext?.[name] }) : given,
    inputSchema: await asSchema(tool.inputSchema).jsonSchema,
    deferLoading: (tool as { deferLoading?: boolean }).deferLoading,
    isDirectOnly: hasApproval || !!tool.needsApproval || tool.type === "provider",
  };
}

/** The final output of a tool that streams its output. Any other output is returned unchanged. */
async function lastOf(given: unknown): Promise<unknown> {
  if (!isObject(given) || !(Symbol.asyncIterator in given)) return given;
  let last: unknown;
  for await (const item of given as AsyncIterable<unknown>) last = item;
  return last;
}

function runner(options: ToolExecutionOptions, toolsContext: JsonObject | undefined): FrameworkCallOf<NamedSdkTool> {
  return ({ name, tool }, caller) => ({
    async parse(args) {
      const checked = (await asSchema(tool.inputSchema).validate?.(args)) ?? { success: true, value: args };
      if (!checked.success) throw checked.error;
      return { value: checked.value };
    },
    async run(input, { signal }) {
      const context = caller === "code" && { context: toolsContext?.[name] };
      const output = await lastOf(await tool.execute!(input, { ...options, ...context, abortSignal: signal }));
      return { output, plain: tool.toModelOutput ? undefined : output };
    },
  });
}

function modelOutputOf(given: unknown, wording: Wording): ModelOutput {
  if (typeof given === "string") return { type: "text", value: given };
  const output = toJson(given);
  if (!isMcpResult(output)) return { type: "json", value: (output ?? null) as JSONValue };
  const outcome = toolOutputOf(output, wording);
  if (outcome.isError || imagesOf(outcome).length === 0)
    return { type: outcome.isError ? "error-text" : "text", value: textOf(outcome) };
  const value = outcome.parts.map((part) =>
    typeof part === "string"
      ? { type: "text" as const, text: part }
      : { type: "image-data" as const, data: part.data, mediaType: part.mimeType },
  );
  return { type: "content", value };
}

const MESSAGE_FORMAT: MessageFormat<ModelMessage> = {
  split(message) {
    if (message.role !== "tool") return undefined;
    const byCall: [string, OutputImage[]][] = [];
    const content = message.content.map((part) => {
      if (part.type !== "tool-result" || part.output.type !== "content") return part;
      const { value } = part.output;
      const texts = value.flatMap((item) => (item.type === "text" ? item.text : []));
      const images = value.flatMap((item) =>
        item.type === "image-data" ? ({ mimeType: item.mediaType, data: item.data } as OutputImage) : [],
      );
      if (images.length === 0 || texts.length + images.length < value.length) return part;
      byCall.push([part.toolCallId, images]);
      return { ...part, output: { type: "text" as const, value: texts.join("\n") } };
    });
    return [{ ...message, content }, byCall];
  },
  fromUser: (parts) => ({
    role: "user",
    content: parts.map((part) =>
      typeof part === "string"
        ? { type: "text", text: part }
        : { type: "file", data: part.data, mediaType: part.mimeType },
    ),
  }),
};

/**
 * Builds an SDK tool whose calls go through the session. Its schema validates nothing, so the session sees every call.
 */
function gatedTool(
  adapterPlan: AdapterPlan<NamedSdkTool>,
  name: string,
  toolsContext: JsonObject | undefined,
  shown?: ShownTool<NamedSdkTool>,
): Tool {
  const native = shown?.frameworkTool?.native.tool;
  if (shown?.frameworkTool?.hostedAs !== undefined) return native!;
  return {
    ...(native ?? { type: "dynamic" }),
    ...{ strict: undefined, deferLoading: undefined, outputSchema: undefined },
    description: shown?.description,
    inputSchema: jsonSchema(shown?.inputSchema ?? {}),
    async execute(input: unknown, options: ToolExecutionOptions) {
      const reply = await adapterPlan.call(
        // A string would be read as JSON text a second time.
        { id: options.toolCallId, name, arguments: isObject(input) ? input : JSON.stringify(input) },
        options.abortSignal,
        runner(options, toolsContext),
      );
      if (!reply.outcome) return reply.output;
      // The SDK marks a result as an error only if the tool throws. The model gets the message, and the run continues.
      if (reply.outcome.isError) throw new Error(textOf(reply.outcome), { cause: reply.error });
      return reply.result;
    },
    toModelOutput: (call: { toolCallId: string; input: unknown; output: unknown }) =>
      native?.toModelOutput?.(call) ?? modelOutputOf(call.output, adapterPlan.wording),
  };
}

/**
 * Returns a copy of the options with the session's policy applied. Like the session, the copy is for one conversation.
 *
 * @example
 * const session = createSession({ planner });
 * const { text } = await generateText(await withPolicy(session, { model, tools, prompt, stopWhen: stepCountIs(20) }));
 */
export async function withPolicy<T extends object>(session: Session, options: T): Promise<T> {
  const { activeTools, experimental_activeTools, ...given } = options as SdkOptions;
  // `prepareStep` cannot return tools, but the SDK reads this object again for each step, so it is updated in place.
  const tools: Record<string, Tool> = {};

  async function plan(step: Pick<SdkStep, "activeTools" | "toolsContext">): Promise<AdapterPlan<NamedSdkTool>> {
    const { activeTools: active = activeTools ?? experimental_activeTools, toolsContext = given.toolsContext } = step;
    const all = Object.entries(given.tools ?? {}).filter(([name]) => active?.includes(name) ?? true);
    const described = await Promise.all(all.map(([name, tool]) => describe(name, tool, { ...given, toolsContext })));
    const adapterPlan = await AdapterPlan.create(session, described);
    const define = (name: string, shown?: ShownTool<NamedSdkTool>): unknown =>
      Object.defineProperty(tools, name, {
        value: gatedTool(adapterPlan, name, toolsContext, shown),
        enumerable: shown !== undefined,
        configurable: true,
      });
    for (const name of Object.getOwnPropertyNames(tools)) delete tools[name];
    for (const shown of adapterPlan.shown) define(shown.name, shown);
    // Unlisted tools are not enumerable, so the model does not see them. If it calls one, the refusal says why and what
    // to do.
    for (const name of adapterPlan.unlisted) if (!own(tools, name)) define(name);
    return adapterPlan;
  }

  // Plan now, because a call that was approved through the SDK runs before the first `prepareStep`.
  await plan({});
  return {
    ...given,
    tools,
    async prepareStep(step: SdkStep) {
      const { activeTools: active, ...changes } = (await given.prepareStep?.(step)) ?? {};
      const adapterPlan = await plan({ activeTools: active, toolsContext: changes.toolsContext ?? step.toolsContext });
      return {
        ...changes,
        messages: withImagesAfter(changes.messages ?? step.messages, MESSAGE_FORMAT, adapterPlan.wording),
      };
    },
  } as T;
}

removeGlobalRequire();
