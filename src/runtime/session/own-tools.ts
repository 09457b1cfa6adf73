import type { Entry } from "../../core/plan/entries";
import { say, type Wording } from "../../core/policy/wording";
import { FrozenCopier, recordTool } from "../../core/step/frozen-copy";
import { HOST_TOOL_KEYS } from "../../core/step/schema";
import type { DynamicFunction } from "../../core/step/types";
import type { StandardValidationResult, StandardValidator } from "../../core/step/validators";
import { PLAIN_NAMESPACE } from "../../core/tools/names/canonical-names";
import { checkOptions } from "../../util/errors";
import { formatPath, isObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { quote } from "../../util/text";
import { BOOLEAN, closed, checkOptionalFunction, validator } from "../../util/validate";
import { errorOutput, outputFromValue, type ExecutionResult } from "./results";
import type { OwnTool, ToolContext } from "./types";

const TOOL = closed({ ...HOST_TOOL_KEYS, deferLoading: BOOLEAN, execute: {} }, ["execute"]);
const validate = validator(closed({ tools: { type: "object", additionalProperties: TOOL } }));

/** The name that the host gave this entry's tool. Undefined unless it is a dynamic tool with no namespace. */
export const ownNameOf = ({ source, namespace, rawName }: Entry): string | undefined =>
  source === "dynamic" && namespace === PLAIN_NAMESPACE ? rawName : undefined;

/** The tools given in a session's `tools` option, which run in this process. Rules see them as dynamic tools. */
export class OwnTools {
  /** The definitions for the step. Validators are converted to JSON Schema once here, and not in every plan. */
  readonly definitions: readonly DynamicFunction[];
  readonly #byName: ReadonlyMap<string | undefined, OwnTool>;

  constructor(tools: Readonly<Record<string, OwnTool>> = {}) {
    checkOptions(validate({ tools }));
    const sizeBudget = new FrozenCopier("The list of tools", LIMITS.inputBytes);
    this.#byName = new Map(Object.entries(tools));
    this.definitions = Object.entries(tools).map(([name, tool], index) => {
      checkOptions(checkOptionalFunction(["tools", name, "execute"], (tool as { execute: unknown }).execute));
      const { definition, problem } = recordTool({ ...tool, name }, index, sizeBudget);
      checkOptions(problem ? [{ code: "invalid_value", path: ["tools", name], message: problem }] : []);
      return definition as unknown as DynamicFunction;
    });
  }

  has(name: string | undefined): boolean {
    return this.#byName.has(name);
  }

  /**
   * Runs a tool. If it has a validator (such as a zod schema), the arguments are parsed with it first: a validator may
   * check more than its JSON Schema says, and `execute` is typed to receive the validator's output.
   */
  async run(name: string, args: unknown, context: ToolContext, wording: Wording): Promise<ExecutionResult> {
    const tool = this.#byName.get(name)!;
    const standard = (tool.inputSchema as StandardValidator | undefined)?.["~standard"];
    const { value, issues } = standard?.validate
      ? await standard.validate(args)
      : ({ value: args } as StandardValidationResult);
    if (!issues) return outputFromValue(await tool.execute(value as Record<string, unknown>, context));
    const problems = issues.map(({ path = [], message }) => {
      const where = formatPath(path.map((part) => (isObject(part) ? part.key : part) as string));
      return where ? `${where}: ${message}` : message;
    });
    return errorOutput(say(wording.badArguments, { name: quote(name), problems: problems.join("; ") }));
  }
}
