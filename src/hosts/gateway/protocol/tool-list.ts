// Converts a plan to the response of `tools/list`.
import { isSpecType, type Tool } from "@modelcontextprotocol/server";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/server/validators/ajv";
import attempt from "lodash/attempt";
import type { PlannedTool, PlanResult } from "../../../core/engine";
import type { Wording } from "../../../core/policy/wording";
import { isAccessTool } from "../../../core/step/access-tools";
import { CALL_TOOL } from "../../../core/tools/names/wire-names";
import { propertiesOf } from "../../../core/tools/schema/parameters";
import type { ListedTool } from "../../../providers/listed-tools";
import { outputSchemaAfterRules } from "../../../runtime/planner/output-schemas";
import type { Plan } from "../../../runtime/planner/plan";
import { getOrInsert } from "../../../util/caches";
import { shareHiddenMarks, stringifyWithMarks, withMarks } from "../../../util/exact-numbers";
import { digest } from "../../../util/hash";
import { withDeadline } from "../../../util/io/deadline";
import { compact, isObject, type JsonObject } from "../../../util/json";
import { LIMITS } from "../../../util/limits";
import { withoutHeaderMarks } from "./header-marks";
import { cleanToolFields } from "./spec-fields";

export interface ToolList {
  readonly tools: Tool[];
  readonly digest: string;
}

const ANY_TOOL = { name: "tool", inputSchema: { type: "object" } };

const toolLists = new WeakMap<Plan, ToolList>();
const compilableSchemas = new WeakMap<object, boolean>();

function callToolDefinition(wording: Wording): Tool {
  const properties = {
    name: { type: "string", description: wording.callToolName },
    arguments: { type: "object", description: wording.callToolArguments, additionalProperties: true },
  };
  return {
    name: CALL_TOOL,
    description: wording.callTool,
    inputSchema: { type: "object", properties, required: ["name"], additionalProperties: false },
  };
}

function compiles(schema: object): boolean {
  const compile = (): unknown => attempt(() => new AjvJsonSchemaValidator().getValidator(schema));
  return getOrInsert(compilableSchemas, schema, () => typeof withDeadline(LIMITS.checkMs, compile) === "function");
}

/** Clients before revision 2026-07-28 reject `true` and `false` as the schema of a top-level property. */
function withObjectProperties<Schema extends JsonObject>(schema: Schema): Schema {
  const properties = Object.entries(propertiesOf(schema));
  if (properties.every(([, property]) => isObject(property))) return schema;
  const asObject = (property: unknown): unknown =>
    property === false ? { not: {} } : isObject(property) ? property : {};
  return { ...schema, properties: Object.fromEntries(properties.map(([name, each]) => [name, asObject(each)])) };
}

function outputSchemaOf(tool: PlannedTool, result: PlanResult): JsonObject | undefined {
  const given = tool.spec?.outputSchema;
  const schema = given && compiles(given) ? outputSchemaAfterRules(tool, result) : undefined;
  const isValid = schema && compiles(schema) && isSpecType.Tool({ ...ANY_TOOL, outputSchema: schema });
  return isValid ? withObjectProperties(schema) : undefined;
}

/** A client rejects the whole list if one field of one tool is invalid, so invalid optional fields are left out. */
function mcpToolOf(
  { name, description, inputSchema, annotations }: ListedTool,
  tool: PlannedTool,
  result: PlanResult,
): Tool {
  const given = tool.source === "mcp" ? tool.definition : { title: tool.title || undefined, annotations };
  const listed = compact({
    ...cleanToolFields(given),
    name,
    description,
    inputSchema: withObjectProperties(withoutHeaderMarks(inputSchema)),
    outputSchema: outputSchemaOf(tool, result),
  }) as Tool;
  // A schema may name a 64-bit id, which the catalog holds as a double.
  return withMarks(shareHiddenMarks(given, listed));
}

/** True if a client may know an output schema of the tool with this key, from its list or from a search. */
export function hasOutputSchema({ result }: Plan, key: string | undefined): boolean {
  return result.tools.some(({ names, spec }) => names.key === key && spec?.outputSchema !== undefined);
}

export function toolListOf(plan: Plan): ToolList {
  return getOrInsert(toolLists, plan, () => {
    const { tools: planned, wording } = plan.result;
    const byEntry = new Map(plan.entries.map((entry, index) => [entry, planned[index]!]));
    const tools = plan.tools().flatMap((listed) => {
      if (isAccessTool(listed.entry, plan.result.encoding)) return [];
      const tool = mcpToolOf(listed, byEntry.get(listed.entry)!, plan.result);
      return listed.entry.kind === "search" ? [tool, callToolDefinition(wording)] : [tool];
    });
    return { tools, digest: digest(stringifyWithMarks(tools), 32) };
  });
}
