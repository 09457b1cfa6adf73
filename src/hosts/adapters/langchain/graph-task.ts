// LangGraph runs each model request and each tool call as a task. Middleware is told little about the task, so this
// file reads the rest from the task's config. No other file knows LangGraph's private keys.
import type { CallbackHandlerMethods } from "@langchain/core/callbacks/base";
import { mergeConfigs, type RunnableConfig } from "@langchain/core/runnables";
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import isEqual from "lodash/isEqual";
import pickBy from "lodash/pickBy";
import { isObject, type JsonObject } from "../../../util/json";

interface SavedCheckpoint {
  readonly checkpoint: { readonly versions_seen: JsonObject; readonly channel_values: JsonObject };
  readonly pendingWrites?: readonly (readonly [task: string, channel: string, value: unknown])[];
}

interface Checkpointer {
  getTuple(config: object): Promise<SavedCheckpoint | undefined>;
  /** Newest first. */
  list(config: object, options: { filter: object }): AsyncIterable<SavedCheckpoint>;
}

interface Scratchpad {
  readonly currentTaskInput?: unknown;
  /** The resume values that are meant for this task, one for each call to `interrupt`. */
  readonly resume: readonly unknown[];
  /** The index of the last call to `interrupt`. */
  readonly interruptCounter: number;
  /** A resume value that names no interrupt, and that this task has not used. */
  readonly nullResume?: unknown;
}

interface TaskConfig {
  callbacks?: RunnableConfig["callbacks"];
  readonly metadata?: { readonly langgraph_step?: number };
  readonly configurable?: {
    readonly thread_id?: unknown;
    readonly checkpoint_ns?: string;
    readonly checkpoint_map?: Readonly<Record<string, string>>;
    readonly __pregel_abort_signals?: { readonly externalAbortSignal?: object };
    readonly __pregel_task_id?: string;
    readonly __pregel_scratchpad?: Scratchpad;
    readonly __pregel_resume_map?: object;
    readonly __pregel_checkpointer?: Checkpointer | false;
    readonly __pregel_read?: (channel: string) => unknown;
  };
}

/** The task that is running now. Outside a graph, the task has no run, no checkpoint and no resume value. */
export class GraphTask {
  readonly #config = (AsyncLocalStorageProviderSingleton.getRunnableConfig() ?? {}) as TaskConfig;
  readonly #configurable = this.#config.configurable ?? {};

  get id(): string | undefined {
    return this.#configurable.__pregel_task_id;
  }

  /** An object that LangGraph makes for each outermost run, and hands down to the graphs inside that run. */
  get outermostRun(): object | undefined {
    return this.#configurable.__pregel_abort_signals?.externalAbortSignal;
  }

