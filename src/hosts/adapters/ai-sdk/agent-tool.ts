// Puts one of the agent's own tools under the policy. The SDK still parses, approves, runs and renders its calls.
import pick from "lodash/pick";
import { jsonSchema } from "ai";
import { textOf } from "../../../providers/tool-output";
import { SpecplanError } from "../../../util/errors";
import { isObject, type JsonObject } from "../../../util/json";
import { quote } from "../../../util/text";
import type { ShownTool, StartedCall } from "../shared/types";
import { errorOf, type Calls } from "./calls";
import { finalOutputOf, resultOf, withTextOf } from "./outputs";
import type { CallOptions, ModelOutput, SdkTool } from "./sdk-types";

/** A copy of the tool with some changes. The prototype gives it the members that are not enumerable. */
export const withChanges = (tool: SdkTool, changes: SdkTool): SdkTool =>
  Object.setPrototypeOf({ ...tool, ...changes }, tool) as SdkTool;

/** Runs the calls of one tool between the session's `admit` and `complete`. */
class Executor {
  /** What the model gets for each finished call, if the host gets something else. */
  readonly #rendered = new Map<string, { readonly output: unknown; readonly rendered: ModelOutput }>();

  constructor(
    private readonly name: string,
    private readonly tool: SdkTool,
    private readonly calls: Calls,
  ) {}

  async #admit(input: unknown, options: CallOptions): Promise<StartedCall> {
    const { name, calls } = this;
    const started = await calls.plan.admit(calls.callOf(name, input, options), options.abortSignal);
    if (started.refusal) throw errorOf(started.refusal);
    if (!calls.isUnchecked(name, input, options)) return started;
    const error = new SpecplanError("invalid_call", `${quote(name)} was not checked for approval. Call it again.`);
    await started.complete({ error, ran: false });
    throw error;
  }

  /** Completes a call that gave an output, and returns the output for the SDK. */
  async #complete(started: StartedCall, toolCallId: string, output: unknown): Promise<unknown> {
    const { tool } = this;
    let rendered: ModelOutput | undefined;
    try {
      rendered = await tool.toModelOutput?.({ toolCallId, input: started.input, output });
    } catch (error) {
      // The SDK renders the output again, and handles the error in its own way.
      await started.complete({ error });
      return output;
    }
    // A provider reads the fields of its own tool's output, so no text can replace them.
    const isFixed = tool.type === "provider" && (rendered ? rendered.type === "json" : typeof output !== "string");
    const result = rendered ? resultOf(rendered, output) : output;
    const replacement = await started.complete({ result: isFixed ? undefined : result });
    if (replacement && !tool.toModelOutput && !tool.outputSchema) return textOf(replacement.outcome);
    if (replacement) rendered = withTextOf(replacement.outcome, rendered);
    if (rendered) this.#rendered.set(toolCallId, { output, rendered });
    return output;
  }

  async run(input: unknown, options: CallOptions): Promise<unknown> {
    const started = await this.#admit(input, options);
    let output: unknown;
    try {
      output = await finalOutputOf(this.tool.execute!(started.input, options));
    } catch (error) {
      await started.complete({ error });
      throw error;
    }
    return this.#complete(started, options.toolCallId, output);
  }

  async *stream(input: unknown, options: CallOptions): AsyncGenerator<unknown> {
    const started = await this.#admit(input, options);
    let last: unknown;
    let failure: { error: unknown } | undefined = { error: new Error("The tool's output was not read to its end.") };
    try {
      for await (last of this.tool.execute!(started.input, options) as AsyncIterable<unknown>) yield last;
      failure = undefined;
    } catch (error) {
      failure = { error };
      throw error;
    } finally {
      if (failure) await started.complete(failure);
    }
    const output = await this.#complete(started, options.toolCallId, last);
    if (!Object.is(output, last)) yield output;
  }

  readonly toModelOutput: NonNullable<SdkTool["toModelOutput"]> = (call) => {
    const { toolCallId, output } = call;
    const known = this.#rendered.get(toolCallId);
    if (known && Object.is(known.output, output)) return known.rendered;
    if (this.tool.toModelOutput) return this.tool.toModelOutput(call);
    return (
      typeof output === "string" ? { type: "text", value: output } : { type: "json", value: output ?? null }
    ) as ModelOutput;
  };
}

/** The members through which the SDK runs the tool. */
function gatedMembers(name: string, tool: SdkTool, calls: Calls): SdkTool {
  const executor = new Executor(name, tool, calls);
  // The SDK needs to know at once whether a call streams, but the tool must not start until the call is admitted.
  const streams = Object.prototype.toString.call(tool.execute) === "[object AsyncGeneratorFunction]";
  const { needsApproval, experimental_toolCaller: caller } = tool;
  const ownCheck = (input: unknown, options: CallOptions): boolean | PromiseLike<boolean> =>
    typeof needsApproval === "function" ? needsApproval.call(tool, input, options) : !!needsApproval;
  const bind: NonNullable<typeof caller>["bind"] = (tools) => {
    const bound = caller!.bind!(tools);
    return withChanges(bound, gatedMembers(name, bound, calls));
  };
  return {
    needsApproval: (input, options) =>
      calls.needsApproval(name, input, options, needsApproval ? (value) => ownCheck(value, options) : undefined),
    execute: (input, options) => (streams ? executor.stream(input, options) : executor.run(input, options)),
    ...((tool.toModelOutput ?? tool.outputSchema) && { toModelOutput: executor.toModelOutput }),
    ...(caller?.bind && { experimental_toolCaller: { ...caller, bind } }),
  };
}

/** The members of a tool whose schema the policy has edited. The SDK validates nothing, since the session does. */
function editedMembers(name: string, tool: SdkTool, schema: JsonObject, calls: Calls): SdkTool {
  const parameters = Object.keys(isObject(schema.properties) ? schema.properties : {});
  const onInputAvailable: SdkTool["onInputAvailable"] = async (options) => {
    const parsed = await calls.plan.parse(calls.callOf(name, options.input, options));
    if (parsed) await tool.onInputAvailable!({ ...options, input: parsed.value });
  };
  return {
    inputSchema: jsonSchema(schema),
    inputExamples: tool.inputExamples?.map(({ input }) => ({ input: pick(input, parameters) })),
    ...(tool.onInputAvailable && { onInputAvailable }),
  };
}

/** The members of a tool that the provider or the client runs. */
function hostedMembers(name: string, tool: SdkTool, calls: Calls): SdkTool {
  return {
    execute: undefined,
    async onInputAvailable(options) {
      await calls.recordHosted(options.toolCallId, { name });
      await tool.onInputAvailable?.(options);
    },
  };
}

/** @param changes Further members to replace. */
export function agentTool(shown: ShownTool<SdkTool>, calls: Calls, changes: SdkTool): SdkTool {
  const { name, description, inputSchema } = shown;
  const { native, hostedAs } = shown.frameworkTool!;
  return withChanges(native, {
    ...(description !== undefined && { description }),
    ...(hostedAs === undefined ? gatedMembers(name, native, calls) : hostedMembers(name, native, calls)),
    ...(hostedAs === undefined && inputSchema && editedMembers(name, native, inputSchema, calls)),
    ...changes,
  });
}
