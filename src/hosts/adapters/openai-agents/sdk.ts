// Finds the build of the SDK that made an agent or a tool. The SDK has an ESM and a CommonJS build, and each knows the
// validators of only its own tools.
import type * as Agents from "@openai/agents";
import type { Agent, FunctionTool } from "@openai/agents";
import once from "lodash/once";
import { SpecplanError } from "../../../util/errors";

export type CallDetails = NonNullable<Parameters<FunctionTool["invoke"]>[2]>;

/** The outcome of a tool's validator. `invoke` skips the validator if its details carry this for the same `input`. */
export interface PreparedInput {
  readonly input: string;
  /** "standard" for a Standard Schema. A zod object and a JSON Schema are both "other". */
  readonly validationMode: string;
  readonly result: { success: true; value: unknown } | { success: false; error: unknown };
}

/** The functions of `@openai/agents-core/utils/internal`, which the SDK exports for its runners. */
interface Internals {
  /** Undefined for a tool that this build has not made. */
  prepareFunctionToolInput(tool: FunctionTool, input: string): PreparedInput | undefined;
  setFunctionToolPreparedInput(details: CallDetails, prepared: PreparedInput): void;
  hasDynamicFunctionToolApprovalPolicy(tool: FunctionTool): boolean;
  getFunctionToolApprovalInput(value: unknown): unknown;
}

const INTERNALS: readonly (keyof Internals)[] = [
  "prepareFunctionToolInput",
  "setFunctionToolPreparedInput",
  "hasDynamicFunctionToolApprovalPolicy",
  "getFunctionToolApprovalInput",
];

export type Sdk = Internals & typeof Agents;

/** Gives the build if it made the tool, can be loaded, and has all the internal functions. */
type Build = (tool: FunctionTool) => Promise<Sdk | undefined>;

function buildOf(loadInternals: () => unknown, loadIndex: () => unknown): Build {
  const internals = once(async (): Promise<Internals | undefined> => {
    try {
      const loaded = (await loadInternals()) as Internals;
      return INTERNALS.every((name) => typeof loaded[name] === "function") ? loaded : undefined;
    } catch {
      return undefined;
    }
  });
  // The index adds a trace exporter when it loads, so it is loaded only for a build that the program already uses.
  const sdk = once(async () => ({ ...((await loadIndex()) as typeof Agents), ...(await internals())! }));
  return async (tool) =>
    // Empty text is not JSON, so the tool's validator does not run.
    (await internals())?.prepareFunctionToolInput(tool, "") && sdk();
}

/* eslint-disable @typescript-eslint/no-require-imports */
const BUILDS = [
  buildOf(
    () => import("@openai/agents-core/utils/internal"),
    () => import("@openai/agents-core"),
  ),
  buildOf(
    () => require("@openai/agents-core/utils/internal"),
    () => require("@openai/agents-core"),
  ),
];
/* eslint-enable @typescript-eslint/no-require-imports */

/** Undefined for a tool that `tool()` did not make. */
export async function sdkOfTool(tool: FunctionTool): Promise<Sdk | undefined> {
  for (const build of BUILDS) {
    const sdk = await build(tool);
    if (sdk) return sdk;
  }
  return undefined;
}

/** @throws SpecplanError if the agent's build of the SDK cannot be loaded, or lacks the internal functions. */
export async function sdkOfAgent(agent: Agent): Promise<Sdk> {
  const sdk = await sdkOfTool(agent.asTool({ toolName: "sample" }) as unknown as FunctionTool);
  if (sdk) return sdk;
  throw new SpecplanError(
    "invalid_call",
    "The rules cannot see what this agent's tools would get. specplan must be able to load the agent's own copy of " +
      "@openai/agents-core, version 0.20 or later. Install that package, and bundle either both packages or neither.",
  );
}
