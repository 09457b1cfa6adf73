import { checkOptions } from "../../util/errors";
import { formatPath, isObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { quote } from "../../util/text";
import { BOOLEAN, closed, unlessFunction, validator } from "../../util/validate";
import type { Entry } from "../../core/plan/entries";
import { say, type Wording } from "../../core/policy/wording";
import { PLAIN_NAMESPACE } from "../../core/tools/names";
import { SUPPLIED } from "../../core/step/schema";
import { Copier, recordTool } from "../../core/step/snapshot";
import type { DynamicFunction } from "../../core/step/types";
import type { Validated, Validator } from "../../core/step/validators";
import { failure, ownOutput, type Output } from "./results";
import type { OwnTool, ToolContext } from "./types";

const TOOL = closed({ ...SUPPLIED, deferLoading: BOOLEAN, execute: {} }, ["execute"]);
const validate = validator(closed({ tools: { type: "object", additionalProperties: TOOL } }));

/** The name under which the host gave the tool of this entry, if it is a plain tool of the host's. */
export const ownNameOf = ({ source, namespace, rawName }: Entry): string | undefined =>
  source === "dynamic" && namespace === PLAIN_NAMESPACE ? rawName : undefined;

/** A session's own tools. To the rules they are dynamic tools. */
export class OwnTools {
  /** With JSON Schema in place of validators, so that no plan has to convert them. */
  readonly definitions: readonly DynamicFunction[];
  readonly #byName: ReadonlyMap<string | undefined, OwnTool>;

  constructor(tools: Readonly<Record<string, OwnTool>> = {}) {
    checkOptions(validate({ tools }));
    const whole = new Copier("The list of tools", LIMITS.inputBytes);
    this.#byName = new Map(Object.entries(tools));
    this.definitions = Object.entries(tools).map(([name, tool], index) => {
      checkOptions(unlessFunction(["tools", name, "execute"], (tool as { execute: unknown }).execute));
      const { definition, problem } = recordTool({ ...tool, name }, index, whole);
      checkOptions(problem ? [{ code: "invalid_value", path: ["tools", name], message: problem }] : []);
      return definition as unknown as DynamicFunction;
    });
  }

  has(name: string | undefined): boolean {
    return this.#byName.has(name);
  }

  /** A validator may check more than its JSON Schema says, and `execute` has the type of what it gives. */
  async run(name: string, args: unknown, context: ToolContext, wording: Wording): Promise<Output> {
    const tool = this.#byName.get(name)!;
    const standard = (tool.inputSchema as Validator | undefined)?.["~standard"];
    const { value, issues } = standard?.validate ? await standard.validate(args) : ({ value: args } as Validated);
    if (!issues) return ownOutput(await tool.execute(value as Record<string, unknown>, context));
    const problems = issues.map(({ path = [], message }) => {
      const where = formatPath(path.map((part) => (isObject(part) ? part.key : part) as string));
      return where ? `${where}: ${message}` : message;
    });
    return failure(say(wording.badArguments, { name: quote(name), problems: problems.join("; ") }));
  }
}
