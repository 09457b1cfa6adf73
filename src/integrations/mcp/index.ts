import { lendRequire } from "../../common/bundling";

const takeBack = lendRequire();

export type { ContentBlock, ToolResult } from "../../formats/types";
export { compareCatalogs, type CatalogChanges } from "./compare-catalogs";
export type { Progress } from "./progress";
export { readServerList, type ServerConfig, type ServerList } from "./server-list";
export { connectServers, type ConnectOptions, type McpServers } from "./servers";

takeBack();
