// What one response shows about its function calls, beyond what the SDK passes to a tool.
import { setImmediate } from "node:timers/promises";
import type { FunctionCallItem, ModelResponse } from "@openai/agents";
import attempt from "lodash/attempt";
import isPlainObject from "lodash/isPlainObject";
import { qualifiedName } from "./describe";
import { isTruncated } from "./model";

export class ModelCalls {
  /** Gives undefined until the model has answered, and for the paused response of a saved run. */
  response: () => ModelResponse | undefined = () => undefined;
  isTruncatedStream = false;
  readonly #checks: { readonly position: number; readonly done: Promise<unknown> }[] = [];

  get #calls(): FunctionCallItem[] {
    return this.response()?.output.filter((item) => item.type === "function_call") ?? [];
  }

  isCutOff(id: string | undefined): boolean {
    const call = this.#calls.find(({ callId }) => callId === id);
    const hitLimit = this.isTruncatedStream || isTruncated(this.response()?.providerData);
    return call !== undefined && (call.status === "incomplete" || (hitLimit && call === this.#calls.at(-1)));
  }

  /** True if the response calls this tool, and never with a JSON object as the arguments. */
  areAllMalformed(toolName: string): boolean {
    const calls = this.#calls.filter(({ name, namespace }) => qualifiedName(name, namespace) === toolName);
    return calls.length > 0 && !calls.some((call) => isPlainObject(attempt(JSON.parse, call.arguments)));
  }

  /** Notes an approval check or a guardrail, which delays its call on the way to the policy. */
  checking<T>(id: string | undefined, done: Promise<T>): Promise<T> {
    const position = this.#positionOf(id);
    if (position >= 0) this.#checks.push({ position, done });
    return done;
  }

  /** The SDK starts a response's calls together. Wait for this before a call is judged, to keep the model's order. */
  async afterEarlierCalls(id: string | undefined): Promise<void> {
    const own = this.#positionOf(id);
    const earlier = (): Promise<unknown>[] =>
      this.#checks.flatMap(({ position, done }) => (position < own ? done : []));
    for (let awaited = 0; awaited < earlier().length;) {
      awaited = earlier().length;
      // A call that has passed a check reaches its next check, or the policy, within the same task.
      await this.checking(
        id,
        Promise.allSettled(earlier()).then(() => setImmediate()),
      );
    }
  }

  #positionOf(id: string | undefined): number {
    return this.#calls.findIndex(({ callId }) => callId === id);
  }
}
