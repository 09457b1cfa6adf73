// The requests that providers are documented or reported to reject. These checks share no code with the planner.
import { createHash } from "node:crypto";
import Ajv2020 from "ajv/dist/2020";

const NAMES = {
  responses: /^[\w-]{1,64}$/,
  chat: /^[\w-]{1,64}$/,
  anthropic: /^[\w-]{1,128}$/,
  gemini: /^[A-Za-z_][\w.:-]{0,63}$/,
};
const COUNT_LIMITS = { responses: 128, chat: 128, anthropic: 10_000, gemini: 512 };
const GEMINI_KEYWORDS =
  /^(type|format|title|description|nullable|default|example|enum|items|properties|required|propertyOrdering|anyOf|pattern|minimum|maximum|(min|max)(Items|Length|Properties))$/;

type Api = keyof typeof NAMES;
type Checks = Record<string, unknown>;

const list = (value: unknown): any[] => (Array.isArray(value) ? value : []);

/** Each tool that a request's body defines, with `name`, `namespace` and `schema` as top-level keys. */
export function functionsOf(api: string, body: any): any[] {
  const tools = list(body.tools);
  if (api === "chat") return tools.map((tool) => ({ ...tool.function, schema: tool.function?.parameters }));
  if (api === "anthropic") return tools.map((tool) => ({ ...tool, schema: tool.input_schema }));
  if (api === "gemini")
    return tools
      .flatMap((tool) => list(tool.functionDeclarations))
      .map((tool) => ({ ...tool, schema: tool.parametersJsonSchema }));
  const inItems = list(body.input).flatMap((item) => (item.type === "additional_tools" ? item.tools : []));
  return membersOf([...inItems, ...tools]);
}

const membersOf = (tools: any[]) =>
  tools
    .flatMap((tool) =>
      tool.type === "namespace" ? tool.tools.map((member) => ({ ...member, namespace: tool.name })) : [tool],
    )
    .map((tool) => ({ ...tool, schema: tool.parameters }));

/** Every object in a JSON value. */
function objectsIn(value: unknown): any[] {
  const found: unknown[] = [];
  JSON.stringify(value, (_, item) => (item?.constructor?.name === "Object" && found.push(item), item));
  return found;
}

const ajv = new Ajv2020({ strict: false, validateFormats: false, code: { optimize: false } });

function isValidSchema(schema: object) {
  try {
    return !!ajv.compile(schema);
  } catch {
    return false;
  } finally {
    ajv.removeSchema();
  }
}

