import { lendRequire } from "../../util/io/bundling";

const takeBack = lendRequire();

import type { Agent, FunctionTool, Tool } from "@openai/agents";
import { isObject, toArray } from "../../util/json";
import { quote } from "../../util/text";
import { dataUrl, imagesOf, textOf, type Outcome } from "../../providers/outcome";
import { say } from "../../core/policy/wording";
import type { Session } from "../../runtime/session/session";
import { Offer, type FrameworkTool, type Run, type Shown } from "./offer";

/** The session, or a function that gives the one of a run's conversation, from the run's `context`. */
type Source<Context> = Session | ((context: Context) => Session | Promise<Session>);

/** What each run was shown last. */
const offers = new WeakMap<object, Offer<Tool>>();

function describe(tool: Tool): FrameworkTool<Tool> {
  if (tool.type !== "function") {
    const type: unknown = tool.type === "hosted_tool" ? tool.providerData?.type : undefined;
    return { name: tool.name, native: tool, hostedAs: typeof type === "string" ? type : tool.type };
  }
  const { name, description, parameters, deferLoading, inputGuardrails = [], outputGuardrails = [] } = tool;
  const isDirectOnly = inputGuardrails.length + outputGuardrails.length > 0;
  return { name, native: tool, description, inputSchema: parameters, deferLoading, isDirectOnly };
}

const hasMedia = (output: unknown): boolean =>
  toArray(output).some((item) => isObject(item) && (item.type === "image" || item.type === "file"));

function outputOf(outcome: Outcome): unknown {
  if (imagesOf(outcome).length === 0) return textOf(outcome);
  return outcome.parts.map((part) =>
    typeof part === "string" ? { type: "text", text: part } : { type: "image", image: dataUrl(part) },
  );
}

/** The SDK's form of a tool, whose calls go to the session. */
function gated(offer: Offer<Tool>, { name, description, inputSchema, own }: Shown<Tool>): Tool {
  if (own?.hostedAs !== undefined) return own.native;
  const defaults = { needsApproval: () => Promise.resolve(false), isEnabled: () => Promise.resolve(true) };
  return {
    ...((own?.native as FunctionTool | undefined) ?? defaults),
    type: "function",
    name,
    description,
    parameters: inputSchema as FunctionTool["parameters"],
    strict: false,
    deferLoading: false,
    outputSchema: undefined,
    async invoke(runContext, input, details) {
      const run: Run<Tool> = async (native, args, { signal, caller }) => {
        const tool = native as FunctionTool;
        if (caller === "code" && (await tool.needsApproval(runContext, args as never)))
          throw new Error(say(offer.wording.notFromCode, { name: quote(tool.name) }));
        // What the SDK says of the call is of exec, if a script makes it.
        const output = await tool.invoke(runContext, JSON.stringify(args), caller === "code" ? { signal } : details);
        return { output, plain: hasMedia(output) ? undefined : output };
      };
      const reply = await offer.call({ name, arguments: input }, details?.signal, run);
      return reply.outcome ? outputOf(offer.inWords(reply.outcome)) : reply.output;
    },
  };
}

/**
 * A copy of the agent under a session's policy. Each agent that it hands off to needs its own.
 *
 * @example
 * const result = await run(withPolicy(session, agent), input, runOptions);
 */
export function withPolicy<T extends { readonly tools: unknown; readonly handoffs: unknown }, Context = unknown>(
  source: Source<Context>,
  agent: T,
): T {
  const plain = agent as unknown as Agent;
  const changes: Pick<Agent, "getAllTools" | "clone"> = {
    async getAllTools(runContext, ...rest) {
      const session = typeof source === "function" ? await source(runContext.context as Context) : source;
      const all = await plain.getAllTools.call(this, runContext, ...rest);
      // The session's search takes the place of the provider's.
      const tools = all.map(describe).filter(({ hostedAs }) => hostedAs !== "tool_search");
      const offer = await Offer.make(session, tools);
      offers.set(runContext, offer);
      return offer.shown.map((shown) => gated(offer, shown));
    },
    clone(config) {
      return withPolicy(source, plain.clone.call(this, config));
    },
  };
  return Object.assign(Object.create(Object.getPrototypeOf(agent) as object) as T, agent, changes);
}

/** For `run` or `new Runner`. Without these, a call to a tool that the model was not shown ends the run. */
export const runOptions: {
  readonly toolNotFoundBehavior: "return_error_to_model";
  readonly toolErrorFormatter: (error: {
    kind: string;
    toolName: string;
    runContext: object;
  }) => Promise<string | undefined>;
} = {
  toolNotFoundBehavior: "return_error_to_model",
  async toolErrorFormatter({ kind, toolName: name, runContext }) {
    const offer = offers.get(runContext);
    // The arguments are not known here, so only a call that is sure to be refused goes to the session.
    if (kind !== "tool_not_found" || !offer?.refuses(name)) return undefined;
    const { outcome } = await offer.call({ name });
    return outcome && textOf(offer.inWords(outcome));
  },
};

takeBack();
