// What the providers are documented or reported to reject. It is written from those reports, apart from the planner.

const NAME_LIMITS = { responses: 64, chat: 64, anthropic: 128 };
const COUNT_LIMITS = { responses: 128, chat: 128, anthropic: 10_000 };

function functionsOf(api: string, tools: any[]): any[] {
  if (api === "chat") return tools.map((tool) => ({ ...tool.function, schema: tool.function?.parameters }));
  if (api === "anthropic") return tools.map((tool) => ({ ...tool, schema: tool.input_schema }));
  const members = tools.flatMap((tool) =>
    tool.type === "namespace" ? tool.tools.map((member) => ({ ...member, namespace: tool.name })) : [tool],
  );
  return members.map((tool) => ({ ...tool, schema: tool.parameters }));
}

export function rejections(api: keyof typeof NAME_LIMITS, body: any): string[] {
  const { tools = [], messages = [] } = body;
  const functions = functionsOf(api, tools);
  const named = functions.filter(({ name }) => name !== undefined);
  const valid = new RegExp(`^[A-Za-z0-9_-]{1,${NAME_LIMITS[api]}}$`);
  const references = messages
    .flatMap(({ content }) => [content].flat())
    .flatMap((block) => [block?.content].flat())
    .filter((part) => part?.type === "tool_reference");
  const checks = {
    "too many tools": functions.length > COUNT_LIMITS[api],
    "an invalid name": named.some(({ name, namespace = "x" }) => !valid.test(name) || !valid.test(namespace)),
    "a repeated name": new Set(named.map(({ name, namespace }) => `${namespace}.${name}`)).size < named.length,
    "a root that is no object": functions.some(({ schema }) => schema && schema.type !== "object"),
    "a root combinator": functions.some(
      ({ schema }) => schema && ["oneOf", "anyOf", "allOf"].some((key) => key in schema),
    ),
    "an empty list of tools": api === "chat" && body.tools?.length === 0,
    "a namespace or deferral on Chat":
      api === "chat" &&
      (tools.some(({ type }) => type !== "function") || functions.some((tool) => "defer_loading" in tool)),
    "a namespace on Anthropic": api === "anthropic" && tools.some(({ type }) => type === "namespace"),
    "no strict": api === "responses" && functions.some((tool) => tool.type === "function" && !("strict" in tool)),
    "deferred tools with no search":
      api === "responses" &&
      functions.some((tool) => tool.defer_loading) &&
      !tools.some(({ type }) => type === "tool_search"),
    "only deferred tools": functions.length > 0 && functions.every((tool) => tool.defer_loading),
    "cache_control on a deferred tool": functions.some((tool) => tool.defer_loading && tool.cache_control),
    "a reference to an undefined tool": references.some(
      ({ tool_name }) => !named.some(({ name }) => name === tool_name),
    ),
  };
  return Object.keys(checks).filter((problem) => checks[problem]);
}