  /** Tells apart the graphs inside one outermost run. A nested graph's namespace starts with its parent's. */
  get namespace(): string {
    return (this.#configurable.checkpoint_ns ?? "").split("|").slice(0, -1).join("|");
  }

  /** True if the task's graph runs inside a tool call, as a sub-agent does. */
  get isInsideTool(): boolean {
    return this.namespace.split("|").some((part) => part.startsWith("tools:"));
  }

  /** The part of `configurable` that comes from the run's caller. */
  get callerSettings(): JsonObject {
    return pickBy(this.#configurable, (_, key) => !/^(__pregel_|checkpoint_|ls_)/.test(key));
  }

  get step(): number | undefined {
    return this.#config.metadata?.langgraph_step;
  }

  /** False with no checkpointer, or if the task runs all of a response's calls, which a resume would all run again. */
  get canPause(): boolean {
    const input = this.#configurable.__pregel_scratchpad?.currentTaskInput;
    return Boolean(this.#configurable.__pregel_checkpointer) && isObject(input) && "lg_tool_call" in input;
  }

  /** How often the task has called `interrupt`. A resumed task starts again from the top, and from zero. */
  get interruptCount(): number {
    return (this.#configurable.__pregel_scratchpad?.interruptCounter ?? -1) + 1;
  }

  /** True if the next call to `interrupt` returns a value that was sent for this task. */
  get hasResumeValue(): boolean {
    const { __pregel_scratchpad: scratchpad, __pregel_resume_map: valuesById } = this.#configurable;
    if (!scratchpad) return false;
    // If this run's values name their interrupts, a value that names none is left over from an earlier run.
    return this.interruptCount < scratchpad.resume.length || (scratchpad.nullResume !== undefined && !valuesById);
  }

  /**
   * True if the next call to `interrupt` returns a value that may have been sent for an earlier pause. LangGraph keeps
   * a value that names no interrupt until the outermost graph's step ends, and offers that value to each later run.
   *
   * @param followsPause What `followsPause` gave when the task last paused.
   */
  mayBeLeftOver(followsPause: boolean): boolean {
    const { resume = [], nullResume } = this.#configurable.__pregel_scratchpad ?? {};
    if (this.interruptCount < resume.length) return false;
    return followsPause || resume.some((used) => isEqual(used, nullResume));
  }

  /** True in a nested graph, whose tasks have not seen every resume value, if the outermost step has paused before. */
  async followsPause(): Promise<boolean> {
    const saved = this.namespace === "" ? undefined : await this.#savedCheckpoint("");
    return saved?.pendingWrites?.some(([, channel]) => ["__interrupt__", "__resume__"].includes(channel)) ?? false;
  }

  hasNode(name: string): boolean {
    try {
      // Each node has a channel that triggers it. An empty channel reads as null, and an unknown channel throws.
      return this.#configurable.__pregel_read?.(`branch:to:${name}`) !== undefined;
    } catch {
      return false;
    }
  }

  /** Adds callbacks to every tool and model that the task starts from now on. */
  listen(handler: CallbackHandlerMethods): void {
    const { callbacks } = this.#config;
    this.#config.callbacks = mergeConfigs({ callbacks }, { callbacks: [handler] }).callbacks;
  }

  /** The names of the nodes that have run in this thread. Undefined if there is no checkpoint. */
  async earlierNodes(): Promise<string[] | undefined> {
    // LangGraph may not have saved this step's checkpoint yet.
    const saved = (await this.#savedCheckpoint()) ?? (await this.#savedCheckpoint(this.namespace, {}));
    return saved && Object.keys(saved.checkpoint.versions_seen);
  }

  /** What each run of the thread has given to the outermost graph, oldest first. */
  async savedInputs(): Promise<unknown[]> {
    const { __pregel_checkpointer: checkpointer, thread_id } = this.#configurable;
    const config = { configurable: { thread_id, checkpoint_ns: "" } };
    const inputs: unknown[] = [];
    for await (const { checkpoint } of checkpointer ? checkpointer.list(config, { filter: { source: "input" } }) : [])
      inputs.push(checkpoint.channel_values.__start__);
    return inputs.reverse();
  }

  /** The interrupts with which this task last paused. */
  async savedInterrupts(): Promise<unknown[]> {
    const { pendingWrites = [] } = (await this.#savedCheckpoint()) ?? {};
    return pendingWrites
      .filter(([task, channel]) => task === this.id && channel === "__interrupt__")
      .flatMap(([, , interrupts]) => interrupts);
  }

  /** @param ids The checkpoints' ids, by namespace. With no id, the result is the thread's latest checkpoint. */
  async #savedCheckpoint(
    namespace = this.namespace,
    ids = this.#configurable.checkpoint_map,
  ): Promise<SavedCheckpoint | undefined> {
    const { __pregel_checkpointer: checkpointer, thread_id } = this.#configurable;
    if (!checkpointer) return undefined;
    return checkpointer.getTuple({
      configurable: { thread_id, checkpoint_ns: namespace, checkpoint_id: ids?.[namespace] },
    });
  }
}
