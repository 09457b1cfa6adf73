// One run of the SDK's loop, which gets a new plan before each step.
import mapValues from "lodash/mapValues";
import type { ModelMessage } from "ai";
import type { Session } from "../../../runtime/session/session";
import { SpecplanError } from "../../../util/errors";
import { compact, own } from "../../../util/json";
import { quote } from "../../../util/text";
import { withImagesAfter } from "../shared/images";
import { AdapterPlan } from "../shared/adapter-plan";
import type { AdapterOptions } from "../shared/options";
import type { EarlierCall } from "../shared/types";
import { noteRunInputs } from "../shared/user-messages";
import { withChanges } from "./agent-tool";
import { Calls } from "./calls";
import { describeTool, isGuardedByRun } from "./describe";
import {
  approvalAnswersIn,
  earlierCallsIn,
  hidesHistory,
  inputMessagesIn,
  messageFormat,
  messagesOf,
} from "./messages";
import { observedModel } from "./model";
import { withPausedInputs } from "./paused-inputs";
import { confirmPrepareStep, observedApproval, replaced, requirePrepareStep } from "./replaced-options";
import type { CallOptions, SdkTool, Settings, StepSettings, StepStart, ToolApproval } from "./sdk-types";
import { Step } from "./step";

export class Run {
  /** Updated in place: `prepareStep` cannot return tools, but the SDK reads this object again for each step. */
  readonly #tools: Record<string, SdkTool> = {};
  #step!: Step;
  /** Undefined until the run's messages are known. */
  #earlierCalls: EarlierCall[] | undefined;
  /** The SDK's list of steps in the run that last started with these options. */
  #steps: StepStart["steps"];
  /** What that run's start event shows of the settings that the caller may have added after `withPolicy`. */
  #added: Settings = {};
  /** Set if the caller has replaced an option on which the policy depends. */
  #replaced: SpecplanError | undefined;
  #isApprovalUsed = false;

  private constructor(
    private readonly session: Session,
    private readonly settings: Settings,
    private readonly adapterOptions: AdapterOptions | undefined,
  ) {}

