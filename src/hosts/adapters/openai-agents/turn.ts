// One model request of one agent in one run: its plan, and the tools and handoffs that the model gets.
import { AsyncLocalStorage } from "node:async_hooks";
import type { Agent, AgentOutputItem, Handoff, ModelRequest, ModelSettings, RunContext, Tool } from "@openai/agents";
import { SpecplanError } from "../../../util/errors";
import { quote } from "../../../util/text";
import { AdapterPlan } from "../shared/adapter-plan";
import { noteRunInputs, type InputMessage } from "../shared/user-messages";
import { checkAgentTools, servesAsTool } from "./agent-tools";
import { describe, mayEndRun } from "./describe";
import { earlierCallsIn, inputMessagesIn } from "./earlier-calls";
import type { Gate } from "./gate";
import { checkNoRawTools, hostedCallsIn, isSearch, noteUnwatched } from "./hosted-tools";
import type { ModelWatcher } from "./model";
import { ModelCalls } from "./model-calls";
import { textOfReply } from "./outputs";
import { Run } from "./run";
import { observeStates, stateOf, type State } from "./run-states";
import { sdkOfAgent } from "./sdk";
import { choicesFor, repairedSettings } from "./tool-choice";
import { gatedTool, plannedTools, refusingTools, toolList } from "./tool-list";
import type { Policy } from "./types";

/** The SDK reads an agent's model and settings without saying for which run, and runs may share the agent. */
const currentTurn = new AsyncLocalStorage<Turn>();

const reportState = (state: State): void => currentTurn.getStore()?.onState(state);

interface Prepared {
  readonly gate: Gate;
  readonly natives: readonly Tool[];
  readonly tools: Tool[];
}

export class Turn implements ModelWatcher {
  /** Set once the SDK has asked for the tools. */
  hasListedTools = false;
  #isRestored = false;
  #state: State | undefined;
  #preparing: Promise<Prepared> | undefined;
  #prepared: Prepared | undefined;
  readonly #run: Run;
  readonly #calls = new ModelCalls();
  #handoffs = { offered: [] as string[], shown: [] as string[] };

  /**
   * @param agent The wrapped agent.
   * @param plain The agent that was wrapped.
   */
  constructor(
    readonly agent: Agent,
    private readonly plain: Agent,
    private readonly policy: Policy,
    readonly runContext: RunContext,
  ) {
    this.#run = Run.of(policy.source, runContext);
  }

  static current(): Turn | undefined {
    return currentTurn.getStore();
  }

