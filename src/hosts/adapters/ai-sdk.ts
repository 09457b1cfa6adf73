import { lendRequire } from "../../util/io/bundling";

const takeBack = lendRequire();

import {
  asSchema,
  jsonSchema,
  type JSONValue,
  type ModelMessage,
  type Tool,
  type ToolExecutionOptions,
  type ToolResultPart,
} from "ai";
import { isObject, own, type JsonObject } from "../../util/json";
import { imagesOf, outcomeOf, textOf, type Image } from "../../providers/outcome";
import type { Wording } from "../../core/policy/wording";
import { isResult } from "../../runtime/session/results";
import type { Session } from "../../runtime/session/session";
import { withImagesAfter, type Messages } from "./images";
import { Offer, type FrameworkTool, type Run, type Shown } from "./offer";

/** What the adapter reads of the options of `generateText`, `streamText` or `ToolLoopAgent`. */
interface Options {
  readonly tools?: Readonly<Record<string, Tool>>;
  readonly activeTools?: readonly string[];
  readonly experimental_activeTools?: readonly string[];
  readonly toolApproval?: unknown;
  readonly toolsContext?: JsonObject;
  prepareStep?(step: Step): Partial<Step> | undefined | PromiseLike<Partial<Step> | undefined>;
}

interface Step extends Pick<Options, "activeTools" | "toolsContext"> {
  readonly messages: ModelMessage[];
}

interface Named {
  readonly name: string;
  readonly tool: Tool;
}

type ModelOutput = ToolResultPart["output"];

async function describe(
  name: string,
  tool: Tool,
  { toolApproval, toolsContext }: Options,
): Promise<FrameworkTool<Named>> {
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

async function lastOf(given: unknown): Promise<unknown> {
  if (!isObject(given) || !(Symbol.asyncIterator in given)) return given;
  let last: unknown;
  for await (const item of given as AsyncIterable<unknown>) last = item;
  return last;
}

function runner(options: ToolExecutionOptions, toolsContext: JsonObject | undefined): Run<Named> {
  return async ({ name, tool }, args, { signal, caller }) => {
    const checked = (await asSchema(tool.inputSchema).validate?.(args)) ?? { success: true, value: args };
    if (!checked.success) throw checked.error;
    const context = caller === "code" && { context: toolsContext?.[name] };
    const output = await lastOf(await tool.execute!(checked.value, { ...options, ...context, abortSignal: signal }));
    return { output, plain: tool.toModelOutput ? undefined : output };
  };
}

function modelOutputOf(output: unknown, wording: Wording): ModelOutput {
  if (typeof output === "string") return { type: "text", value: output };
  if (!isResult(output)) return { type: "json", value: (output ?? null) as JSONValue };
  const outcome = outcomeOf(output, wording);
  if (outcome.isError || imagesOf(outcome).length === 0)
    return { type: outcome.isError ? "error-text" : "text", value: textOf(outcome) };
  const value = outcome.parts.map((part) =>
    typeof part === "string"
      ? { type: "text" as const, text: part }
      : { type: "image-data" as const, data: part.data, mediaType: part.mimeType },
  );
  return { type: "content", value };
}

const MESSAGES: Messages<ModelMessage> = {
  split(message) {
    if (message.role !== "tool") return undefined;
    const byCall: [string, Image[]][] = [];
    const content = message.content.map((part) => {
      if (part.type !== "tool-result" || part.output.type !== "content") return part;
      const { value } = part.output;
      const texts = value.flatMap((item) => (item.type === "text" ? item.text : []));
      const images = value.flatMap((item) =>
        item.type === "image-data" ? ({ mimeType: item.mediaType, data: item.data } as Image) : [],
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

/** The SDK's form of a tool, whose calls go to the session. It checks no arguments, so that the session sees them all. */
function gated(offer: Offer<Named>, name: string, toolsContext: JsonObject | undefined, shown?: Shown<Named>): Tool {
  const native = shown?.own?.native.tool;
  if (shown?.own?.hostedAs !== undefined) return native!;
  return {
    ...(native ?? { type: "dynamic" }),
    ...{ strict: undefined, deferLoading: undefined, outputSchema: undefined },
    description: shown?.description,
    inputSchema: jsonSchema(shown?.inputSchema ?? {}),
    async execute(input: unknown, options: ToolExecutionOptions) {
      const reply = await offer.call(
        { name, arguments: JSON.stringify(input) },
        options.abortSignal,
        runner(options, toolsContext),
      );
      if (!reply.outcome) return reply.output;
      // To throw is the SDK's way to mark an error. The model gets the message, and the run goes on.
      if (reply.outcome.isError) throw new Error(textOf(reply.outcome), { cause: reply.error });
      return reply.result;
    },
    toModelOutput: (call: { toolCallId: string; input: unknown; output: unknown }) =>
      native?.toModelOutput?.(call) ?? modelOutputOf(call.output, offer.wording),
  };
}

/**
 * The same options under a session's policy. They are for one conversation, as the session is.
 *
 * @example
 * const { text } = await generateText(await withPolicy(session, { model, tools, prompt, stopWhen: stepCountIs(20) }));
 */
export async function withPolicy<T extends object>(session: Session, options: T): Promise<T> {
  const { activeTools, experimental_activeTools, ...given } = options as Options;
  // A step cannot return tools, but the SDK reads this object anew for each.
  const tools: Record<string, Tool> = {};

  async function plan(step: Pick<Step, "activeTools" | "toolsContext">): Promise<Offer<Named>> {
    const { activeTools: active = activeTools ?? experimental_activeTools, toolsContext = given.toolsContext } = step;
    const all = Object.entries(given.tools ?? {}).filter(([name]) => active?.includes(name) ?? true);
    const described = await Promise.all(all.map(([name, tool]) => describe(name, tool, { ...given, toolsContext })));
    const offer = await Offer.make(session, described);
    const define = (name: string, shown?: Shown<Named>): unknown =>
      Object.defineProperty(tools, name, {
        value: gated(offer, name, toolsContext, shown),
        enumerable: shown !== undefined,
        configurable: true,
      });
    for (const name of Object.getOwnPropertyNames(tools)) delete tools[name];
    for (const shown of offer.shown) define(shown.name, shown);
    // The model is not shown these. If it calls one, the gate says why it cannot, and what to do.
    for (const name of offer.unlisted) if (!own(tools, name)) define(name);
    return offer;
  }

  // A call that the SDK itself has had approved runs before the first step.
  await plan({});
  return {
    ...given,
    tools,
    async prepareStep(step: Step) {
      const { activeTools: active, ...changes } = (await given.prepareStep?.(step)) ?? {};
      const offer = await plan({ activeTools: active, toolsContext: changes.toolsContext ?? step.toolsContext });
      return { ...changes, messages: withImagesAfter(changes.messages ?? step.messages, MESSAGES, offer.wording) };
    },
  } as T;
}

takeBack();