  /** The settings to replace, so that a run with `settings` is under the session's policy. */
  static async overridesFor(session: Session, settings: Settings, adapterOptions?: AdapterOptions): Promise<Settings> {
    const { activeTools = settings.experimental_activeTools, prepareStep = settings.experimental_prepareStep } =
      settings;
    const run = new Run(session, { ...settings, activeTools, prepareStep }, adapterOptions);
    await run.#begin(messagesOf(settings));
    const messages = await withPausedInputs(run.#step.plan, messagesOf(settings));
    return { ...run.#overrides(), ...(messages && (settings.messages ? { messages } : { prompt: messages })) };
  }

  #overrides(): Settings {
    const { toolApproval, experimental_refineToolInput: refiners, onStart, experimental_onStart } = this.settings;
    const start: Settings["onStart"] = async (event) => {
      const { tools, activeTools, toolChoice, providerOptions } = event;
      this.#added = compact({ activeTools, toolChoice, providerOptions });
      this.#replaced = tools === this.#tools ? undefined : replaced("tools");
      this.#isApprovalUsed = false;
      // The caller may have added the messages after `withPolicy`.
      const messages = messagesOf(event);
      if (!this.#replaced && approvalAnswersIn(messages).length > 0) {
        // The SDK ignores this callback's errors. After one, no tool is left to run, and the first step plans again.
        this.#clearTools();
        await this.#begin(messages);
      }
      try {
        await (onStart ?? experimental_onStart)?.(event);
      } finally {
        // A run that resumes calls may fail before its first step, which would fail the next run too.
        if (tools === this.#tools && messages.at(-1)?.role !== "tool") requirePrepareStep(tools);
      }
    };
    const { experimental_onToolCallStart, onToolExecutionStart = experimental_onToolCallStart } = this.settings;
    const startCall: Settings["onToolExecutionStart"] = async (event) => {
      // Only ai 7 has `toolContext`, and `toolApproval`.
      if ("toolContext" in event && !this.#isApprovalUsed && !this.#replaced)
        this.#step.calls.refuseAll((this.#replaced = replaced("toolApproval")));
      try {
        await onToolExecutionStart?.(event);
      } finally {
        await Calls.admitEarly(event);
      }
    };
    return {
      tools: this.#tools,
      // The plan applies these. The SDK's filter would drop the tools that are not enumerable.
      activeTools: undefined,
      experimental_activeTools: undefined,
      prepareStep: (step) => this.#prepareStep(step),
      ...(onStart ? { onStart: start } : { experimental_onStart: start }),
      onToolExecutionStart: startCall,
      experimental_onToolCallStart: startCall,
      toolApproval: observedApproval(this.#withPolicyCheck(toolApproval ?? {}), () => (this.#isApprovalUsed = true)),
      ...(refiners && {
        // The session refines the input of an edited tool, after the validator has run.
        experimental_refineToolInput: mapValues(
          refiners,
          (refine, name) => (input: unknown) => (!refine || this.#step.calls.isEdited(name) ? input : refine(input)),
        ),
      }),
    };
  }

  /** In ai 7, `toolApproval` takes the place of a tool's `needsApproval`, so it must ask the policy too. */
  #withPolicyCheck(toolApproval: ToolApproval): ToolApproval {
    if (typeof toolApproval === "function") {
      return (query) => {
        const { toolCall, messages } = query;
        const { toolName, toolCallId, input } = toolCall;
        return this.#step.calls.check(toolName, input, { toolCallId, messages }, (value) =>
          toolApproval({ ...query, toolCall: { ...toolCall, input: value } }),
        );
      };
    }
    return mapValues(toolApproval, (status, name) => {
      if (!status) return status;
      return (input: unknown, options: CallOptions) =>
        this.#step.calls.check(name, input, options, (value) =>
          typeof status === "function" ? status(value, options) : status,
        );
    });
  }

  #clearTools(): void {
    for (const name of Object.getOwnPropertyNames(this.#tools)) delete this.#tools[name];
  }

  #addTool(name: string, value: SdkTool, enumerable: boolean): void {
    Object.defineProperty(this.#tools, name, { value, enumerable, configurable: true });
  }

  async #plan(settings: Settings): Promise<Step> {
    const isActive = (name: string): boolean => settings.activeTools?.includes(name) ?? true;
    const active = Object.entries(settings.tools ?? {}).filter(([name]) => isActive(name));
    const plan = await AdapterPlan.create(this.session, {
      ...this.adapterOptions,
      tools: await Promise.all(active.map(([name, tool]) => describeTool(name, tool, settings))),
      earlierCalls: this.#earlierCalls,
      isActive,
      isGuarded: (name) => isGuardedByRun(settings, name) || !!own(settings.experimental_refineToolInput ?? {}, name),
    });
    return Step.create(plan, settings);
  }

  #use(step: Step): void {
    this.#step = step;
    this.#clearTools();
    for (const [name, tool] of step.shown) this.#addTool(name, tool, true);
    for (const [name, tool] of step.unlisted) this.#addTool(name, tool, false);
  }

  /** Plans for the calls that the messages approve, which the SDK runs before the first step. */
  async #begin(messages: readonly ModelMessage[]): Promise<void> {
    const settings = { ...this.settings, ...this.#added };
    const answers = approvalAnswersIn(messages);
    // `prepareStep` may have made an approved call's tool active.
    const approved = answers.flatMap(({ name, approved }) => (approved && name !== undefined ? name : []));
    const activeTools = settings.activeTools && [...settings.activeTools, ...approved];
    if (messages.length > 0) this.#earlierCalls = earlierCallsIn(messages);
    const step = await this.#plan({ ...settings, activeTools });
    if (answers.length > 0) await this.#noteInput(messages);
    if (hidesHistory(settings.providerOptions, messages)) step.plan.noteHiddenHistory();
    for (const { callId } of answers.filter(({ approved }) => !approved)) await step.plan.decline(callId);
    this.#use(step);

    // The SDK reads the inactive tools too: to set up its tool search, and to validate and render UI messages.
    for (const [name, tool] of Object.entries(settings.tools ?? {})) {
      if (!activeTools || activeTools.includes(name)) continue;
      const execute = (): Promise<never> =>
        Promise.reject(new SpecplanError("invalid_call", `The tool ${quote(name)} is not active.`));
      this.#addTool(name, withChanges(tool, { execute }), true);
    }
  }

  #noteInput(messages: readonly ModelMessage[]): Promise<void> {
    return noteRunInputs(this.session, () => [inputMessagesIn(messages)], { keepsAdded: false });
  }

  #checkIsLatest({ steps }: StepStart): void {
    if (steps === this.#steps) return;
    const problem = "Another run has started with the same options.";
    throw new SpecplanError("invalid_call", `${problem} Call withPolicy once for each run, or use a ToolLoopAgent.`);
  }

  async #prepareStep(start: StepStart): Promise<StepSettings> {
    const settings = { ...this.settings, ...this.#added };
    if (this.#replaced) throw this.#replaced;
    confirmPrepareStep(this.#tools);
    if (!start.stepNumber) {
      this.#steps = start.steps;
      this.#earlierCalls = earlierCallsIn(start.messages ?? []);
      await this.#noteInput(start.messages ?? []);
    }
    const { activeTools, ...changes } = compact({ ...(await settings.prepareStep?.(start)) });
    const current = { ...settings, ...compact({ ...start, activeTools }), ...changes };
    // Only the plan from before the run knows whether the session was new.
    if (!start.stepNumber && hidesHistory(current.providerOptions, start.messages ?? []))
      this.#step.plan.noteHiddenHistory();
    const step = await this.#plan(current);
    this.#checkIsLatest(start);
    this.#use(step);

    const format = messageFormat((name) => Object.hasOwn(settings.tools ?? {}, name));
    const model =
      current.model &&
      observedModel(current.model, {
        prepareRequest: (request) => step.prepareRequest(request),
        readPart: (part) => {
          this.#checkIsLatest(start);
          return step.readPart(part);
        },
      });
    const messages = withImagesAfter(current.messages ?? [], format, step.plan.wording);
    // The SDK would still filter by an `activeTools` that was added, even if `prepareStep` has given another list.
    const unfiltered = this.#added.activeTools && { activeTools: [...step.shown.keys()] };
    return { ...changes, ...unfiltered, model, messages, toolChoice: step.toolChoice };
  }
}
