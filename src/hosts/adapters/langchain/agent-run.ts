// What the hooks of one agent share during one run: the session, and the plan of the last model request. One middleware
// may serve many agents and runs at once, so none of this is kept in the middleware.
import type { BaseMessage } from "@langchain/core/messages";
import isEqual from "lodash/isEqual";
import type { Session } from "../../../runtime/session/session";
import { getOrInsert } from "../../../util/caches";
import { Queue } from "../../../util/queue";
import { AdapterPlan } from "../shared/adapter-plan";
import type { AdapterOptions } from "../shared/options";
import { describeTool, nameOf } from "./definitions";
import type { GraphTask } from "./graph-task";
import { earlierCallsIn, isSummary } from "./messages";
import { hasAfterModelHook, hasHumanInTheLoop } from "./other-middleware";
import { RunInput } from "./run-input";
import type { RunInfo, SessionSource } from "./session-source";
import type { Plan } from "./types";

/** The agents of each outermost run. */
const RUNS = new WeakMap<object, AgentRun[]>();

/** What an agent's run was started with. */
interface Origin {
  readonly source: SessionSource;
  readonly options: AdapterOptions;
  readonly namespace: string;
  readonly settings: object;
  readonly context: unknown;
}

/** True if the session function would be asked the same again. A sub-agent need not be given its parent's context. */
function sharesSession(earlier: Origin, { source, settings, context, namespace }: Origin): boolean {
  const isInherited = context === undefined && namespace.startsWith(earlier.namespace);
  const isSameContext = isInherited || isEqual(earlier.context, context);
  return earlier.source === source && isEqual(earlier.settings, settings) && isSameContext;
}

export class AgentRun {
  /** Keeps a response's calls in their order until the session has them, though each call is a task of its own. */
  readonly queue = new Queue();
  readonly input = new RunInput();
  /** Unset if the run has resumed from a checkpoint, and has made no model request since. */
  #request: { readonly plan: Plan; readonly tools: readonly object[]; readonly step?: number } | undefined;
  /** The plans for calls that the last request's plan does not cover, by the called tool. */
  readonly #callPlans = new Map<object | undefined, Promise<Plan>>();
  #hasGuards = false;

  private constructor(
    private readonly origin: Origin,
    readonly session: Promise<Session>,
  ) {}

  static of(task: GraphTask, source: SessionSource, info: RunInfo, options: AdapterOptions): AgentRun {
    const { outermostRun, namespace, callerSettings: settings } = task;
    const origin = { source, options, namespace, settings, context: info.context };
    const runs = outermostRun ? getOrInsert(RUNS, outermostRun, () => []) : [];
    const related = runs.filter((run) => sharesSession(run.origin, origin));
    const known = related.find((run) => run.origin.namespace === namespace && run.origin.options === options);
    if (known) return known;
    const session = related.at(-1)?.session ?? Promise.resolve(typeof source === "function" ? source(info) : source);
    const run = new AgentRun(origin, session);
    runs.push(run);
    return run;
  }

  /** True once other middleware is known to act on tool calls. That middleware would not see a script's calls. */
  get hasGuards(): boolean {
    return this.#hasGuards;
  }

  /** True if the run has resumed from a checkpoint, and has made no model request since. */
  get isResumed(): boolean {
    return !this.#request;
  }

  get options(): AdapterOptions {
    return this.origin.options;
  }

  noteGuard(): void {
    this.#hasGuards = true;
  }

  /** The tool of this name in the last request. */
  requestedTool(name: string): object | undefined {
    return this.#request?.tools.find((tool) => nameOf(tool) === name);
  }

  async planRequest(task: GraphTask, tools: readonly object[], messages: readonly BaseMessage[]): Promise<Plan> {
    this.#hasGuards ||= hasHumanInTheLoop(task);
    const plan = await this.#plan(task, tools, messages);
    this.#request = { plan, tools, step: task.step };
    this.#callPlans.clear();
    return plan;
  }

  /**
   * The plan that judges a call. LangChain also runs a tool that other middleware has kept out of the request or put in
   * another's place, and a resumed run has made no request. Such a tool is planned now.
   *
   * @param tool The tool that LangChain would run, if it has one.
   */
  async planCall(task: GraphTask, tool: object | undefined, messages: readonly BaseMessage[]): Promise<Plan> {
    const { plan, tools = [] } = this.#request ?? {};
    if (plan && (!tool || tools.includes(tool))) return plan;
    const all = tool ? [tool, ...tools.filter((other) => nameOf(other) !== nameOf(tool))] : [];
    return getOrInsert(this.#callPlans, tool, () => this.#plan(task, all, messages));
  }

  /** Call this before a session tool runs. Later plans then list the tools that a script cannot reach. */
  async lookForGuards(task: GraphTask, hasOtherWrapper: boolean): Promise<void> {
    if (hasOtherWrapper || (await hasAfterModelHook(task, this.#request?.step))) this.#hasGuards = true;
  }

  async #plan(task: GraphTask, natives: readonly object[], messages: readonly BaseMessage[]): Promise<Plan> {
    const tools = natives.map((tool) => describeTool(tool, this.#hasGuards));
    const plan = await AdapterPlan.create(await this.session, {
      ...this.origin.options,
      tools,
      earlierCalls: earlierCallsIn(messages, natives),
      isGuarded: () => this.#hasGuards,
    });
    if (messages.some(isSummary) || (await this.#areCallsTrimmed(task, messages))) plan.noteHiddenHistory();
    return plan;
  }

  /** True if the run starts in a thread that has run tools, and whose messages show no call any more. */
  async #areCallsTrimmed(task: GraphTask, messages: readonly BaseMessage[]): Promise<boolean> {
    if (this.#request || (await this.session).options.store) return false;
    return !messages.some(({ type }) => type === "tool") && ((await task.earlierNodes())?.includes("tools") ?? false);
  }
}
