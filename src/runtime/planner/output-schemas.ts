// What result rules may do to a tool's output, and the output schema that still holds afterwards.
import type { PlannedTool, PlanResult } from "../../core/engine";
import type { Redaction } from "../../core/redaction/redactor";
import { getOrInsert, SmallCache } from "../../util/caches";
import { NONE, type JsonObject } from "../../util/json";
import { relaxSchemaModule } from "./redaction";

/** Plans share a relaxed schema, because the gateway lists the tools of each new plan, and compiles each new schema. */
const relaxedSchemas = new WeakMap<JsonObject, SmallCache<JsonObject>>();

/** Every redaction that could apply to the tool's results. Undefined if the plan cannot say what a rule would mask. */
export function possibleRedactions(tool: PlannedTool, { calls, tools }: PlanResult): readonly Redaction[] | undefined {
  if (!calls.results.isNeeded) return NONE;
  const { redactions, mayWithhold } = calls.results.possibleChanges({ key: tool.names.key, source: tool.source });
  if (redactions.length > 0 || !mayWithhold) return redactions;
  return calls.rules(tools.indexOf(tool)).some(({ decision }) => decision === "redact") ? undefined : NONE;
}

/** The tool's output schema, relaxed if a rule could redact the tool's results. */
export function outputSchemaAfterRules(tool: PlannedTool, result: PlanResult): JsonObject | undefined {
  const schema = tool.spec?.outputSchema;
  const redactions = schema && possibleRedactions(tool, result);
  if (!schema || !redactions) return undefined;
  if (redactions.length === 0) return schema;
  const cache = getOrInsert(relaxedSchemas, schema, () => new SmallCache());
  return getOrInsert(cache, JSON.stringify(redactions), () => relaxSchemaModule().relaxSchema(schema, redactions));
}
