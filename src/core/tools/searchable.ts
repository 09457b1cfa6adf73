import type { JsonObject } from "../../util/json";
import type { ToolNames } from "./names/spellings";

/** The fields of a tool that search indexes. */
export interface Searchable {
  readonly names: ToolNames;
  readonly source: string;
  readonly title: string;
  /** The name of the app that the tool belongs to. */
  readonly app: string;
  /** Text that a pack wants indexed instead of the tool's own description and parameters. */
  readonly keywords: string | undefined;
  readonly description: string;
  readonly namespaceDescription: string;
  readonly parameters: JsonObject;
  readonly grammar: string | undefined;
}
