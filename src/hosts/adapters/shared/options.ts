// The public options that all adapters take, and the hints of a framework's own tools.
import { checkOptions } from "../../../util/errors";
import { isObject, type JsonObject } from "../../../util/json";
import { BOOLEAN, closed, validator } from "../../../util/validate";

export interface AdapterOptions {
  /**
   * With `approve: "later"`, the framework's own "yes" decides a paused call. By default that "yes" only resumes the
   * run, because it may come from a browser, and `store.decide` approves.
   */
  readonly userApproves?: boolean;
}

/** MCP's hints about a tool. Without them, rules assume that a tool writes, destroys and reaches the outside. */
export interface ToolHints {
  readonly readOnlyHint?: boolean;
  readonly destructiveHint?: boolean;
  readonly idempotentHint?: boolean;
  readonly openWorldHint?: boolean;
}

const validateOptions = validator(closed({ userApproves: BOOLEAN }));
const validateHints = validator(
  closed({ readOnlyHint: BOOLEAN, destructiveHint: BOOLEAN, idempotentHint: BOOLEAN, openWorldHint: BOOLEAN }),
);

export function checkAdapterOptions(options: AdapterOptions = {}): void {
  checkOptions(validateOptions(options));
}

export function hintsOf(tool: object): JsonObject | undefined {
  const { annotations, metadata } = tool as JsonObject;
  return [annotations, isObject(metadata) && metadata.annotations].find(isObject);
}

/**
 * Adds hints to a framework's tool for the rules to read, and returns the same tool. The model does not see them.
 *
 * @example
 * const lookup = withHints(tool({ inputSchema, execute }), { readOnlyHint: true, openWorldHint: false });
 */
export function withHints<T extends object>(tool: T, hints: ToolHints): T {
  checkOptions(validateHints(hints));
  return Object.assign(tool, { annotations: { ...hintsOf(tool), ...hints } });
}
