import { lendRequire } from "../../util/io/bundling";

const takeBack = lendRequire();

import { HumanMessage, ToolMessage, type BaseMessage, type ContentBlock } from "@langchain/core/messages";
import { isStructuredTool, type StructuredToolInterface } from "@langchain/core/tools";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { createMiddleware } from "langchain";
import { isArray, isObject, type JsonObject } from "../../util/json";
import { quote } from "../../util/text";
import { imagesOf, textOf, type Image } from "../../providers/outcome";
import { nameOf, searchKeyOf } from "../../providers/request-tools";
import { say } from "../../core/policy/wording";
import type { Session } from "../../runtime/session/session";
import { withImagesAfter, type Messages } from "./images";
import { Offer, type FrameworkTool, type Run, type Shown } from "./offer";

// LangChain's types for ESM and for CommonJS do not fit each other, so the signature has neither.
interface Middleware {
  readonly name: string;
}

interface Runtime {
  readonly context?: unknown;
  readonly configurable?: { readonly thread_id?: string };
}

function describe(tool: object): FrameworkTool<object> {
  if (!isStructuredTool(tool as StructuredToolInterface)) {
    const { type = searchKeyOf(tool as JsonObject) ?? Object.keys(tool)[0] } = tool as JsonObject;
    return { name: nameOf(tool) ?? String(type), native: tool, hostedAs: String(type) };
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

/** LangChain lets no middleware put another tool in a tool's place, but every chat model binds this form. */
function forRequest({ name, description, inputSchema, own }: Shown<object>): object {
  return own?.hostedAs === undefined
    ? { type: "function", function: { name, description, parameters: inputSchema } }
    : own.native;
}

const blocksOf = (parts: readonly (string | Image)[]): ContentBlock[] =>
  parts.map((part) => (typeof part === "string" ? { type: "text", text: part } : { type: "image", ...part }));

/** The session's replies keep their images as an artifact, which no model is sent. */
const MESSAGES: Messages<BaseMessage> = {
  split(message) {
    if (!ToolMessage.isInstance(message)) return undefined;
    const images: unknown = isObject(message.artifact) && message.artifact.specplanImages;
    return [message, isArray(images) ? [[message.tool_call_id, images as Image[]]] : []];
  },
  fromUser: (parts) => new HumanMessage({ contentBlocks: blocksOf(parts) as ContentBlock.Standard[] }),
};

/** LangGraph pauses a run, or leaves a graph, by an error that must get through. */
const isSignal = (error: unknown): error is Error => isObject(error) && error.is_bubble_up === true;

/**
 * Middleware that puts an agent under a session's policy. Put it last, so that it judges what other middleware made.
 *
 * @param source The session, or a function that gives the one of a run's conversation.
 * @example
 * const agent = createAgent({ model, tools, middleware: [policyMiddleware(session)] });
 */
export function policyMiddleware(source: Session | ((runtime: Runtime) => Session | Promise<Session>)): Middleware {
  const offers = new WeakMap<Session, Offer<object>>();
  const sessionOf = async (runtime: Runtime): Promise<Session> =>
    typeof source === "function" ? source(runtime) : source;

  return createMiddleware({
    name: "specplan",

    async wrapModelCall(request, handler) {
      const session = await sessionOf(request.runtime);
      const offer = await Offer.make(session, request.tools.map(describe));
      offers.set(session, offer);
      const messages = withImagesAfter(request.messages, MESSAGES, offer.wording);
      return handler({ ...request, messages, tools: offer.shown.map(forRequest) as typeof request.tools });
    },

    async wrapToolCall(request, handler) {
      const { toolCall, tool, runtime } = request;
      const session = await sessionOf(runtime);
      // A run that goes on from a checkpoint starts with its calls.
      const offer = offers.get(session) ?? (await Offer.make(session, tool ? [describe(tool)] : []));
      const run: Run<object> = async (native, args, { caller }) => {
        const { name } = native as StructuredToolInterface;
        const output = await handler({
          ...request,
          tool: native as typeof tool,
          toolCall: { ...toolCall, name, args },
        });
        if (!ToolMessage.isInstance(output)) {
          if (caller === "code") throw new Error(say(offer.wording.notFromCode, { name: quote(name) }));
          return { output, plain: undefined };
        }
        if (caller === "code" && output.status === "error") throw new Error(output.text);
        return { output, plain: typeof output.content === "string" || caller === "code" ? output.content : undefined };
      };

      const reply = await offer.call({ name: toolCall.name, arguments: toolCall.args }, runtime.signal, run);
      if (!reply.outcome) return reply.output as ToolMessage;
      if (isSignal(reply.error)) throw reply.error;
      const images = imagesOf(reply.outcome);
      return new ToolMessage({
        name: toolCall.name,
        tool_call_id: toolCall.id!,
        content: textOf(offer.inWords(reply.outcome)),
        status: reply.outcome.isError ? "error" : "success",
        ...(images.length > 0 && { artifact: { specplanImages: images } }),
      });
    },
  });
}

takeBack();
