// A strict tool's schema lists every parameter as required, and lets an optional one be null. The tool's validator
// still accepts a call that leaves such a parameter out.
import type { FunctionTool } from "@openai/agents";
import isEqual from "lodash/isEqual";
import mapValues from "lodash/mapValues";
import pickBy from "lodash/pickBy";
import { isArray, isObject, own, toArray, type JsonObject } from "../../../util/json";

function mayBeAbsent(schema: unknown): boolean {
  if (!isObject(schema)) return false;
  return "default" in schema || toArray(schema.type).includes("null") || toArray(schema.anyOf).some(mayBeAbsent);
}

function withOptionalParameters(schema: unknown): unknown {
  if (isArray(schema)) return schema.map(withOptionalParameters);
  if (!isObject(schema)) return schema;
  const copy = mapValues(schema, withOptionalParameters);
  const { properties, required } = schema;
  if (!isObject(properties) || !isArray(required)) return copy;
  return { ...copy, required: required.filter((name) => !mayBeAbsent(own(properties, String(name)))) };
}

/** The schema of the calls that the tool accepts. */
export const acceptedSchema = ({ strict, parameters }: FunctionTool): unknown =>
  strict ? withOptionalParameters(parameters) : parameters;

/** A tool stays strict if the policy only removed parameters. Strict mode may not support the keywords of a patch. */
export function editedDefinition(tool: FunctionTool, edited: JsonObject): Pick<FunctionTool, "parameters" | "strict"> {
  const required = Object.keys(edited.properties ?? {});
  const keptOf = (schema: unknown): object =>
    pickBy((schema as { properties?: JsonObject }).properties, (_value, name) => required.includes(name));
  const strict = tool.strict && isEqual(edited.properties, keptOf(acceptedSchema(tool)));
  const parameters = strict ? { ...tool.parameters, properties: keptOf(tool.parameters), required } : edited;
  return { strict, parameters: parameters as FunctionTool["parameters"] };
}
