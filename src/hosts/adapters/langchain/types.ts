// LangChain's types for the two hooks, which LangChain does not all export by name.
import type { AgentMiddleware } from "langchain";
import type { AdapterPlan } from "../shared/adapter-plan";

type Middleware = AgentMiddleware<undefined, undefined>;

type ModelHook = NonNullable<Middleware["wrapModelCall"]>;
export type ModelRequest = Parameters<ModelHook>[0];
export type ModelHandler = Parameters<ModelHook>[1];
export type ModelResponse = Awaited<ReturnType<ModelHandler>>;

export type ToolHook = NonNullable<Middleware["wrapToolCall"]>;
export type ToolRequest = Parameters<ToolHook>[0];
export type ToolHandler = Parameters<ToolHook>[1];
export type ToolResponse = Awaited<ReturnType<ToolHandler>>;

/** The native form of a tool is an item of a request's `tools`: a runnable tool, or a plain definition. */
export type Plan = AdapterPlan<object>;
