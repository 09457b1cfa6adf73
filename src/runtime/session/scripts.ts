// `exec` and `wait`.
import attempt from "lodash/attempt";
import { onAbort } from "../../util/io/abort";
import type { JsonObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { quote } from "../../util/text";
import { closed, validator } from "../../util/validate";
import { outcomeOf, textOf } from "../../providers/outcome";
import type { ContentBlock } from "../../providers/types";
import type { Entry } from "../../core/plan/entries";
import type { Plan } from "../planner/plan";
import { say, type Wording } from "../../core/policy/wording";
import type { Ending, OffTheClock, Sandbox } from "../sandbox/types";
import { Cell, type Progress } from "./cell";
import { cutResult, failure, type Output } from "./results";
import type { Conversation } from "./state";
import type { SessionCall } from "./types";

/** As Codex counts a script's output. */
const BYTES_PER_TOKEN = 4;
const OPTIONS_LINE = /^[ \t]*\/\/ @exec:(.*)/;

const COUNT = { type: ["integer", "null"], minimum: 0 };
const validateOptions = validator(closed({ yield_time_ms: COUNT, max_output_tokens: COUNT }));

export const isBuiltIn = (entry: Entry, id: string | undefined): boolean =>
  entry.source === "builtin" && entry.id === id;

const countIn = (value: unknown): number | undefined => (typeof value === "number" ? Math.max(0, value) : undefined);

const yieldMsOf = (args: JsonObject, { result }: Plan): number =>
  countIn(args.yield_time_ms) ?? result.encoding.yieldMs ?? Infinity;

/** What a script is started with. */
export interface Start {
  /** The plan that the model saw. */
  readonly plan: Plan;
  /** Each stops the script, also after it has yielded. */
  readonly signals: readonly (AbortSignal | undefined)[];
  call(call: SessionCall, signal: AbortSignal, offTheClock: OffTheClock): Promise<Output>;
  notify(text: string): void;
}

/** A custom tool takes a text as it is. For any other, the JSON goes on, so that a text is not taken for JSON. */
function argumentsFor(name: string, json: string | undefined, { result }: Plan): unknown {
  const isText =
    json?.startsWith('"') &&
    result.tools.some((tool) => tool.nested && tool.names.identifier === name && tool.grammar !== undefined);
  return isText ? JSON.parse(json!) : json;
}

function lastWords(ending: Ending, wording: Wording): string | undefined {
  if (ending.status === "failed") return say(wording.scriptFailed, { error: ending.error });
  if (ending.status === "exceeded") return say(wording.scriptExceeded, { name: ending.name, limit: ending.limit });
  return ending.status === "stopped" ? wording.scriptStopped : undefined;
}

/** The scripts of one session. */
export class Scripts {
  /** Those that have yielded, and whose end nobody has read. */
  readonly #cells = new Map<string, Cell>();

  constructor(
    private readonly sandbox: Sandbox | undefined,
    private readonly conversation: Conversation,
  ) {}

  async exec(args: JsonObject, start: Start): Promise<Output> {
    const { plan } = start;
    const { wording, encoding } = plan.result;
    if (!this.sandbox) return failure(wording.noSandbox);
    const source = Object.values(args).find((value) => typeof value === "string") ?? "";
    const [line = "", json = "{}"] = OPTIONS_LINE.exec(source) ?? [];
    const options = attempt(() => JSON.parse(json) as JsonObject);
    if (options instanceof Error || validateOptions(options).length > 0) return failure(wording.badOptions);
    if (source.slice(line.length).trim() === "") return failure(wording.noScript);

    for (const [id, cell] of this.#cells) if (cell.isOver && this.#cells.size >= LIMITS.cells) this.#cells.delete(id);
    if (this.#cells.size >= LIMITS.cells) return failure(say(wording.tooManyCells, { limit: LIMITS.cells }));

    const canYield = plan.entries.some((entry) => entry.listed && isBuiltIn(entry, encoding.resumeTool));
    const cell = this.#start(this.sandbox, source, canYield, start);
    const progress = await cell.read(canYield ? yieldMsOf(options, plan) : undefined);
    const id = progress.ending ? "" : String(++this.conversation.cells);
    if (id) this.#cells.set(id, cell);
    return this.#output(progress, id, options.max_output_tokens, plan);
  }

  async wait(args: JsonObject, plan: Plan, signal: AbortSignal): Promise<Output> {
    const { wording } = plan.result;
    const id = String(args.cell_id);
    const cell = this.#cells.get(id);
    if (!cell) return failure(say(wording.unknownCell, { id: quote(id) }));
    const unfollow = onAbort(signal, () => cell.stop());
    const isStopped = args.terminate === true;
    if (isStopped) cell.stop();
    const progress = await cell.read(isStopped ? undefined : yieldMsOf(args, plan));
    unfollow();
    if (progress.ending) this.#cells.delete(id);
    const { result } = this.#output(progress, id, args.max_tokens, plan);
    return { result: isStopped && progress.ending?.status === "stopped" ? { content: result.content } : result };
  }

  #start(sandbox: Sandbox, source: string, canYield: boolean, start: Start): Cell {
    const { plan } = start;
    const { store } = this.conversation;
    const cell: Cell = new Cell(
      sandbox,
      { source, tools: plan.nested, store, canYield },
      {
        notify: (text) => start.notify(text),
        async call(name, json, offTheClock) {
          const call = { name, arguments: argumentsFor(name, json, plan) };
          const { result, value } = await start.call(call, cell.signal, offTheClock);
          if (!value) return { error: textOf(outcomeOf(result, plan.result.wording)) };
          const answer = attempt(() => JSON.stringify(value.forCode));
          return answer instanceof Error ? { error: answer.message } : { json: answer };
        },
      },
    );
    const unfollow = start.signals.map((signal) => onAbort(signal, () => cell.stop()));
    void cell.ended.then(({ stored = [] }) => {
      for (const [key, json] of stored) store.set(key, json);
      for (const each of unfollow) each();
    });
    return cell;
  }

  #output({ blocks, ending }: Progress, id: string, maxTokens: unknown, { result }: Plan): Output {
    const { wording } = result;
    const { content } = cutResult({ content: blocks }, result, (countIn(maxTokens) ?? Infinity) * BYTES_PER_TOKEN);
    const words = ending ? lastWords(ending, wording) : say(wording.scriptYielded, { id: quote(id) });
    const text = words ?? (content.length === 0 ? wording.noOutput : undefined);
    const last: ContentBlock[] = text === undefined ? [] : [{ type: "text", text }];
    const isError = ending !== undefined && ending.status !== "completed";
    return { result: { content: [...content, ...last], ...(isError && { isError }) } };
  }
}
