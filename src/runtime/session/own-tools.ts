import type { Entry } from "../../core/plan/entries";
import type { ArgumentParser } from "../../core/plan/parsing";
import { FrozenCopier, recordTool } from "../../core/step/frozen-copy";
import { HOST_TOOL_KEYS } from "../../core/step/schema";
import type { DynamicFunction } from "../../core/step/types";
import type { StandardValidator } from "../../core/step/validators";
import { PLAIN_NAMESPACE } from "../../core/tools/names/canonical-names";
import { checkOptions } from "../../util/errors";
import type { JsonObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { BOOLEAN, closed, checkOptionalFunction, validator } from "../../util/validate";
import { outputFromValue, type ExecutionResult } from "./results";
import type { OwnTool, ToolContext } from "./types";

const TOOL = closed({ ...HOST_TOOL_KEYS, deferLoading: BOOLEAN, execute: {} }, ["execute"]);
const validate = validator(closed({ tools: { type: "object", additionalProperties: TOOL } }));

/** The name that the host gave this entry's tool. Undefined unless it is a dynamic tool with no namespace. */
const ownNameOf = ({ source, namespace, rawName }: Entry): string | undefined =>
  source === "dynamic" && namespace === PLAIN_NAMESPACE ? rawName : undefined;

/** Runs a tool of this process. */
export interface ToolRunner {
  /** The tool's validator, if it has one. The authorizer runs it before the call rules. */
  readonly parser?: ArgumentParser;
  /**
   * @param input The validator's output, or with no validator the final arguments.
   * @param judged The verdict's arguments, which are `input` as JSON.
   */
  run(input: unknown, context: ToolContext, judged: JsonObject): Promise<ExecutionResult>;
}

function runnerOf(tool: OwnTool, { inputSchema }: DynamicFunction): ToolRunner {
  const standard = (tool.inputSchema as StandardValidator | undefined)?.["~standard"];
  return {
    parser: standard?.validate && { schema: inputSchema as JsonObject, parse: (args) => standard.validate!(args) },
    run: async (input, context) => outputFromValue(await tool.execute(input as JsonObject, context)),
  };
}

/** The tools given in a session's `tools` option, which run in this process. Rules see them as dynamic tools. */
export class OwnTools {
  /** The definitions for the step. Validators are converted to JSON Schema once here, and not in every plan. */
  readonly definitions: readonly DynamicFunction[];
  readonly #runners: ReadonlyMap<string | undefined, ToolRunner>;

  constructor(tools: Readonly<Record<string, OwnTool>> = {}) {
    checkOptions(validate({ tools }));
    const sizeBudget = new FrozenCopier("The list of tools", LIMITS.inputBytes);
    this.definitions = Object.entries(tools).map(([name, tool], index) => {
      checkOptions(checkOptionalFunction(["tools", name, "execute"], (tool as { execute: unknown }).execute));
      const { definition, problem } = recordTool({ ...tool, name }, index, sizeBudget);
      checkOptions(problem ? [{ code: "invalid_value", path: ["tools", name], message: problem }] : []);
      return definition as unknown as DynamicFunction;
    });
    this.#runners = new Map(
      Object.entries(tools).map(([name, tool], at) => [name, runnerOf(tool, this.definitions[at]!)]),
    );
  }

  runnerOf(entry: Entry): ToolRunner | undefined {
    return this.#runners.get(ownNameOf(entry));
  }
}
