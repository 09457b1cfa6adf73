// The providers' wire shapes, declared here so that the published types need no SDK.

export type ObjectSchema = { type: "object"; [keyword: string]: unknown };

export interface UserLocation {
  country?: string;
  region?: string;
  city?: string;
  timezone?: string;
}

export interface ResponsesFunction {
  type: "function";
  name: string;
  description: string;
  strict: false;
  defer_loading?: boolean;
  parameters: Record<string, unknown>;
}

export interface ResponsesCustom {
  type: "custom";
  name: string;
  description: string;
  defer_loading?: boolean;
  format: { type: "grammar"; syntax: "lark"; definition: string };
}

export interface ResponsesNamespace {
  type: "namespace";
  name: string;
  description: string;
  tools: (ResponsesFunction | ResponsesCustom)[];
}

export interface ResponsesToolSearch {
  type: "tool_search";
  execution: "client";
  description: string;
  parameters: Record<string, unknown>;
}

export interface ResponsesWebSearch {
  type: "web_search";
  external_web_access?: boolean;
  indexed_web_access?: boolean;
  filters?: { allowed_domains: string[] };
  user_location?: UserLocation & { type: "approximate" };
  search_context_size?: "low" | "medium" | "high";
  search_content_types?: ("text" | "image")[];
}

export type ResponsesTool =
  ResponsesFunction | ResponsesCustom | ResponsesNamespace | ResponsesToolSearch | ResponsesWebSearch;

export interface ResponsesRequest {
  tools?: ResponsesTool[];
  /** It goes before the conversation. */
  input?: { type: "additional_tools"; id?: string; role: "developer"; tools: ResponsesTool[] }[];
}

export interface ChatTool {
  type: "function";
  function: { name: string; description: string; parameters: Record<string, unknown> };
}

export interface ChatRequest {
  /** Absent if there are none, since the API rejects an empty list. */
  tools?: ChatTool[];
  web_search_options?: {
    search_context_size?: "low" | "medium" | "high";
    user_location?: { type: "approximate"; approximate: UserLocation };
  };
}

export interface AnthropicFunction {
  name: string;
  description: string;
  input_schema: ObjectSchema;
  defer_loading?: boolean;
}

export interface AnthropicWebSearch {
  type: "web_search_20250305";
  name: "web_search";
  allowed_domains?: string[];
  user_location?: UserLocation & { type: "approximate" };
}

export interface AnthropicRequest {
  tools?: (AnthropicFunction | AnthropicWebSearch)[];
}

export interface Requests {
  responses: ResponsesRequest;
  chat: ChatRequest;
  anthropic: AnthropicRequest;
}

export interface ResponsesSearchCall {
  readonly type: "tool_search_call";
  readonly call_id?: string | null;
  readonly arguments: unknown;
}

export interface ResponsesSearchReply {
  type: "tool_search_output";
  call_id: string;
  execution: "client";
  status: "completed";
  tools: (ResponsesFunction | ResponsesCustom | ResponsesNamespace)[];
}

/** Search is a plain function where a Responses provider lacks its own kind. */
export interface ResponsesFunctionCall {
  readonly type: "function_call";
  readonly call_id: string;
  readonly arguments: string;
}

export interface ResponsesFunctionReply {
  type: "function_call_output";
  call_id: string;
  output: string;
}

export interface ChatSearchCall {
  readonly id: string;
  readonly function: { readonly arguments: string };
}

export interface ChatSearchReply {
  role: "tool";
  tool_call_id: string;
  content: string;
}

export interface AnthropicSearchCall {
  readonly id: string;
  readonly input: unknown;
}

export interface AnthropicSearchReply {
  type: "tool_result";
  tool_use_id: string;
  content: ({ type: "tool_reference"; tool_name: string } | { type: "text"; text: string })[];
  is_error?: boolean;
}

export type SearchCall = ResponsesSearchCall | ResponsesFunctionCall | ChatSearchCall | AnthropicSearchCall;
export type SearchReply = ResponsesSearchReply | ResponsesFunctionReply | ChatSearchReply | AnthropicSearchReply;
