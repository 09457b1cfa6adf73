// The wire format of each API, as far as the tests need it. It shares no code with src/providers, which it checks.

export interface Call {
  name: string;
  namespace?: string;
  args?: object;
  /** On Responses: call `tool_search` as a plain function, not as the API's own search tool. */
  isFunction?: boolean;
}

const SCHEMA = { type: "object", properties: {} };

export const WIRE = {
  responses: {
    history: "input",
    hello: { role: "user", content: "Hello" },
    response: (calls: Call[], id = "c") => ({
      object: "response",
      output: calls.map(({ name, namespace, args = {}, isFunction }, at) =>
        name === "tool_search" && !isFunction
          ? { type: "tool_search_call", call_id: id + at, execution: "client", status: "completed", arguments: args }
          : { type: "function_call", call_id: id + at, name, namespace, arguments: JSON.stringify(args) },
      ),
    }),
    saying: (text: string) => ({
      object: "response",
      output: [{ type: "message", id: "m", role: "assistant", content: [{ type: "output_text", text }] }],
    }),
    turn: (response: any) => response.output,
    own: (names: string[]) => names.map((name) => ({ type: "function", name, strict: false, parameters: SCHEMA })),
    anyTool: { tool_choice: "required", parallel_tool_calls: true },
    force: (name: string) => ({ tool_choice: { type: "function", name } }),
    none: { tool_choice: "none" },
    search: { tools: [{ type: "web_search", search_context_size: "low" }] },
  },
  chat: {
    history: "messages",
    hello: { role: "user", content: "Hello" },
    response(calls: Call[], id = "c") {
      const tool_calls = calls.map(({ name, args = {} }, at) => ({
        id: id + at,
        type: "function",
        function: { name, arguments: JSON.stringify(args) },
      }));
      return {
        choices: [{ index: 0, finish_reason: "tool_calls", message: { role: "assistant", content: null, tool_calls } }],
      };
    },
    saying: (content: string) => ({
      choices: [{ index: 0, finish_reason: "stop", message: { role: "assistant", content } }],
    }),
    turn: (response: any) => [response.choices[0].message],
    own: (names: string[]) => names.map((name) => ({ type: "function", function: { name, parameters: SCHEMA } })),
    anyTool: { tool_choice: "required", parallel_tool_calls: true },
    force: (name: string) => ({ tool_choice: { type: "function", function: { name } } }),
    none: { tool_choice: "none" },
    search: { web_search_options: { search_context_size: "low" } },
  },
  anthropic: {
    history: "messages",
    hello: { role: "user", content: "Hello" },
    response: (calls: Call[], id = "c") => ({
      type: "message",
      role: "assistant",
      content: calls.map(({ name, args = {} }, at) => ({ type: "tool_use", id: id + at, name, input: args })),
    }),
    saying: (text: string) => ({ type: "message", role: "assistant", content: [{ type: "text", text }] }),
    turn: ({ content }: any) => [{ role: "assistant", content }],
    own: (names: string[]) => names.map((name) => ({ name, input_schema: SCHEMA })),
    anyTool: { tool_choice: { type: "any" } },
    force: (name: string) => ({ tool_choice: { type: "tool", name } }),
    none: { tool_choice: { type: "none" } },
    search: { tools: [{ type: "web_search_20260318", name: "web_search", max_uses: 2 }] },
  },
  gemini: {
    history: "contents",
    hello: { role: "user", parts: [{ text: "Hello" }] },
    response(calls: Call[], id = "c") {
      const parts = calls.map(({ name, args = {} }, at) => ({
        functionCall: { id: id + at, name, args },
        thoughtSignature: "c2lnbmVk",
      }));
      return { candidates: [{ content: { role: "model", parts } }] };
    },
    saying: (text: string) => ({ candidates: [{ content: { role: "model", parts: [{ text }] } }] }),
    turn: (response: any) => [response.candidates[0].content],
    own: (names: string[]) =>
      names.length > 0 ? [{ functionDeclarations: names.map((name) => ({ name, parametersJsonSchema: SCHEMA })) }] : [],
    anyTool: { toolConfig: { functionCallingConfig: { mode: "ANY" } } },
    force: (name: string) => ({ toolConfig: { functionCallingConfig: { mode: "ANY", allowedFunctionNames: [name] } } }),
    none: { toolConfig: { functionCallingConfig: { mode: "NONE" } } },
    search: { tools: [{ googleSearch: { excludeDomains: ["x.example"] } }] },
  },
};

/** A copy of a request with its keys in another order, as a database may return it. */
export const stored = <T>(request: T): T =>
  JSON.parse(JSON.stringify(request), (_, value) =>
    value && typeof value === "object" && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).reverse())
      : value,
  );
