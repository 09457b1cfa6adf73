// Runs the calls of one of the agent's own tools between the session's `admit` and `complete`.
import { textOf } from "../../../providers/tool-output";
import type { StartedCall } from "../shared/types";
import type { Admission, Calls } from "./calls";
import { defaultOutputOf, finalOutputOf, isAsyncIterable, resultOf, withTextOf } from "./outputs";
import type { CallOptions, ModelOutput, SdkTool } from "./sdk-types";

/** The session takes an outcome with no `error` for a result, and a tool may throw `undefined`. */
const failureOf = (error: unknown): { error: unknown } => ({ error: error ?? new Error("The tool failed.") });

async function* outputsOf(starting: Promise<unknown>): AsyncGenerator<unknown> {
  yield* (await starting) as AsyncIterable<unknown>;
}

export class Executor {
  /** What the model gets for each finished call, if the host gets something else. */
  readonly #rendered = new Map<string, { readonly output: unknown; readonly rendered: ModelOutput }>();

  constructor(
    private readonly name: string,
    private readonly tool: SdkTool,
    private readonly calls: Calls,
  ) {}

  readonly execute: NonNullable<SdkTool["execute"]> = (input, options) => {
    const { name, tool, calls } = this;
    const admission = calls.takeEarlyAdmission(name, input, options);
    if (admission) return this.#start(admission, options);
    // The SDK needs to know now whether the call streams, and the tool must not start yet.
    const isGenerator = Object.prototype.toString.call(tool.execute) === "[object AsyncGeneratorFunction]";
    const starting = calls.admit(name, input, options).then((late) => this.#start(late, options));
    return isGenerator ? outputsOf(starting) : starting.then(finalOutputOf);
  };

  readonly toModelOutput: NonNullable<SdkTool["toModelOutput"]> = (call) => {
    const known = this.#rendered.get(call.toolCallId);
    if (known && Object.is(known.output, call.output)) return known.rendered;
    return this.tool.toModelOutput ? this.tool.toModelOutput(call) : defaultOutputOf(call.output);
  };

  #start(started: Admission, options: CallOptions): Promise<unknown> | AsyncGenerator<unknown> {
    if (started instanceof Error) throw started;
    try {
      const returned = this.tool.execute!(started.input, options);
      return isAsyncIterable(returned)
        ? this.#stream(started, returned, options)
        : this.#wait(started, returned, options);
    } catch (error) {
      return this.#fail(started, error);
    }
  }

  async #fail(started: StartedCall, error: unknown): Promise<never> {
    await started.complete(failureOf(error));
    throw error;
  }

  #wait(started: StartedCall, returned: unknown, options: CallOptions): Promise<unknown> {
    return Promise.resolve(returned).then(
      (output) => this.#complete(started, output, options),
      (error: unknown) => this.#fail(started, error),
    );
  }

  async *#stream(started: StartedCall, outputs: AsyncIterable<unknown>, options: CallOptions): AsyncGenerator<unknown> {
    let last: unknown;
    let failure: { error: unknown } | undefined = failureOf(new Error("The tool's output was not read to its end."));
    try {
      for await (last of outputs) yield last;
      failure = undefined;
    } catch (error) {
      failure = failureOf(error);
      throw error;
    } finally {
      if (failure) await started.complete(failure);
    }
    const output = await this.#complete(started, last, options);
    if (!Object.is(output, last)) yield output;
  }

  /** Completes a call that gave an output, and returns the output for the SDK. */
  async #complete(started: StartedCall, output: unknown, { toolCallId }: CallOptions): Promise<unknown> {
    const { tool } = this;
    let rendered: ModelOutput | undefined;
    try {
      rendered = await tool.toModelOutput?.({ toolCallId, input: started.input, output });
    } catch (error) {
      // The SDK renders the output again, and handles the error in its own way.
      await started.complete(failureOf(error));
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
}
