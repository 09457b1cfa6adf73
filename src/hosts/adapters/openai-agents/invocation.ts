// A tool's `invoke` parses the arguments, runs the tool and turns a failure into an ordinary output. The policy belongs
// between those steps, so this file takes them apart.
import type { FunctionTool, RunContext } from "@openai/agents";
import { isAgentTool } from "./agent-tools";
import type { Run } from "./run";
import type { CallDetails, PreparedInput, Sdk } from "./sdk";

/** What the SDK's default `errorFunction` returns. */
export const DEFAULT_ERROR_TEXT = "An error occurred while running the tool. Please try again.";

const TRACES_ERRORS = "functionToolTraceIncludeSensitiveData";

export type ParseResult = PreparedInput["result"];

export interface Invocation {
  readonly output: unknown;
  /** True if the tool threw or timed out, and `output` is the text of its error function. */
  readonly hasFailed: boolean;
}

/** False for a tool that has only a JSON Schema. The SDK then accepts any JSON, even a number. */
export function hasValidator(sdk: Sdk, tool: FunctionTool): boolean {
  if (sdk.prepareFunctionToolInput(tool, "")?.validationMode === "standard") return true;
  return !parseInput(sdk, tool, "0").success;
}

/** Runs the tool's validator. A tool that `tool()` did not make has no validator that the SDK knows. */
export function parseInput(sdk: Sdk, tool: FunctionTool, json: string): ParseResult {
  const prepared = sdk.prepareFunctionToolInput(tool, json);
  if (prepared) return prepared.result;
  try {
    return { success: true, value: JSON.parse(json) };
  } catch (error) {
    return { success: false, error };
  }
}

/**
 * A tool keeps its `errorFunction` private. The only sign that the SDK is about to call a custom one is that it uses
 * one of two symbols of the call's details.
 *
 * @param hidesErrors Keeps the tool's error out of the trace, where the SDK would put it before any rule has run.
 */
function watchedForFailure(details: CallDetails, hidesErrors: boolean, onFailure: () => void): CallDetails {
  const members: PropertyDescriptorMap = Object.getOwnPropertyDescriptors(details);
  for (const symbol of Object.getOwnPropertySymbols(members))
    if (symbol.description === TRACES_ERRORS) delete members[symbol];
  return new Proxy(hidesErrors ? Object.defineProperties({}, members) : details, {
    get(target, key) {
      const value: unknown = Reflect.get(target, key);
      const symbol = typeof key === "symbol" ? key.description : undefined;
      if (symbol === TRACES_ERRORS) onFailure();
      if (symbol !== "openai.agents.functionToolInvalidOutputFailureCallback") return value;
      return (failure: unknown) => {
        onFailure();
        (value as ((failure: unknown) => void) | undefined)?.(failure);
      };
    },
  });
}

/** Runs the tool within its timeout, with exactly the value in `parsed`. Throws whatever the SDK would throw. */
export async function invokeParsed(
  run: Run,
  sdk: Sdk,
  tool: FunctionTool,
  call: {
    runContext: RunContext;
    input: string;
    parsed: ParseResult;
    details: CallDetails | undefined;
    hidesErrors?: boolean;
  },
): Promise<Invocation> {
  const { runContext, input, parsed, details = {}, hidesErrors = false } = call;
  // Prepared input holds a private token of its tool. Empty text yields the token without running the validator.
  const template = sdk.prepareFunctionToolInput(tool, "");
  let hasFailed = false;
  let returned: { output: unknown } | undefined;

  const invoke: FunctionTool["invoke"] = async (_context, _input, timedDetails = {}) => {
    const watched = watchedForFailure(timedDetails, hidesErrors, () => (hasFailed = true));
    if (template) sdk.setFunctionToolPreparedInput(watched, { ...template, input, result: parsed });
    returned = { output: await run.callTool(isAgentTool(tool), () => tool.invoke(runContext, input, watched)) };
    return returned.output;
  };
  const output: unknown = await sdk.invokeFunctionTool({ tool: { ...tool, invoke }, runContext, input, details });
  const hasTimedOut = !returned || !Object.is(returned.output, output);
  return { output, hasFailed: hasFailed || hasTimedOut || output === DEFAULT_ERROR_TEXT };
}