  /** Makes this the current turn of the calling run. The caller must be the run's loop, with no `await` between. */
  enter(): this {
    currentTurn.enterWith(this);
    if (!this.#run.input) this.#run.noteHiddenHistory();
    return this;
  }

  async tools(...rest: unknown[]): Promise<Tool[]> {
    this.hasListedTools = true;
    return (await this.#prepare(rest)).tools;
  }

  /**
   * The tools for a caller other than the run's loop. `RunState.fromString` looks up each call of a paused response
   * among them, and fails if the policy has hidden the call's tool since then.
   */
  async toolsForSavedRun(): Promise<Tool[]> {
    this.#isRestored = true;
    const { gate, natives, tools } = await this.#prepare([]);
    const mayHavePaused = gate.plan.pauses || this.runContext.usage.requests > 0;
    return mayHavePaused ? [...tools, ...refusingTools(gate, natives)] : tools;
  }

  async handoffs(offered: Handoff[]): Promise<Handoff[]> {
    if (offered.length === 0) return offered;
    const { plan } = (await this.#prepare([])).gate;
    const shown = offered.filter(({ toolName }) => !plan.stops(toolName));
    const namesOf = (handoffs: Handoff[]): string[] => handoffs.map(({ toolName }) => toolName);
    this.#handoffs = { offered: namesOf(offered), shown: namesOf(shown) };
    // `offered` holds copies that belong to this turn.
    for (const handoff of shown) {
      const { toolName, onInvokeHandoff } = handoff;
      handoff.onInvokeHandoff = async (...args) => {
        await this.#checkHandoff(toolName);
        return onInvokeHandoff(...args);
      };
    }
    return shown;
  }

  /** A toggle may have changed since the request. The SDK cannot refuse a handoff and go on, so the run ends. */
  async #checkHandoff(name: string): Promise<void> {
    const { plan } = await this.#gateFor((await this.#prepare([])).natives);
    if (plan.stops(name)) throw new SpecplanError("invalid_call", `A toggle has stopped the handoff ${quote(name)}.`);
  }

  repaired(settings: ModelSettings): ModelSettings {
    if (!this.#prepared) return settings;
    checkNoRawTools(settings);
    const { natives, tools, gate } = this.#prepared;
    const offered = [...natives.flatMap(choicesFor), ...this.#handoffs.offered, ...gate.plan.unlisted];
    return repairedSettings(settings, offered, [...tools.flatMap(choicesFor), ...this.#handoffs.shown]);
  }

  /** The first state that a turn sees is its own. A later state may belong to a nested run. */
  onState(state: State): void {
    if (this.#state || state._context !== this.runContext) return;
    this.#state = state;
    if (state._previousResponseId ?? state._conversationId) this.#run.noteHiddenHistory();
    const earlier = state._lastTurnResponse;
    this.#calls.response = () => (state._lastTurnResponse === earlier ? undefined : state._lastTurnResponse);
  }

  /** Takes the user's words from the input of a new or restored run, unless a handoff may have rewritten it. */
  async noteInput(): Promise<void> {
    const [run, state] = [this.#run, this.#state ?? stateOf(this.runContext)];
    if (!state || !this.#prepared) return;
    const { natives, gate } = this.#prepared;
    const read = (): InputMessage[][] => {
      const responses = state._modelResponses;
      const tools = new Set([...natives, ...gate.plan.shown].map(({ name }) => name));
      const mayHaveHandedOff = responses.some(({ output }) =>
        output.some((item) => item.type === "function_call" && !tools.has(item.name)),
      );
      // The run of an agent that serves as a tool shares the `usage` of its caller, which may have no policy.
      const isNested = servesAsTool(this.agent) && this.runContext.usage.requests > responses.length;
      return mayHaveHandedOff || isNested ? [] : [inputMessagesIn(state._originalInput)];
    };
    await (run.notingInput ??= run.session().then((session) => noteRunInputs(session, read, { keepsAdded: true })));
  }

  onRequest(request: ModelRequest): ModelRequest {
    // The provider keeps the earlier items of such a conversation.
    if (request.previousResponseId ?? request.conversationId) this.#run.noteHiddenHistory();
    const modelSettings = this.repaired(request.modelSettings);
    return modelSettings === request.modelSettings ? request : { ...request, modelSettings };
  }

  async onResponse(output: readonly AgentOutputItem[], isTruncatedStream: boolean): Promise<void> {
    const { gate, tools } = await this.#prepare([]);
    this.#calls.isTruncatedStream = isTruncatedStream;
    for (const call of output.flatMap((item) => hostedCallsIn(item, tools))) await gate.plan.recordHosted(call);
  }

  /** The policy's refusal of a call to a tool that it has hidden. Undefined for any other name. */
  async refusalOf(name: string, id: string | undefined): Promise<string | undefined> {
    const { plan } = (await this.#prepare([])).gate;
    return plan.unlisted.includes(name) ? textOfReply(plan, await plan.dispatch({ id, name })) : undefined;
  }

  #prepare(rest: unknown[]): Promise<Prepared> {
    return (this.#preparing ??= (async () => {
      const natives = await this.plain.getAllTools.call(this.agent, this.runContext, ...(rest as []));
      const gate = await this.#gateFor(natives);
      await this.#run.declineRejected(this.runContext);
      const tools = await toolList(gate, natives, (found) => this.#gateFound(natives, found));
      if (typeof this.agent.model !== "object") noteUnwatched(gate.plan, tools);
      return (this.#prepared = { gate, natives, tools });
    })());
  }

  async #gateFor(natives: readonly Tool[]): Promise<Gate> {
    const { runContext, policy } = this;
    const run = this.#run;
    const sdk = await sdkOfAgent(this.plain);
    observeStates(sdk, reportState);
    await checkAgentTools(this.agent, natives);
    const surroundings = { agent: this.agent, sdk, runContext, hasSearch: natives.some(isSearch) };
    const plan = await AdapterPlan.create(await run.session(), {
      tools: await Promise.all(plannedTools(natives).map((tool) => describe(tool, surroundings))),
      earlierCalls: run.input && earlierCallsIn(run.input, natives),
      isGuarded: (name) => mayEndRun(this.agent, name),
      isUnwatched: typeof this.agent.model !== "object",
      userApproves: policy.userApproves,
    });
    run.onPlan(plan);
    if (run.input?.some(({ type }) => type === "compaction")) run.noteHiddenHistory();
    return { plan, run, sdk, calls: this.#calls, isRestored: this.#isRestored, noteInput: () => this.noteInput() };
  }

  /** Tools that the program's own search has found need a plan that knows them. */
  async #gateFound(natives: readonly Tool[], found: readonly Tool[]): Promise<Tool[]> {
    const gate = await this.#gateFor([...natives, ...found]);
    const tools = (await Promise.all(found.map((tool) => gatedTool(gate, tool)))).filter((tool) => tool !== undefined);
    if (typeof this.agent.model !== "object") noteUnwatched(gate.plan, tools);
    return tools;
  }
}
