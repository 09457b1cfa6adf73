// Puts one of the agent's function tools under the policy. The SDK still runs the tool's approval check, guardrails,
// hooks and error function. The call is admitted after the input guardrails, and before the tool's timeout starts.
import type { FunctionTool, RunContext, Tool } from "@openai/agents";
import { toJson } from "../../../util/to-json";
import type { FrameworkCall, ResultChange, ShownTool, StartedCall } from "../shared/types";
import { isAgentTool } from "./agent-tools";
import { hasYes, isResumed, mustPause } from "./approvals";
import { invokeParsed, parseInput, type ParseResult } from "./invocation";
import { isMcpError } from "./mcp-servers";
import { changedOutput, completingErrors, errorOf, maskedOutput, outcomeOf, textOfReply } from "./outputs";
import { sdkOfTool, type CallDetails, type Sdk } from "./sdk";
import { editedDefinition } from "./strict-schemas";
import type { Gate } from "./gate";

/** Stands for the output of a call that was refused, or whose result is withheld. */
const NO_OUTPUT = Symbol("no output");

class FunctionToolGate {
  /** The validator's results for the calls that have not started, by call id. The validator runs once for a call. */
  readonly #parsed = new Map<string | undefined, ParseResult>();
  /** The tool's own output after redaction, by call id, where the model gets something else. */
  readonly #replaced = new Map<string | undefined, { output: unknown; mask?: ResultChange["mask"] }>();

  constructor(
    private readonly gate: Gate,
    private readonly sdk: Sdk,
    private readonly native: FunctionTool,
    private readonly shown: ShownTool<Tool>,
  ) {}

  /** The tool to give to the SDK. */
  tool(): FunctionTool {
    const { native, shown } = this;
    const { inputGuardrails, outputGuardrails, customDataExtractor } = native;
    const approvalCheck = (): FunctionTool["needsApproval"] => this.#approvalCheck();
    return {
      ...native,
      ...(shown.inputSchema && editedDefinition(native, shown.inputSchema)),
      description: shown.description ?? native.description,
      deferLoading: native.deferLoading && !shown.frameworkTool?.deferLoading,
      timeoutMs: undefined,
      invoke: (runContext, input, details) => this.#invoke(runContext, input, details),
      get needsApproval() {
        return approvalCheck();
      },
      inputGuardrails: inputGuardrails?.map((guardrail) => ({
        ...guardrail,
        run: (data) =>
          this.gate.calls.checking(
            data.toolCall.callId,
            this.#withFinalArguments(data.toolCall).then((toolCall) => guardrail.run({ ...data, toolCall })),
          ),
      })),
      outputGuardrails: outputGuardrails?.map((guardrail) => ({
        ...guardrail,
        run: async (data) => {
          const output = this.#ownOutput(data);
          return output === NO_OUTPUT ? { behavior: { type: "allow" } } : guardrail.run({ ...data, output });
        },
      })),
      customDataExtractor:
        customDataExtractor &&
        (async (data) => {
          const output = this.#ownOutput(data);
          // An extractor may have the tool's data from elsewhere, as that of an MCP server does.
          const custom = output === NO_OUTPUT ? undefined : await customDataExtractor({ ...data, output });
          return this.#replaced.get(data.toolCall.callId)?.mask?.(custom) ?? custom;
        }),
    };
  }

  /** The SDK pauses at malformed arguments unless it knows the check to be constant, so keep that check if possible. */
  #approvalCheck(): FunctionTool["needsApproval"] {
    const { native, gate } = this;
    const mayPause = gate.plan.pauses && !gate.calls.areAllMalformed(this.shown.name);
    if (!mayPause && !this.sdk.hasDynamicFunctionToolApprovalPolicy(native)) return native.needsApproval;
    return (runContext, sent, id) => gate.calls.checking(id, this.#needsApproval(runContext, sent, id));
  }

