import { EventEmitter } from "node:events";
import { checkOptions, SpecplanError } from "../../util/errors";
import { isObject, type JsonObject } from "../../util/json";
import { tell } from "../../util/listeners";
import { closed, OBJECT, unlessFunction, validator } from "../../util/validate";
import { FORMATS } from "../../providers";
import type { Answer, Replies, ToolResult } from "../../providers/types";
import type { Plan } from "../planner/plan";
import { checkCall } from "../../core/plan/resolve";
import type { Api, Step } from "../../core/step/types";
import { Dispatcher, type Done, type Emit, type Origin, type View } from "./dispatcher";
import { OwnTools } from "./own-tools";
import { Planning } from "./planning";
import { Conversation, type SessionState } from "./state";
import type { CallOptions, SessionCall, SessionEvents, SessionOptions } from "./types";

const having = (...required: string[]): JsonObject => ({ ...OBJECT, required });
const validateOptions = validator(
  closed(
    {
      planner: having("plan"),
      servers: having("catalogs", "call"),
      sandbox: having("run"),
      ...{ step: {}, tools: {}, execute: {}, approve: {}, state: {} },
    },
    ["planner"],
  ),
);

/**
 * One conversation: it plans each request, and carries out the calls that the policy allows.
 *
 * @typeParam A The API of its step.
 */
export class Session<A extends Api = Api> {
  readonly #options: SessionOptions;
  readonly #own: OwnTools;
  readonly #conversation: Conversation;
  readonly #dispatcher: Dispatcher;
  readonly #events = new EventEmitter();
  readonly #closing = new AbortController();
  /** What the model saw last. */
  #seen: View | undefined;
  /** Stands in for that until there is one, for the calls that are made together. */
  #standIn: Promise<View> | undefined;
  #lastTools: readonly unknown[] = [];

  /** @internal */
  constructor(options: SessionOptions) {
    checkOptions(validateOptions(options));
    checkOptions([...unlessFunction(["approve"], options.approve), ...unlessFunction(["execute"], options.execute)]);
    this.#options = { ...options };
    this.#own = new OwnTools(options.tools);
    this.#conversation = new Conversation(options.state);
    this.#dispatcher = new Dispatcher(this.#options, this.#own, this.#conversation, this.#closing.signal, this.#emit);
  }

  /** Plans the next request. The model's calls must pass this plan from now on. */
  async plan(): Promise<Plan> {
    return (this.#seen = await this.show()).plan;
  }

  /** Plans the next request, and gives a copy of it with the plan's tools in it. */
  async prepare<T extends object>(request: T): Promise<T> {
    const plan = await this.plan();
    const format = FORMATS[plan.api];
    const continued = (isObject(request) && format.continued?.(request, this.#lastTools)) || request;
    const prepared = plan.applyTo(continued) as T & JsonObject;
    this.#lastTools = [...format.readTools(prepared)];
    return prepared;
  }

  /** Carries out the calls in a response. It gives the API's own items that answer them, and none if there was no call. */
  async handle(response: object, { signal }: CallOptions = {}): Promise<Replies[A][]> {
    const view = this.#seen ?? (await this.#viewForCalls());
    const answers = view.plan.calls(response).map(async (call): Promise<Answer> => {
      const { result, found } = await this.dispatch(view, call, { signal });
      if (!found) return { call, result };
      return { call, reply: FORMATS[view.plan.api].searchReply(call, found.findings, found.plan.result) };
    });
    return view.plan.replies<A>(await Promise.all(answers));
  }

  /**
   * Carries out one call of the model's. A mistake in it, a refusal or a tool that throws gives a result with `isError`.
   *
   * @example
   * const result = await session.call({ name: "mcp__github__get_issue", arguments: { number: 7 } });
   */
  async call(call: SessionCall, { signal }: CallOptions = {}): Promise<ToolResult> {
    checkCall(isObject(call) ? { name: call.name, namespace: call.namespace } : call);
    const view = this.#seen ?? (await this.#viewForCalls());
    return (await this.dispatch(view, call, { signal })).result;
  }

  on<E extends keyof SessionEvents>(event: E, listener: (detail: SessionEvents[E]) => void): this {
    this.#events.on(event, listener);
    return this;
  }

  off<E extends keyof SessionEvents>(event: E, listener: (detail: SessionEvents[E]) => void): this {
    this.#events.off(event, listener);
    return this;
  }

  /** For `state`. Scripts that still run are no part of it. */
  toJSON(): SessionState {
    return this.#conversation.toJSON();
  }

  /** Cancels its calls and scripts, and each later call. The planner, servers and sandbox stay open for other sessions. */
  close(): Promise<void> {
    this.#closing.abort();
    return Promise.resolve();
  }

  /**
   * Plans a request.
   *
   * @param adapt Changes the step, for this plan and for those that its calls must pass.
   * @internal
   */
  async show(adapt?: (step: Step) => Step): Promise<View> {
    if (this.#closing.signal.aborted) throw new SpecplanError("invalid_call", "The session is closed.");
    const view = await this.#view(adapt);
    this.#emit("plan", view.plan);
    return view;
  }

  /** Gives the view of each moment, for a host that cannot know what its model has seen. @internal */
  follow(): () => Promise<View> {
    const planning = new Planning(this.#options, this.#own, this.#conversation);
    const planNow = (): Promise<Plan> => planning.forCall();
    return async () => ({ plan: await planNow(), planNow });
  }

  /** @internal */
  dispatch(view: View, call: SessionCall, origin: Origin): Promise<Done> {
    return this.#dispatcher.dispatch(view, call, origin);
  }

  async #view(adapt?: (step: Step) => Step): Promise<View> {
    const planning = new Planning(this.#options, this.#own, this.#conversation, adapt);
    return { plan: await planning.forRequest(), planNow: () => planning.forCall() };
  }

  #viewForCalls(): Promise<View> {
    return (this.#standIn ??= this.#view().finally(() => (this.#standIn = undefined)));
  }

  /** A listener that throws costs neither the call its result nor other listeners the event. */
  readonly #emit: Emit = (event, detail) => {
    for (const listener of this.#events.listeners(event) as ((detail: unknown) => unknown)[])
      tell(listener, event, detail);
  };
}

/**
 * Starts a conversation, or goes on with one.
 *
 * @example
 * const session = createSession({ planner, step: { provider: { api: "anthropic" } }, servers });
 * for (;;) {
 *   const response = await anthropic.messages.create(await session.prepare({ model, max_tokens, messages }));
 *   const replies = await session.handle(response);
 *   if (replies.length === 0) break;
 *   messages.push({ role: "assistant", content: response.content }, ...replies);
 * }
 */
export function createSession<
  A extends Api = "responses",
  Attributes extends object = object,
  Schemas = Record<string, unknown>,
>(options: SessionOptions<A, Attributes, Schemas>): Session<A> {
  return new Session(options);
}
