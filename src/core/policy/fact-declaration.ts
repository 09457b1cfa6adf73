// A fact's declaration as a file has it, and the keys that its paths may start with beside those of the step.
import type { JsonObject } from "../../util/json";
import type { Reading } from "./readings";
import type { Value, ValueType } from "./terms";

/** A path that starts with this key is read from the tool's definition, as its source gave it. */
export const DEFINITION_ROOT = "definition";
export const VALUES_ROOT = "values";
export const ARGUMENTS_ROOT = "arguments";
/** What a call does, as the tool's `setAction` reads the arguments. */
export const ACTION_ROOT = "action";
/** The key of the step that an action's paths are resolved in. */
export const WORKSPACE_ROOT = "workspace";
/** The key of the step that lists earlier calls. A call may add to the list. */
export const CALLED_TOOLS_ROOT = "calledTools";
/** `result.text`, `result.isError`, or a path into the result's data. */
export const RESULT_ROOT = "result";
/** What the store knows of the conversation. Its only key is `labels`. */
export const CONVERSATION_ROOT = "conversation";

/** True for `result.text` and `result.isError`, which are not paths into the result's data. */
export const isOfWholeResult = (path: readonly unknown[]): boolean =>
  path.length === 2 && path[0] === RESULT_ROOT && (path[1] === "text" || path[1] === "isError");

/** In `notFrom`, this name stands for the user's own messages. */
export const USER = "user";

export interface FactBody {
  type?: ValueType;
  description?: string;
  enum?: Value[];
  default?: Value;
  from?: string | string[];
  gather?: string | string[];
  read?: Reading;
  where?: JsonObject;
  matches?: string;
  except?: string;
  derived?: true | "server" | "tool";
  capacity?: boolean;
  calls?: string | string[];
  sum?: string;
  same?: string | string[];
  per?: string;
  within?: string;
  notFrom?: string | string[];
}
