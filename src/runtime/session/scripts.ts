// The two tools of Code Mode: `exec` starts a script, and `wait` reads more output from a script that has yielded.
import attempt from "lodash/attempt";
import countBy from "lodash/countBy";
import pick from "lodash/pick";
import stubFalse from "lodash/stubFalse";
import stubTrue from "lodash/stubTrue";
import type { Entry } from "../../core/plan/entries";
import { say, type Wording } from "../../core/policy/wording";
import { toolOutputOf, textOf } from "../../providers/tool-output";
import type { ContentBlock } from "../../providers/types";
import { onAbort } from "../../util/io/abort";
import { isObject, type JsonObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { abbreviate, quote } from "../../util/text";
import { closed, validator } from "../../util/validate";
import type { Plan } from "../planner/plan";
import type { ScriptEnding, WithTimeoutPaused, Sandbox, Script } from "../sandbox/types";
import type { Conversation } from "../store/conversation";
import { ownErrorOutput, valueForScript, type ExecutionResult } from "./results";
import { RunningScript, type ScriptProgress } from "./running-script";
import type { SessionCall, SessionOptions } from "./types";

/** Converts `max_output_tokens` to bytes, at the rate that Codex uses. */
const BYTES_PER_TOKEN = 4;
const MAX_NAMES_LENGTH = 2_000;
/** An optional first line of a script, such as `// @exec: {"yield_time_ms": 500}`. */
const OPTIONS_LINE = /^[ \t]*\/\/ @exec:(.*)/;

const COUNT = { type: ["integer", "null"], minimum: 0 };
const validateOptions = validator(closed({ yield_time_ms: COUNT, max_output_tokens: COUNT }));

export const isBuiltIn = (entry: Entry, id: string | undefined): boolean =>
  entry.source === "builtin" && entry.id === id;

const nonNegative = (value: unknown): number | undefined =>
  typeof value === "number" ? Math.max(0, value) : undefined;

const yieldMsOf = (args: JsonObject, { result }: Plan): number =>
  nonNegative(args.yield_time_ms) ?? result.encoding.yieldMs ?? Infinity;

/** What `exec` and `wait` need from their call. */
export interface ScriptToolContext {
  /** The plan that the model saw. */
  readonly plan: Plan;
  /** Takes the call out of the history, because it has started nothing. */
  withdraw(): void;
}

/** What a script needs from the call that starts it. */
export interface ScriptContext extends ScriptToolContext {
  /** Aborting any of these signals stops the script, even after it has yielded. */
  readonly signals: readonly (AbortSignal | undefined)[];
  call(call: SessionCall, signal: AbortSignal, withTimeoutPaused: WithTimeoutPaused): Promise<ExecutionResult>;
  notify(text: string): void;
}

/**
 * The arguments of a script's call. An object is decoded, because its numbers may already have been rounded, which JSON
 * text would hide. So is a string for a custom (free-text) tool. Anything else stays JSON text, so that a string
 * argument is not parsed as JSON a second time.
 */
function argumentsFor(name: string, json: string | undefined, { result }: Plan): unknown {
  const value: unknown = json === undefined ? undefined : JSON.parse(json);
  const isText =
    typeof value === "string" &&
    result.tools.some((tool) => tool.nested && tool.names.identifier === name && tool.grammar !== undefined);
  return isText || isObject(value) ? value : json;
}

/** Names the calls whose outcome the script never saw. The sentence is blank in a pack that must not have it. */
function leftCallsMessage({ status, leftCalls = [] }: ScriptEnding, wording: Wording): string | undefined {
  if (status === "stopped" || leftCalls.length === 0) return undefined;
  const described = leftCalls.map(({ name, error }) =>
    error === undefined ? name : `${name} (${say(wording.toolFailed, { text: error })})`,
  );
  const names = Object.entries(countBy(described)).map(([each, count]) => (count > 1 ? `${each} × ${count}` : each));
  return say(wording.scriptLeftCalls, { names: abbreviate(names.join(", "), MAX_NAMES_LENGTH) });
}

function endingMessage(ending: ScriptEnding, wording: Wording): string | undefined {
  if (ending.status === "failed") return say(wording.scriptFailed, { error: ending.error });
  if (ending.status === "exceeded") return say(wording.scriptExceeded, { name: ending.name, limit: ending.limit });
  return ending.status === "stopped" ? wording.scriptStopped : undefined;
}

function notStarted(context: ScriptToolContext, message: string): ExecutionResult {
  context.withdraw();
  return ownErrorOutput(message);
}

/** Runs the scripts of one session. */
export class ScriptRunner {
  /** Scripts that have yielded and whose ending has not been read yet, by `cell_id`. */
  readonly #yielded = new Map<string, RunningScript>();
  /** Resolves when a script has ended: to true, or to false if the values that it stored could not be saved. */
  readonly #areValuesSaved = new WeakMap<RunningScript, Promise<boolean>>();

  constructor(
    private readonly options: Pick<SessionOptions, "sandbox" | "requester">,
    private readonly conversation: Conversation,
  ) {}

  async exec(args: JsonObject, context: ScriptContext): Promise<ExecutionResult> {
    const { plan } = context;
    const { wording, encoding } = plan.result;
    const { sandbox } = this.options;
    if (!sandbox) return notStarted(context, wording.noSandbox);
    const source = Object.values(args).find((value) => typeof value === "string") ?? "";
    const [line = "", json = "{}"] = OPTIONS_LINE.exec(source) ?? [];
    const options = attempt(() => JSON.parse(json) as JsonObject);
    if (options instanceof Error || validateOptions(options).length > 0) return notStarted(context, wording.badOptions);
    if (source.slice(line.length).trim() === "") return notStarted(context, wording.noScript);

    for (const [id, script] of this.#yielded)
      if (script.hasEnded && this.#yielded.size >= LIMITS.cells) this.#yielded.delete(id);
    if (this.#yielded.size >= LIMITS.cells)
      return notStarted(context, say(wording.tooManyCells, { limit: LIMITS.cells }));

    const canYield = plan.entries.some((entry) => entry.listed && isBuiltIn(entry, encoding.resumeTool));
    const store = new Map(await this.conversation.load());
    const script = this.#start(sandbox, { source, canYield, store }, context);
    const progress = await script.read(canYield ? yieldMsOf(options, plan) : undefined);
    const id = progress.ending ? "" : await this.#keep(script);
    return this.#output(script, progress, id, options.max_output_tokens, plan);
  }

  async wait(args: JsonObject, context: ScriptToolContext, signal: AbortSignal): Promise<ExecutionResult> {
    const { plan } = context;
    const { wording } = plan.result;
    const id = String(args.cell_id);
    const script = this.#yielded.get(id);
    if (!script) return notStarted(context, say(wording.unknownCell, { id: quote(id) }));
    const unsubscribes = onAbort(signal, () => script.stop());
    const isStopped = args.terminate === true;
    if (isStopped) script.stop();
    const progress = await script.read(isStopped ? undefined : yieldMsOf(args, plan));
    unsubscribes();
    if (progress.ending) this.#yielded.delete(id);
    const output = await this.#output(script, progress, id, args.max_tokens, plan);
    const wasAskedToStop = isStopped && progress.ending?.status === "stopped";
    return wasAskedToStop ? { ...output, result: { content: output.result.content } } : output;
  }

  /** Gives a script that has yielded its `cell_id`. Without one, the model could never stop the script. */
  async #keep(script: RunningScript): Promise<string> {
    try {
      const id = String(await this.conversation.nextCell());
      this.#yielded.set(id, script);
      return id;
    } catch (error) {
      script.stop();
      throw error;
    }
  }

  #start(
    sandbox: Sandbox,
    given: Pick<Script, "source" | "canYield" | "store">,
    context: ScriptContext,
  ): RunningScript {
    const { plan } = context;
    const { conversation } = this;
    const { requester } = this.options;
    const directTools = plan.entries
      .filter(({ listed, nestedAs }) => listed && nestedAs === null)
      .map(({ wireName }) => wireName);
    const wording = pick(plan.result.wording, "unknownTool", "suggestion", "notFromCode", "useDirect");
    const script: RunningScript = new RunningScript(
      sandbox,
      { ...given, conversation: conversation.id, requester, tools: plan.nested, directTools, wording },
      {
        notify: (text) => context.notify(text),
        async call(name, json, withTimeoutPaused) {
          const call = { name, arguments: argumentsFor(name, json, plan) };
          const output = await context.call(call, script.signal, withTimeoutPaused);
          const [{ result }, value] = [output, valueForScript(output)];
          return {
            value,
            error: result.isError || !value ? textOf(toolOutputOf(result, plan.result.wording)) : undefined,
          };
        },
      },
    );
    const unsubscribes = context.signals.map((signal) => onAbort(signal, () => script.stop()));
    const saved = script.ended.then(async ({ stored }) => {
      for (const unsubscribe of unsubscribes) unsubscribe();
      if (stored?.size) await conversation.saveScriptValues([...stored]);
    });
    this.#areValuesSaved.set(script, saved.then(stubTrue, stubFalse));
    return script;
  }

  async #output(
    script: RunningScript,
    { blocks, ending }: ScriptProgress,
    id: string,
    maxTokens: unknown,
    { result }: Plan,
  ): Promise<ExecutionResult> {
    const { wording } = result;
    const hasLostValues = ending !== undefined && !(await this.#areValuesSaved.get(script));
    const messages = ending
      ? [endingMessage(ending, wording), leftCallsMessage(ending, wording), hasLostValues && wording.storeFailed]
      : [say(wording.scriptYielded, { id: quote(id) })];
    const text = messages.filter(Boolean).join("\n") || (blocks.length === 0 ? wording.noOutput : "");
    const last: ContentBlock[] = text === "" ? [] : [{ type: "text", text }];
    const isError = hasLostValues || (ending !== undefined && ending.status !== "completed");
    return {
      result: { content: [...blocks, ...last], ...(isError && { isError }) },
      requestedBytes: (nonNegative(maxTokens) ?? Infinity) * BYTES_PER_TOKEN,
      noteCount: last.length,
    };
  }
}
