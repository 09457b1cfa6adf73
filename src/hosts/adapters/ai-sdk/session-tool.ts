// An SDK tool whose calls the session answers: a tool of the session, or a hidden tool whose calls get a refusal.
import { jsonSchema } from "ai";
import { say } from "../../../core/policy/wording";
import { SpecplanError } from "../../../util/errors";
import { own } from "../../../util/json";
import { quote } from "../../../util/text";
import { errorOf, type Calls } from "./calls";
import { validated } from "./describe";
import { finalOutputOf, modelOutputOf, storedRenderingIn } from "./outputs";
import type { SdkTool, Settings } from "./sdk-types";

/**
 * Marks the model's call to a hidden tool with no `execute` as invalid. A browser would run a valid call as soon as the
 * stream shows it, without waiting for the refusal. The earlier calls in UI messages stay valid.
 */
function clientToolSchema(name: string, calls: Calls): SdkTool["inputSchema"] {
  const error = new Error(say(calls.plan.wording.denied, { name: quote(name) }));
  return jsonSchema(
    {},
    { validate: (value) => (calls.hasModelCalls ? { success: false, error } : { success: true, value }) },
  );
}

/** The tool's schema validates nothing, so the session sees every call that the SDK would execute. */
export function sessionTool(name: string, calls: Calls, { toolsContext, tools }: Settings): SdkTool {
  const { plan } = calls;
  const shown = plan.shownTool(name);
  const hidden = own(tools ?? {}, name);
  return {
    type: "dynamic",
    description: shown?.description,
    inputSchema: hidden && !hidden.execute ? clientToolSchema(name, calls) : jsonSchema(shown?.inputSchema ?? {}),
    needsApproval: (input, options) => calls.needsApproval(name, input, options),
    async execute(input, options) {
      if (shown && calls.isUnrequested(name, input, options))
        throw new SpecplanError("invalid_call", `${quote(name)} was not run, since no approval was requested for it.`);
      const reply = await plan.dispatch(calls.callOf(name, input, options), {
        signal: options.abortSignal,
        async runTool({ name: toolName, native }, toolInput, { callId, signal }) {
          const given = own(toolsContext ?? {}, toolName);
          const context = "context" in options && { context: await validated(native.contextSchema, given) };
          const toolOptions = { ...options, ...context, toolCallId: callId, abortSignal: signal };
          await native.onInputAvailable?.({ ...toolOptions, input: toolInput });
          return { result: await finalOutputOf(native.execute!(toolInput, toolOptions)) };
        },
      });
      if (reply.outcome.isError) throw errorOf(reply);
      return reply.result;
    },
    // `convertToModelMessages` renders the earlier outputs of a tool that is now hidden with this function too.
    toModelOutput: (call) =>
      storedRenderingIn(call.output) ?? hidden?.toModelOutput?.(call) ?? modelOutputOf(call.output, plan.wording),
  };
}
