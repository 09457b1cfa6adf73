// A LangChain tool parses its arguments and runs in one method. The call rules belong between the two, so this file
// does each half on its own.
import type { Runnable, RunnableConfig } from "@langchain/core/runnables";
import { isRunnableToolLike, type StructuredToolInterface } from "@langchain/core/tools";
import { Validator } from "@langchain/core/utils/json_schema";
import { interopParseAsync, isInteropZodSchema } from "@langchain/core/utils/types";
import isEqual from "lodash/isEqual";
import type { StandardValidationResult } from "../../../core/step/validators";
import type { JsonObject } from "../../../util/json";

/** A tool from `Runnable.asTool` wraps a sequence, whose first step parses a call. */
interface AsTool {
  readonly bound: { readonly bound: { readonly first: Runnable } };
}

/** Parses as `StructuredTool.call` does. Unlike the session's schema check, LangChain's checks `format`. */
export async function parseArguments(
  { schema }: StructuredToolInterface,
  args: JsonObject,
): Promise<StandardValidationResult> {
  if (isInteropZodSchema(schema)) return { value: await interopParseAsync(schema, args) };
  const { valid, errors } = new Validator(schema as JsonObject).validate(args);
  return valid ? { value: args } : { issues: errors.map(({ error }) => ({ message: error })) };
}

/** Unlike a copy, a proxy leaves getters to run on the tool itself, which may have private fields. */
export function withOverrides(tool: StructuredToolInterface, overrides: object): StructuredToolInterface {
  return new Proxy(tool, {
    get: (target, key): unknown => Reflect.get(Object.hasOwn(overrides, key) ? overrides : target, key),
  });
}

/**
 * A proxy of the tool, which gives it `input` without parsing. Callbacks and the output's format are the tool's.
 *
 * @param args The arguments with which the proxy will be invoked.
 */
export function withParsedInput(
  tool: StructuredToolInterface,
  input: unknown,
  args: JsonObject,
): StructuredToolInterface {
  const { _call: run } = tool as { _call?: (...parameters: unknown[]) => unknown };
  // A subclass's own `invoke` may use private fields, or change the call. A proxy would break both.
  if (run && !hasPlainRun(tool) && isEqual(input, args)) return tool;
  const overrides = run
    ? { schema: {}, _call: (_: unknown, ...rest: unknown[]) => run.call(tool, input, ...rest) }
    : // A tool from `Runnable.asTool` parses only an input that has the form of a tool call.
      { invoke: (_: unknown, config: RunnableConfig) => tool.invoke(input, config) };
  return withOverrides(tool, overrides);
}

/** True if `invoke` is LangChain's own, which runs the tool's `_call`. */
export const hasPlainRun = (tool: StructuredToolInterface): boolean =>
  "_call" in tool && tool.invoke === baseOf(tool).invoke;

/** `StructuredTool.prototype`, of the copy of LangChain that made the tool. A subclass may override `call`. */
function baseOf(tool: object): Pick<StructuredToolInterface, "call" | "invoke"> {
  const parent = Object.getPrototypeOf(tool) as object;
  return "call" in parent ? baseOf(parent) : (tool as StructuredToolInterface);
}

/**
 * LangChain knows its parsing error by class, and a program may have loaded another copy of that class than this file
 * has. So the tool's own parser throws the error, with the tool's function out of reach.
 */
async function throwParsingError(tool: StructuredToolInterface, args: JsonObject, cause: unknown): Promise<void> {
  if ("_call" in tool) {
    // A refinement may have effects, so a zod schema does not run again. This object passes for a schema of zod 3.
    const failing = {
      _def: { typeName: "ZodAny" },
      parseAsync: (): never => {
        throw cause;
      },
    };
    const schema = isInteropZodSchema(tool.schema) ? failing : tool.schema;
    await baseOf(tool).call.call(withOverrides(tool, { schema, _call: () => [null, null] }), args);
  } else if (isRunnableToolLike(tool)) {
    // This error says nothing about the arguments, and a call with none fails before any refinement.
    await (tool as unknown as AsTool).bound.bound.first.invoke({ type: "tool_call" });
  }
}

/** Rejects with LangChain's own error if the arguments are invalid. Undefined if the session must decide. */
export async function parseOrThrow(
  tool: StructuredToolInterface,
  args: JsonObject,
): Promise<{ readonly value: unknown } | undefined> {
  let cause: unknown;
  try {
    const { value, issues } = await parseArguments(tool, args);
    if (!issues) return { value };
  } catch (error) {
    cause = error;
  }
  await throwParsingError(tool, args, cause);
  return undefined;
}
