// Runs a conversation through a real session, with given results in place of tools. Policy tests and `explain` use it.
import union from "lodash/union";
import type { AddedLabel } from "../../core/engine";
import type { ToolCall } from "../../core/plan/authorize";
import type { PolicySnapshot } from "../../core/policy/snapshot";
import type { Step } from "../../core/step/types";
import type { CallExplanation } from "../../runtime/planner/explain/explain-call";
import type { PlanMaker } from "../../runtime/planner/make-plan";
import type { Plan } from "../../runtime/planner/plan";
import { Planner } from "../../runtime/planner/planner";
import type { DispatchOptions } from "../../runtime/session/active-call";
import type { CompletedOutput } from "../../runtime/session/completion";
import type { CallOutcome } from "../../runtime/session/host-calls";
import { Session } from "../../runtime/session/session";
import type { Store } from "../../runtime/store/store";
import { NONE } from "../../util/json";

export interface SimulationSettings {
  readonly snapshot: PolicySnapshot;
  readonly maker: PlanMaker;
  readonly store: Store;
  readonly now: () => number;
}

/** A call that has been judged, and has not started. */
export interface JudgedCall {
  readonly plan: Plan;
  readonly explanation: CallExplanation;
  /** Runs the call, with any approval that it needs. The search tool gives its own result. */
  run(outcome: CallOutcome): Promise<CompletedOutput>;
}

export class SimulatedConversation {
  readonly #session: Session;

  constructor(
    { snapshot, maker, store, now }: SimulationSettings,
    id: string,
    private readonly step: Step,
  ) {
    const planner = new Planner({ now }, { snapshot, maker });
    this.#session = new Session({ planner, step, store, id, approve: () => true }, { now });
  }

  addUserWords(words: string | readonly string[]): Promise<void> {
    return this.#session.addUserWords(words);
  }

  /** Plans a request, as a host does before each answer of the model, and judges the call under that plan. */
  async judge(call: ToolCall): Promise<JudgedCall> {
    const { dispatcher } = this.#session;
    const view = await this.#session.planRequest((step) => ({
      ...step,
      // A session describes its own sandbox, and this session has none.
      sandbox: this.step.sandbox,
      calledTools: union(step.calledTools, call.calledTools),
    }));
    // A gateway or a session would send an MCP tool each number as it was written.
    const options: DispatchOptions = { caller: call.caller, keepsNumbers: ({ source }) => source === "mcp" };
    const explanation = await dispatcher.explain(view, call, options);
    const { verdict } = explanation;
    const run: JudgedCall["run"] = async (outcome) => {
      if (verdict.decision !== "deny" && verdict.entry.kind === "search")
        return dispatcher.dispatch(view, call, options);
      const started = await dispatcher.start(view, call, options);
      return "complete" in started ? started.complete(outcome) : started;
    };
    return { plan: view.plan, explanation, run };
  }

  async labels(): Promise<readonly AddedLabel[]> {
    const { history } = this.#session.conversation;
    return (await history.read({ cells: NONE, labels: NONE, needsUserWords: false })).labels;
  }
}
