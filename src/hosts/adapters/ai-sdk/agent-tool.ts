// Puts one of the agent's own tools under the policy. The SDK still parses, approves, runs and renders its calls.
import pick from "lodash/pick";
import { jsonSchema } from "ai";
import { isObject, type JsonObject } from "../../../util/json";
import type { ShownTool } from "../shared/types";
import type { Calls } from "./calls";
import { Executor } from "./executor";
import type { CallOptions, SdkTool } from "./sdk-types";

/** The getters and hooks of a class may read private fields, which only the tool itself has. */
function inheritedMember(tool: SdkTool, key: string | symbol): unknown {
  const member: unknown = Reflect.get(tool, key);
  return typeof member === "function" && String(key).startsWith("onInput") ? member.bind(tool) : member;
}

/** A copy of the tool with some changes. The prototype gives it the members that are not enumerable. */
export const withChanges = (tool: SdkTool, changes: SdkTool): SdkTool =>
  Object.setPrototypeOf({ ...tool, ...changes }, new Proxy(tool, { get: inheritedMember })) as SdkTool;

/** The members through which the SDK runs the tool. */
function gatedMembers(name: string, tool: SdkTool, calls: Calls): SdkTool {
  const executor = new Executor(name, tool, calls);
  const { needsApproval, experimental_toolCaller: caller } = tool;
  const ownCheck = (input: unknown, options: CallOptions): boolean | PromiseLike<boolean> =>
    typeof needsApproval === "function" ? needsApproval.call(tool, input, options) : !!needsApproval;
  const bind: NonNullable<typeof caller>["bind"] = (tools) => {
    const bound = caller!.bind!(tools);
    return withChanges(bound, gatedMembers(name, bound, calls));
  };
  return {
    needsApproval: (input, options) =>
      calls.needsApproval(name, input, options, needsApproval ? (value) => ownCheck(value, options) : undefined),
    execute: executor.execute,
    ...((tool.toModelOutput ?? tool.outputSchema) && { toModelOutput: executor.toModelOutput }),
    ...(caller?.bind && { experimental_toolCaller: { ...caller, bind } }),
  };
}

/** The members of a tool whose schema the policy has edited. The SDK validates nothing, since the session does. */
function editedMembers(name: string, tool: SdkTool, schema: JsonObject, calls: Calls): SdkTool {
  const parameters = Object.keys(isObject(schema.properties) ? schema.properties : {});
  const onInputAvailable: SdkTool["onInputAvailable"] = async (options) => {
    const parsed = await calls.plan.parse(calls.callOf(name, options.input, options));
    if (parsed) await tool.onInputAvailable!({ ...options, input: parsed.value });
  };
  return {
    inputSchema: jsonSchema(schema),
    inputExamples: tool.inputExamples?.map(({ input }) => ({ input: pick(input, parameters) })),
    ...(tool.onInputAvailable && { onInputAvailable }),
  };
}

/** The members of a tool that the provider or the client runs. */
function hostedMembers(name: string, tool: SdkTool, calls: Calls): SdkTool {
  return {
    execute: undefined,
    async onInputAvailable(options) {
      await calls.recordHosted(options.toolCallId, { name });
      await tool.onInputAvailable?.(options);
    },
  };
}

/** @param changes Further members to replace. */
export function agentTool(shown: ShownTool<SdkTool>, calls: Calls, changes: SdkTool): SdkTool {
  const { name, description, inputSchema } = shown;
  const { native, hostedAs } = shown.frameworkTool!;
  return withChanges(native, {
    ...(description !== undefined && { description }),
    ...(hostedAs === undefined ? gatedMembers(name, native, calls) : hostedMembers(name, native, calls)),
    ...(hostedAs === undefined && inputSchema && editedMembers(name, native, inputSchema, calls)),
    // A masked output may not fit the schema, against which the SDK validates a stored message.
    ...(native.outputSchema && calls.plan.mayChange(name) && { outputSchema: jsonSchema({}) }),
    ...changes,
  });
}
