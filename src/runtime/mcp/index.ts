import { installGlobalRequire } from "../../util/io/bundling";

const removeGlobalRequire = installGlobalRequire();

export type { ContentBlock, ToolResult } from "../../providers/types";
export { compareCatalogs, type CatalogChanges } from "./lists/compare-catalogs";
export { readServerList, type ServerConfig, type ServerFile, type ServerList } from "./config/server-list";
export { connectServers, type ConnectOptions, type McpServers } from "./servers";
export type { CallOptions, CallProgress, LogMessage, Progress } from "./types";

removeGlobalRequire();
