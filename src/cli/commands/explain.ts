import { randomUUID } from "node:crypto";
import attempt from "lodash/attempt";
import type { ToolCall } from "../../core/plan/authorize";
import type { Caller } from "../../core/step/types";
import type { CallExplanation } from "../../runtime/planner/explain/explain-call";
import { PlanMaker } from "../../runtime/planner/make-plan";
import { conversationRef } from "../../runtime/store/formats";
import { createPrivateStore, type Store } from "../../runtime/store/store";
import { explainResult, type ResultExplanation } from "../../tooling/author/explain-result";
import { OverlayBackend } from "../../tooling/author/overlay-backend";
import { SimulatedConversation } from "../../tooling/author/simulation";
import { TypedHistory } from "../../tooling/author/typed-history";
import { quote } from "../../util/text";
import { EXIT, note, print, printJson, usageError, type ExitCode } from "../output";
import { withExistingStore } from "../store";
import { planFrom, type PlannedStep, type PlanOptions } from "./plan";

export interface ExplainOptions extends PlanOptions {
  readonly arguments?: string;
  readonly caller?: Caller;
  readonly called?: string[];
  readonly lookup: boolean;
  readonly user?: string[];
  readonly result?: string;
  readonly conversation?: string;
  readonly store?: string;
}

/** With any of these flags, the command explains a call, and not the tool's place in the plan. */
const CALL_FLAGS = ["arguments", "caller", "called", "user", "result", "conversation", "store"] as const;

interface ExplainedCall extends CallExplanation {
  readonly result?: ResultExplanation;
}

/** Gives `use` a store that it may change: an empty store, or an overlay on the store that the flags name. */
function withScratchStore<T>({ store, conversation }: ExplainOptions, use: (store: Store) => Promise<T>): Promise<T> {
  if ((store ?? conversation) === undefined) return use(createPrivateStore());
  const useIfFound = async (opened: Store): Promise<T> => {
    if (conversation === undefined || (await opened.database.get(conversationRef(conversation)))) return use(opened);
    throw usageError(`The store has no conversation ${quote(conversation)}. "specplan conversations" lists them.`);
  };
  const flags = { store: store ?? process.env.SPECPLAN_STORE };
  return withExistingStore(flags, useIfFound, (backend) => new OverlayBackend(backend));
}

function jsonOrText(text: string): unknown {
  const parsed: unknown = attempt(() => JSON.parse(text) as unknown);
  return parsed instanceof Error ? text : parsed;
}

function explainCall(call: ToolCall, { planner, step }: PlannedStep, options: ExplainOptions): Promise<ExplainedCall> {
  return withScratchStore(options, async (store) => {
    const settings = { snapshot: planner.snapshot, maker: new PlanMaker(), store, now: Date.now };
    const conversation = new SimulatedConversation(settings, options.conversation ?? randomUUID(), step);
    await conversation.addUserWords(options.user ?? []);
    const judged = await conversation.judge(call);
    const { explanation } = judged;
    if (options.result === undefined) return explanation;
    if (explanation.verdict.decision === "deny") {
      note("note: The call is denied, so no result rule runs.");
      return explanation;
    }
    const result = explainResult(await judged.run({ result: jsonOrText(options.result) }), judged.plan);
    return { ...explanation, result, text: `${explanation.text}\n${result.text}` };
  });
}

export async function explain(tool: string, file: string | undefined, options: ExplainOptions): Promise<ExitCode> {
  const { arguments: given, caller, called, lookup, format } = options;
  const planned = await planFrom(file, options);
  const history = new TypedHistory(planned.plan);
  const calledTools = called && lookup ? history.keysOf(called, "--called") : called;
  for (const error of history.errors) note(`error: ${error}`);
  for (const warning of history.warnings) note(`warning: ${warning}`);
  const explanation = CALL_FLAGS.some((flag) => options[flag] !== undefined)
    ? await explainCall({ name: tool, arguments: given, caller, calledTools }, planned, options)
    : planned.plan.explain(tool);
  if (format === "json") printJson(explanation);
  else print(explanation.text);
  const isUnknown =
    "matches" in explanation
      ? explanation.matches.length === 0
      : "code" in explanation.verdict && explanation.verdict.code === "unknown";
  return isUnknown || history.errors.size > 0 ? EXIT.finding : EXIT.ok;
}