const isAdvanced = (pattern: unknown) => typeof pattern === "string" && /\\[pP]\{|\(\?<?[=!]/.test(pattern);

function schemaChecks(api: Api, schemas: any[]): Checks {
  const nodes = schemas.flatMap(objectsIn);
  const keys = schemas.flatMap((schema) => Object.keys(schema.properties ?? {}));
  return {
    "a root that is no object": schemas.some((schema) => schema.type !== "object"),
    "a root combinator": schemas.some((schema) => ["oneOf", "anyOf", "allOf"].some((key) => key in schema)),
    "a schema that is no valid 2020-12": !schemas.every(isValidSchema),
    "a list with no items": nodes.some((node) => node.type === "array" && node.items === undefined),
    "an advanced pattern":
      api !== "anthropic" &&
      nodes.some((node) => [node.pattern, ...Object.keys(node.patternProperties ?? {})].some(isAdvanced)),
    "an invalid parameter name":
      (api === "anthropic" && keys.some((key) => !/^[\w.-]{1,64}$/.test(key))) ||
      (api === "gemini" && keys.some((key) => !/^[A-Za-z_]\w{0,63}$/.test(key))),
    "a reference on Gemini": api === "gemini" && nodes.some((node) => node.$ref || node.$defs || node.$schema),
  };
}

const hasRepeats = (ids: unknown[]) => new Set(ids.filter(Boolean)).size < ids.filter(Boolean).length;

function isBrokenJson(text: unknown) {
  try {
    if (typeof text === "string" && text !== "") JSON.parse(text);
    return false;
  } catch {
    return true;
  }
}

const chosenBy = (choice: any): any[] =>
  typeof choice === "object" ? (choice.allowed_tools?.tools ?? choice.tools ?? [choice]) : [];

function responses(body: any, functions: any[]): Checks {
  const input = list(body.input);
  const loaded = membersOf(input.flatMap((item) => (item.type === "tool_search_output" ? item.tools : [])));
  const search = functions.find(({ type }) => type === "tool_search");
  const hasDeferred = functions.some((tool) => tool.defer_loading);
  const isDefined = (chosen) =>
    [...functions, ...loaded].some((tool) => (chosen.name ? tool.name === chosen.name : tool.type === chosen.type));
  return {
    "a call that lacks its namespace": input.some(({ type, name, namespace }) => {
      const namespaces = [...functions, ...loaded]
        .filter((tool) => tool.name === name)
        .map((tool) => tool.namespace ?? "functions");
      return type === "function_call" && !namespace && namespaces.length > 0 && !namespaces.includes("functions");
    }),
    "arguments that are not JSON": input.some((item) => isBrokenJson(item.arguments)),
    "a repeated call id": input.some(
      (item, at) => item.call_id && item.type === input[at + 1]?.type && item.call_id === input[at + 1].call_id,
    ),
    "no strict": functions.some((tool) => tool.type === "function" && !("strict" in tool)),
    "deferred tools with no search": hasDeferred && !search,
    "hosted search with nothing deferred": search && search.execution !== "client" && !hasDeferred,
    "tool search before gpt-5.4": search && /^(gpt-4|gpt-5(\.[123])?(-|$)|o\d)/.test(body.model),
    "a choice of an undefined tool": !chosenBy(body.tool_choice).every(isDefined),
    "a choice with no tools": body.tool_choice === "required" && functions.length + loaded.length === 0,
    "an invalid name in the history": input.some(
      ({ type, name, namespace = "x" }) =>
        /^(function|custom_tool)_call$/.test(type) && ![name, namespace].every((each) => NAMES.responses.test(each)),
    ),
  };
}

function chat(body: any, functions: any[]): Checks {
  const calls = list(body.messages).flatMap((message) => list(message.tool_calls));
  return {
    "an empty list of tools": body.tools?.length === 0,
    "a namespace or deferral on Chat":
      list(body.tools).some(({ type }) => type !== "function") || functions.some((tool) => "defer_loading" in tool),
    "a choice with no tools": !body.tools && ("tool_choice" in body || "parallel_tool_calls" in body),
    "a choice of an undefined tool": chosenBy(body.tool_choice).some(
      (chosen) => !functions.some(({ name }) => name === chosen.function.name),
    ),
    "web search on another model": body.web_search_options && /^gpt-(?!.*search)/.test(body.model),
    "an invalid name in the history": calls.some((call) => !NAMES.chat.test(call.function.name)),
    "arguments that are not JSON": calls.some((call) => isBrokenJson(call.function.arguments)),
    "a repeated call id": list(body.messages).some((message) =>
      hasRepeats(list(message.tool_calls).map(({ id }) => id)),
    ),
    "more than text in a tool's message": list(body.messages).some(
      ({ role, content }) => role === "tool" && typeof content !== "string",
    ),
  };
}

/** The mock signature of a thinking block that follows the given tools and messages. */
export const signatureOf = (tools: unknown, messages: unknown) =>
  createHash("sha256")
    .update(JSON.stringify([tools ?? [], messages]))
    .digest("hex");

function anthropic(body: any, functions: any[]): Checks {
  const messages = list(body.messages);
  const parts = objectsIn(messages);
  const isDefined = (wanted: string) => functions.some(({ name }) => name === wanted);
  const isBound = (message, at: number) =>
    list(message.content).every(
      (block) => block.type !== "thinking" || block.signature === signatureOf(body.tools, messages.slice(0, at)),
    );
  return {
    "a namespace on Anthropic": functions.some(({ type }) => type === "namespace"),
    "only deferred tools": functions.length > 0 && functions.every((tool) => tool.defer_loading),
    "cache_control on a deferred tool": functions.some((tool) => tool.defer_loading && tool.cache_control),
    "both lists of domains": functions.some((tool) => tool.allowed_domains && tool.blocked_domains),
    "a reference to an undefined tool": parts.some(
      (part) => part.type === "tool_reference" && !isDefined(part.tool_name ?? part.name),
    ),
    "a choice with no tools": functions.length === 0 && "tool_choice" in body,
    "a choice of an undefined tool": body.tool_choice?.type === "tool" && !isDefined(body.tool_choice.name),
    "an invalid name in the history": parts.some(
      ({ type, name }) => type === "tool_use" && !NAMES.anthropic.test(name),
    ),
    "a repeated call id": messages.some((message) => hasRepeats(list(message.content).map(({ id }) => id))),
    "an error result that is empty or has more than text": parts.some(
      ({ is_error, content }) => is_error && (!content?.length || list(content).some(({ type }) => type !== "text")),
    ),
    "a blank text": parts.some(({ type, text }) => type === "text" && text.trim() === ""),
    "thinking that is bound to other tools or messages":
      body.thinking?.block_binding?.prefix_mismatch_behavior !== "drop_block" && !messages.every(isBound),
  };
}

function fitsParameters(schema: any): boolean {
  const keywords = Object.keys(schema);
  const inner = [...Object.values(schema.properties ?? {}), ...list(schema.anyOf), ...[schema.items ?? []].flat()];
  return (
    keywords.every((keyword) => GEMINI_KEYWORDS.test(keyword)) &&
    (!schema.anyOf || keywords.length === 1) &&
    (!/^array$/i.test(schema.type) || "items" in schema) &&
    list(schema.enum).every((item) => typeof item === "string") &&
    inner.every(fitsParameters)
  );
}

function gemini(body: any, functions: any[]): Checks {
  const parts = list(body.contents).flatMap((turn) => list(turn.parts));
  const firstCalls = list(body.contents).flatMap((turn) => list(turn.parts).find((part) => part.functionCall) ?? []);
  const { functionCallingConfig: choice, includeServerSideToolInvocations: isMixed } = body.toolConfig ?? {};
  const isOld = /^gemini-[12]/.test(body.model);
  return {
    "both kinds of schema": functions.some((tool) => tool.parameters && tool.parametersJsonSchema),
    "a keyword that parameters lacks": functions.some((tool) => tool.parameters && !fitsParameters(tool.parameters)),
    "an empty list of declarations": list(body.tools).some((tool) => tool.functionDeclarations?.length === 0),
    "web search beside functions":
      functions.length > 0 && list(body.tools).some((tool) => tool.googleSearch) && (isOld || !isMixed),
    "a choice with no tools": choice && functions.length === 0,
    "a choice of an undefined tool": list(choice?.allowedFunctionNames).some(
      (chosen) => !functions.some(({ name }) => name === chosen),
    ),
    "an invalid name in the history": parts
      .flatMap((part) => part.functionCall ?? part.functionResponse ?? [])
      .some(({ name = "" }) => !NAMES.gemini.test(name)),
    "a repeated call id": list(body.contents).some((turn) =>
      hasRepeats(list(turn.parts).map((part) => part.functionCall?.id)),
    ),
    "a call with no thoughtSignature": !isOld && firstCalls.some((part) => !part.thoughtSignature),
  };
}

/** Why the provider would reject a request. A `model` that starts with `azure` stands for an Azure deployment. */
export function rejections(api: Api, body: any): string[] {
  const functions = functionsOf(api, body);
  const named = functions.filter(({ name }) => name !== undefined);
  const checks: Checks = {
    "too many tools": functions.length > COUNT_LIMITS[api],
    "an invalid name": named.some(({ name, namespace = "x" }) => !NAMES[api].test(name) || !NAMES[api].test(namespace)),
    "a repeated name": new Set(named.map(({ name, namespace }) => `${namespace}.${name}`)).size < named.length,
    "half a character": /(?<!\\)(\\\\)*\\ud[89a-f]/.test(JSON.stringify(body)),
    "a long description on Azure":
      /^azure/.test(body.model) && [...functions, ...list(body.tools)].some((tool) => tool.description?.length > 1024),
    ...schemaChecks(
      api,
      functions.flatMap(({ schema }) => schema ?? []),
    ),
    ...{ responses, chat, anthropic, gemini }[api](body, functions),
  };
  return Object.keys(checks).filter((problem) => checks[problem]);
}