  #ownOutput({ toolCall, output }: { toolCall: { callId: string }; output: unknown }): unknown {
    return this.#replaced.has(toolCall.callId) ? this.#replaced.get(toolCall.callId)!.output : output;
  }

  /** The call for the plan, with the validator's result unless the plan runs the validator, as for an edited tool. */
  #callOf(id: string | undefined, json: string): { call: FrameworkCall; parsed?: ParseResult } {
    const { name, inputSchema, frameworkTool } = this.shown;
    const call = { id, name, arguments: json, cutOff: this.gate.calls.isCutOff(id) };
    if (inputSchema && frameworkTool?.parse) return { call };
    const parsed = this.#parsed.get(id) ?? parseInput(this.sdk, this.native, json);
    if (id !== undefined) this.#parsed.set(id, parsed);
    if (!parsed.success) return { call, parsed };
    // Even without a validator, the SDK removes the nulls that strict mode sends for optional parameters.
    const sent = frameworkTool?.parse ? call : { ...call, arguments: JSON.stringify(parsed.value) };
    return inputSchema ? { call: sent } : { call: { ...sent, parsed }, parsed };
  }

  async #withFinalArguments<Call extends { callId: string; arguments: string }>(toolCall: Call): Promise<Call> {
    if (!this.shown.inputSchema) return toolCall;
    const final = await this.gate.plan.parse(this.#callOf(toolCall.callId, toolCall.arguments).call);
    return final ? { ...toolCall, arguments: JSON.stringify(toJson(final.value)) } : toolCall;
  }

  async #needsApproval(runContext: RunContext, sent: unknown, id?: string): Promise<boolean> {
    const { call, parsed } = this.#callOf(id, JSON.stringify(sent));
    const waits = parsed?.success !== false && (await mustPause(this.gate.plan, call));
    return (await this.#ownCheck(runContext, call, parsed)) || waits;
  }

  /** Runs the tool's own `needsApproval` with what the tool would get. */
  async #ownCheck(runContext: RunContext, call: FrameworkCall, parsed: ParseResult | undefined): Promise<boolean> {
    const { sdk, native, gate } = this;
    const isDynamic = sdk.hasDynamicFunctionToolApprovalPolicy(native);
    const final = isDynamic && (parsed ? call.parsed : await gate.plan.parse(call));
    const input: unknown = final ? sdk.getFunctionToolApprovalInput(final.value) : JSON.parse(call.arguments as string);
    return native.needsApproval(runContext, input as never, call.id);
  }

  async #invoke(runContext: RunContext, input: string, details: CallDetails | undefined): Promise<unknown> {
    const { plan, calls, isRestored } = this.gate;
    const id = details?.toolCall?.callId;
    const { call, parsed } = this.#callOf(id, input);
    this.#parsed.delete(id);
    this.#replaced.delete(id);
    // The SDK reports invalid arguments in its own way, and does not run the tool.
    if (parsed?.success === false)
      return (await invokeParsed(this.gate.run, this.sdk, this.native, { runContext, input, parsed, details })).output;
    // The SDK repeats a tool's own check when it resumes a saved run, so that the check can still throw.
    if (isRestored && hasYes(runContext, call.name, id)) await this.#ownCheck(runContext, call, parsed);
    const continued = await this.#continuedInput(call, details);
    if (continued)
      return this.#runStarted(plan.continued(this.shown.entry, continued.value), runContext, input, details);

    if (isRestored) await this.gate.noteInput();
    await calls.afterEarlierCalls(id);
    const started = await plan.admit(
      {
        ...call,
        cutOff: call.cutOff || details?.toolCall?.status === "incomplete",
        isResumed: isResumed(plan, runContext, call.name, id),
      },
      details?.signal,
    );
    if (started.refusal) {
      this.#replaced.set(id, { output: NO_OUTPUT });
      return this.#refusalOutput(runContext, textOfReply(plan, started.refusal), details);
    }

    return this.#runStarted(started, runContext, parsed ? input : JSON.stringify(started.arguments), details);
  }

  async #runStarted(
    started: Omit<StartedCall, "notePause">,
    runContext: RunContext,
    input: string,
    details: CallDetails | undefined,
  ): Promise<unknown> {
    const { gate, sdk, native } = this;
    const parsed = { success: true, value: started.input } as const;
    const { output, hasFailed } = await completingErrors(started, () =>
      invokeParsed(gate.run, sdk, native, { runContext, input, parsed, details, hidesErrors: started.mayChange }),
    );
    // An agent that has paused answers with an empty text.
    const isUnfinished = output === "" && isAgentTool(native);
    const isError = hasFailed || isMcpError(output);
    const change = await started.complete(
      isError ? { error: errorOf(output) } : { ...outcomeOf(output), isUnfinished },
    );
    if (!change) return output;
    const masked = change.isWithheld ? NO_OUTPUT : maskedOutput(output, change);
    this.#replaced.set(details?.toolCall?.callId, { output: masked, mask: change.mask });
    return changedOutput(gate.plan, change, masked);
  }

  /**
   * The SDK calls an agent as a tool again to continue its paused run. That call was admitted before the pause, and its
   * approval is used up. The agent's own calls and its answer still pass the policy.
   */
  async #continuedInput(call: FrameworkCall, details?: CallDetails): Promise<{ value: unknown } | undefined> {
    if (details?.resumeState === undefined || !isAgentTool(this.native)) return undefined;
    const { calledTools } = (await this.gate.run.session()).conversation;
    return calledTools.includes(this.shown.entry.key) ? (call.parsed ?? this.gate.plan.parse(call)) : undefined;
  }

  /** A tool with an output schema reports a refusal through its `errorFunction`, as it does a rejected approval. */
  #refusalOutput(runContext: RunContext, text: string, details: CallDetails | undefined): unknown {
    const { outputSchema, errorFunction } = this.native;
    return outputSchema && errorFunction ? errorFunction(runContext, new Error(text), details) : text;
  }
}

export async function gateFunctionTool(
  gate: Gate,
  native: FunctionTool,
  shown: ShownTool<Tool>,
): Promise<FunctionTool> {
  return new FunctionToolGate(gate, (await sdkOfTool(native)) ?? gate.sdk, native, shown).tool();
}
