// The adapter for the OpenAI Agents SDK.
import { installGlobalRequire } from "../../util/io/bundling";

const removeGlobalRequire = installGlobalRequire();

import type { Agent, FunctionTool, Tool } from "@openai/agents";
import attempt from "lodash/attempt";
import { ParsingRefusal } from "../../core/plan/parsing";
import { dataUrl, imagesOf, textOf, type ToolOutput } from "../../providers/tool-output";
import type { Session } from "../../runtime/session/session";
import { isObject, toArray } from "../../util/json";
import { toJson } from "../../util/to-json";
import { AdapterPlan, type FrameworkCallOf, type FrameworkTool, type ShownTool } from "./adapter-plan";
import { parseArguments, type ParsedCall } from "./openai-agents-parsing";

/** The session, or a function that returns the session for a run's `context`. */
type SessionSource<Context> = Session | ((context: Context) => Session | Promise<Session>);

/** The latest plan of each run, by its run context. */
const lastPlans = new WeakMap<object, AdapterPlan<Tool>>();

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

/** The SDK writes an object with `JSON.stringify`, which empties a `Map` and fails on a BigInt. */
function writable(output: unknown): unknown {
  if (typeof output !== "object" || hasMedia(output)) return output;
  const json = toJson(output);
  return attempt(() => JSON.stringify(output)) === JSON.stringify(json) ? output : json;
}

function outputOf(outcome: ToolOutput): unknown {
  if (imagesOf(outcome).length === 0) return textOf(outcome);
  return outcome.parts.map((part) =>
    typeof part === "string" ? { type: "text", text: part } : { type: "image", image: dataUrl(part) },
  );
}

/** Builds an SDK tool whose calls go through the session. */
function gatedTool(
  adapterPlan: AdapterPlan<Tool>,
  { name, description, inputSchema, frameworkTool }: ShownTool<Tool>,
): Tool {
  if (frameworkTool?.hostedAs !== undefined) return frameworkTool.native;
  const defaults = { needsApproval: () => Promise.resolve(false), isEnabled: () => Promise.resolve(true) };
  return {
    ...((frameworkTool?.native as FunctionTool | undefined) ?? defaults),
    type: "function",
    name,
    description,
    parameters: inputSchema as FunctionTool["parameters"],
    strict: false,
    deferLoading: false,
    outputSchema: undefined,
    async invoke(runContext, input, details) {
      const callOf: FrameworkCallOf<Tool> = (native, caller) => {
        const tool = native as FunctionTool;
        let parsed: ParsedCall;
        return {
          async parse(args) {
            parsed = await parseArguments(tool, args);
            if (caller === "code" && (await tool.needsApproval(runContext, parsed.value as never)))
              throw new ParsingRefusal("notFromCode");
            return parsed;
          },
          async run(value, { signal }) {
            // For a script's call, `details` describes the `exec` call and not this one, so it is not passed on.
            const output = await parsed.invoke(runContext, value, caller === "code" ? { signal } : (details ?? {}));
            return { output, plain: hasMedia(output) ? undefined : output };
          },
        };
      };
      const cutOff = details?.toolCall?.status === "incomplete";
      const reply = await adapterPlan.call(
        { id: details?.toolCall?.callId, name, arguments: input, cutOff },
        details?.signal,
        callOf,
      );
      return reply.outcome ? outputOf(adapterPlan.withErrorText(reply.outcome)) : writable(reply.output);
    },
  };
}

/**
 * Returns a copy of the agent with the session's policy applied. Wrap each agent that it hands off to as well.
 *
 * @example
 * const session = createSession({ planner });
 * const result = await run(withPolicy(session, agent), input, runOptions);
 */
export function withPolicy<T extends { readonly tools: unknown; readonly handoffs: unknown }, Context = unknown>(
  source: SessionSource<Context>,
  agent: T,
): T {
  const plain = agent as unknown as Agent;
  const changes: Pick<Agent, "getAllTools" | "clone"> = {
    async getAllTools(runContext, ...rest) {
      const session = typeof source === "function" ? await source(runContext.context as Context) : source;
      const all = await plain.getAllTools.call(this, runContext, ...rest);
      // The session's tool search replaces the provider's.
      const tools = all.map(describe).filter(({ hostedAs }) => hostedAs !== "tool_search");
      const adapterPlan = await AdapterPlan.create(session, tools);
      lastPlans.set(runContext, adapterPlan);
      return adapterPlan.shown.map((shown) => gatedTool(adapterPlan, shown));
    },
    clone(config) {
      return withPolicy(source, plain.clone.call(this, config));
    },
  };
  return Object.assign(Object.create(Object.getPrototypeOf(agent) as object) as T, agent, changes);
}

/**
 * Options to pass to `run` or `new Runner`. Without them, a call to a tool that the model was not shown ends the run.
 */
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
    const adapterPlan = lastPlans.get(runContext);
    // The arguments are not available here, so the call goes to the session only if it is certain to be refused.
    if (kind !== "tool_not_found" || !adapterPlan?.refuses(name)) return undefined;
    const { outcome } = await adapterPlan.call({ name });
    return outcome && textOf(adapterPlan.withErrorText(outcome));
  },
};

removeGlobalRequire();
