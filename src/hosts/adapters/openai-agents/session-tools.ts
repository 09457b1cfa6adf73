// Gives the SDK a function tool for each tool that the session runs: an MCP server's, tool search or Code Mode.
import type { FunctionTool, RunContext, Tool } from "@openai/agents";
import noop from "lodash/noop";
import type { JsonObject } from "../../../util/json";
import type { ShownTool, ToolOutcome } from "../shared/types";
import { isResumed, mustPause } from "./approvals";
import { DEFAULT_ERROR_TEXT, invokeParsed } from "./invocation";
import { isMcpError } from "./mcp-servers";
import { errorOf, hasMedia, outcomeOf, outputOf } from "./outputs";
import { sdkOfTool } from "./sdk";
import type { Gate } from "./gate";

const NO_PARAMETERS = { type: "object" as const, properties: {}, required: [], additionalProperties: true as const };

/** Runs one of the agent's tools for a script. A failure rejects with no more than the model would have been told. */
async function runForScript(
  gate: Gate,
  tool: FunctionTool,
  call: { runContext: RunContext; value: unknown; judged: JsonObject; signal: AbortSignal },
): Promise<ToolOutcome> {
  const { runContext, value, judged, signal } = call;
  const { output, hasFailed } = await invokeParsed(gate.run, (await sdkOfTool(tool)) ?? gate.sdk, tool, {
    runContext,
    input: JSON.stringify(judged),
    parsed: { success: true, value },
    details: { signal },
  }).catch((cause: unknown) => {
    throw new Error(DEFAULT_ERROR_TEXT, { cause });
  });
  if (hasFailed || isMcpError(output)) throw errorOf(output);
  return { ...outcomeOf(output), ...(hasMedia(output) && { result: output }) };
}

export function sessionTool(
  gate: Gate,
  {
    name,
    description = "",
    inputSchema = NO_PARAMETERS,
  }: Pick<ShownTool<Tool>, "name" | "description" | "inputSchema">,
): FunctionTool {
  const { plan, sdk, calls } = gate;
  // The SDK pauses at malformed arguments unless it has made the approval check itself, from a constant.
  const plain = sdk.tool({
    name: "plain",
    description,
    parameters: NO_PARAMETERS,
    strict: false,
    execute: noop,
  }) as unknown as FunctionTool;
  return {
    ...plain,
    name,
    parameters: inputSchema as FunctionTool["parameters"],
    get needsApproval(): FunctionTool["needsApproval"] {
      if (!plan.pauses || calls.areAllMalformed(name)) return plain.needsApproval;
      return (_runContext, args, id) =>
        calls.checking(id, mustPause(plan, { id, name, arguments: args, cutOff: calls.isCutOff(id) }));
    },
    async invoke(runContext, input, details) {
      const id = details?.toolCall?.callId;
      const cutOff = calls.isCutOff(id) || details?.toolCall?.status === "incomplete";
      if (gate.isRestored) await gate.noteInput();
      await calls.afterEarlierCalls(id);
      const reply = await plan.dispatch(
        { id, name, arguments: input, cutOff, isResumed: isResumed(plan, runContext, name, id) },
        {
          signal: details?.signal,
          needsApproval: ({ native }, value) => (native as FunctionTool).needsApproval(runContext, value as never),
          runTool: ({ native }, value, { signal }, judged) =>
            runForScript(gate, native as FunctionTool, { runContext, value, judged, signal }),
        },
      );
      return outputOf(plan, reply);
    },
  };
}
