// The adapter for LangChain agents.
import { installGlobalRequire } from "../../util/io/bundling";

const removeGlobalRequire = installGlobalRequire();

import { AIMessage, HumanMessage, ToolMessage, type BaseMessage, type ContentBlock } from "@langchain/core/messages";
import { isStructuredTool, type StructuredToolInterface } from "@langchain/core/tools";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { createMiddleware } from "langchain";
import { say } from "../../core/policy/wording";
import { cutsOff, endingOf, type StopReasons } from "../../providers/endings";
import { requestToolName, webToolKeyOf } from "../../providers/request-tools";
import { imagesOf, textOf, type OutputImage } from "../../providers/tool-output";
import type { Session } from "../../runtime/session/session";
import { isArray, isObject, type JsonObject } from "../../util/json";
import { quote } from "../../util/text";
import { AdapterPlan, type FrameworkCallOf, type FrameworkTool, type ShownTool } from "./adapter-plan";
import { withImagesAfter, type MessageFormat } from "./images";
import { parseArguments, withParsedInput } from "./langchain-parsing";

// LangChain's ESM and CommonJS types are incompatible with each other, so the public signature uses neither.
interface Middleware {
  readonly name: string;
}

interface Runtime {
  readonly context?: unknown;
  readonly configurable?: { readonly thread_id?: string };
}

function describe(tool: object): FrameworkTool<object> {
  if (!isStructuredTool(tool as StructuredToolInterface)) {
    const { type = webToolKeyOf(tool as JsonObject) ?? Object.keys(tool)[0] } = tool as JsonObject;
    return { name: requestToolName(tool) ?? String(type), native: tool, hostedAs: String(type) };
  }
  const { name, description, schema, returnDirect, metadata } = tool as StructuredToolInterface & {
    metadata?: JsonObject;
  };
  const annotations = isObject(metadata?.annotations) ? metadata.annotations : undefined;
  return {
    name,
    native: tool,
    description,
    inputSchema: toJsonSchema(schema),
    annotations,
    isDirectOnly: returnDirect,
  };
}

/**
 * LangChain does not let middleware replace a tool object, but every chat model accepts a plain function definition.
 */
function forRequest({ name, description, inputSchema, frameworkTool }: ShownTool<object>): object {
  return frameworkTool?.hostedAs === undefined
    ? { type: "function", function: { name, description, parameters: inputSchema } }
    : frameworkTool.native;
}

const blocksOf = (parts: readonly (string | OutputImage)[]): ContentBlock[] =>
  parts.map((part) => (typeof part === "string" ? { type: "text", text: part } : { type: "image", ...part }));

/** Replies from the session hold their images in `artifact`, which is never sent to a model. */
const MESSAGE_FORMAT: MessageFormat<BaseMessage> = {
  split(message) {
    if (!ToolMessage.isInstance(message)) return undefined;
    const images: unknown = isObject(message.artifact) && message.artifact.specplanImages;
    return [message, isArray(images) ? [[message.tool_call_id, images as OutputImage[]]] : []];
  },
  fromUser: (parts) => new HumanMessage({ contentBlocks: blocksOf(parts) as ContentBlock.Standard[] }),
};

/** Each LangChain model passes on its provider's stop reason, under one of these keys of `response_metadata`. */
const STOP_REASON_KEYS = ["finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason", "status"];
const EARLY_STOPS: StopReasons = {
  truncated: ["length", "max_tokens", "incomplete"],
  contextFull: ["model_length", "model_context_window_exceeded"],
  refused: ["content_filter", "content_filtered", "refusal", "safety"],
};

/** True if the response ended before this call was complete. LangChain closes the JSON of such a call, and runs it. */
function isCutOff(id: string | undefined, messages: readonly BaseMessage[] = []): boolean {
  const response = messages.findLast((message) => AIMessage.isInstance(message));
  if (!response) return false;
  const { response_metadata: metadata, additional_kwargs: extras, tool_calls: calls } = response;
  const stated: JsonObject = { ...extras, ...metadata };
  // LangChain serves more providers than the table knows, so an unknown reason stops no call.
  const endings = STOP_REASON_KEYS.map((key) => endingOf(EARLY_STOPS, stated[key]));
  return endings.some((ending) => ending.kind !== "failed" && cutsOff(ending, calls?.at(-1)?.id === id));
}

/** True for the errors that LangGraph throws to pause a run or leave a graph. They must be rethrown. */
const isControlFlowError = (error: unknown): error is Error => isObject(error) && error.is_bubble_up === true;

/**
 * Creates middleware that applies a session's policy to an agent. List it last, so that it judges the requests and
 * calls as other middleware has changed them.
 *
 * @param source The session, or a function that returns the session for a run's conversation.
 * @example
 * const session = createSession({ planner });
 * const agent = createAgent({ model, tools, middleware: [policyMiddleware(session)] });
 * await agent.invoke({ messages: [{ role: "user", content: "Is ticket 7 open?" }] });
 */
export function policyMiddleware(source: Session | ((runtime: Runtime) => Session | Promise<Session>)): Middleware {
  const lastPlans = new WeakMap<Session, AdapterPlan<object>>();
  const sessionOf = async (runtime: Runtime): Promise<Session> =>
    typeof source === "function" ? source(runtime) : source;

  return createMiddleware({
    name: "specplan",

    async wrapModelCall(request, handler) {
      const session = await sessionOf(request.runtime);
      const adapterPlan = await AdapterPlan.create(session, request.tools.map(describe));
      lastPlans.set(session, adapterPlan);
      const messages = withImagesAfter(request.messages, MESSAGE_FORMAT, adapterPlan.wording);
      return handler({ ...request, messages, tools: adapterPlan.shown.map(forRequest) as typeof request.tools });
    },

    async wrapToolCall(request, handler) {
      const { toolCall, tool, runtime } = request;
      const session = await sessionOf(runtime);
      // A run that resumes from a checkpoint starts with its tool calls, before any request has been planned.
      const adapterPlan = lastPlans.get(session) ?? (await AdapterPlan.create(session, tool ? [describe(tool)] : []));
      const callOf: FrameworkCallOf<object> = (native, caller) => ({
        parse: (args) => parseArguments(native as StructuredToolInterface, args),
        async run(input, _, args) {
          const { name } = native as StructuredToolInterface;
          const output = await handler({
            ...request,
            tool: withParsedInput(native as StructuredToolInterface, input) as typeof tool,
            toolCall: { ...toolCall, name, args },
          });
          if (!ToolMessage.isInstance(output)) {
            if (caller === "code") throw new Error(say(adapterPlan.wording.notFromCode, { name: quote(name) }));
            return { output, plain: undefined };
          }
          if (caller === "code" && output.status === "error") throw new Error(output.text);
          return {
            output,
            plain: typeof output.content === "string" || caller === "code" ? output.content : undefined,
          };
        },
      });

      const cutOff = isCutOff(toolCall.id, (request.state as typeof request.state | undefined)?.messages);
      const reply = await adapterPlan.call(
        { id: toolCall.id, name: toolCall.name, arguments: toolCall.args, cutOff },
        runtime.signal,
        callOf,
      );
      if (!reply.outcome) return reply.output as ToolMessage;
      if (isControlFlowError(reply.error)) throw reply.error;
      const images = imagesOf(reply.outcome);
      return new ToolMessage({
        name: toolCall.name,
        tool_call_id: toolCall.id!,
        content: textOf(adapterPlan.withErrorText(reply.outcome)),
        status: reply.outcome.isError ? "error" : "success",
        ...(images.length > 0 && { artifact: { specplanImages: images } }),
      });
    },
  });
}

removeGlobalRequire();
