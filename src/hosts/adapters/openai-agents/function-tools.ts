// Puts one of the agent's function tools under the policy. The SDK still runs the tool's approval check, guardrails,
// hooks and error function. The call is admitted after the input guardrails, and before the tool's timeout starts.
import type { FunctionTool, RunContext, Tool } from "@openai/agents";
import { toJson } from "../../../util/to-json";
import type { FrameworkCall, ShownTool } from "../shared/types";
import { isAgentTool } from "./agent-tools";
import { hasYes, isResumed, mustPause } from "./approvals";
import { invokeParsed, parseInput, type Invocation, type ParseResult } from "./invocation";
import { isMcpError } from "./mcp-servers";
import { completingErrors, errorOf, outputOf, resultOf, textOfReply } from "./outputs";
import { sdkOfTool, type CallDetails, type Sdk } from "./sdk";
import { editedDefinition } from "./strict-schemas";
import type { Gate } from "./gate";

const REFUSED = Symbol("refused");

class FunctionToolGate {
  /** The validator's results for the calls that have not started, by call id. The validator runs once for a call. */
  readonly #parsed = new Map<string | undefined, ParseResult>();
  /** The tool's own output, by call id, where the model gets something else. */
  readonly #replaced = new Map<string | undefined, unknown>();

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
          return output === REFUSED ? { behavior: { type: "allow" } } : guardrail.run({ ...data, output });
        },
      })),
      customDataExtractor:
        customDataExtractor &&
        ((data) => {
          const output = this.#ownOutput(data);
          return output === REFUSED ? undefined : customDataExtractor({ ...data, output });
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
    return this.#replaced.has(toolCall.callId) ? this.#replaced.get(toolCall.callId) : output;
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
    // The SDK reports invalid arguments in its own way, and does not run the tool.
    if (parsed?.success === false) return (await this.#run(runContext, input, parsed, details)).output;
    // The SDK repeats a tool's own check when it resumes a saved run, so that the check can still throw.
    if (isRestored && hasYes(runContext, call.name, id)) await this.#ownCheck(runContext, call, parsed);
    const continued = await this.#continuedInput(call, details);
    if (continued) return (await this.#run(runContext, input, { success: true, ...continued }, details)).output;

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
      this.#replaced.set(id, REFUSED);
      return this.#refusalOutput(runContext, textOfReply(plan, started.refusal), details);
    }

    const json = parsed ? input : JSON.stringify(started.arguments);
    const { output, hasFailed } = await completingErrors(started, () =>
      this.#run(runContext, json, { success: true, value: started.input }, details),
    );
    const result = resultOf(output);
    const isError = hasFailed || isMcpError(output);
    const reply = await started.complete(isError ? { result, error: errorOf(output) } : { result });
    if (!reply) return output;
    this.#replaced.set(id, output);
    return outputOf(plan, reply);
  }

  /**
   * The SDK calls an agent as a tool again to continue its paused run. That call was admitted before the pause, and its
   * approval is used up. The agent's own calls still pass the policy.
   */
  async #continuedInput(call: FrameworkCall, details?: CallDetails): Promise<{ value: unknown } | undefined> {
    if (details?.resumeState === undefined || !isAgentTool(this.native)) return undefined;
    const { calledTools } = (await this.gate.run.session()).conversation;
    return calledTools.includes(this.shown.entry.key) ? (call.parsed ?? this.gate.plan.parse(call)) : undefined;
  }

  #run(runContext: RunContext, input: string, parsed: ParseResult, details?: CallDetails): Promise<Invocation> {
    return invokeParsed(this.gate.run, this.sdk, this.native, { runContext, input, parsed, details });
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
