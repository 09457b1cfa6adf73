// The format of `session.toJSON()`, which is also the `state` option of a session.
import attempt from "lodash/attempt";
import { checkOptions, SpecplanError } from "../../util/errors";
import { isObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { closed, STRING, STRINGS, validator } from "../../util/validate";
import { SAVED_HISTORY, type SavedHistory } from "./history/formats";

/** Version 2 adds `history`. A state with no `history` is written as version 1, which older releases can read. */
export const STATE_VERSION = 2;

/** A session's saved state, as JSON. */
export interface SessionState {
  readonly formatVersion: number;
  /** The keys of the tools that searches have loaded, oldest first. */
  readonly loadedTools: readonly string[];
  /** The keys of the tools that have been called. */
  readonly calledTools: readonly string[];
  /** The values that scripts saved with `store()`, each as JSON text. */
  readonly store: Readonly<Record<string, string>>;
  /** How many scripts have yielded, so that no `cell_id` is used twice. */
  readonly cells: number;
  /** What history facts, labels and `notFrom` need. A session with a store leaves that in the store. */
  readonly history?: SavedHistory;
}

const TOOL_KEYS = { ...STRINGS, maxItems: LIMITS.tools };
const STATE_PROPERTIES = {
  formatVersion: { enum: [1, STATE_VERSION] },
  loadedTools: TOOL_KEYS,
  calledTools: TOOL_KEYS,
  store: { type: "object", additionalProperties: STRING },
  cells: { type: "integer", minimum: 0 },
};
const validate = validator(
  closed({ state: closed({ ...STATE_PROPERTIES, history: SAVED_HISTORY }, Object.keys(STATE_PROPERTIES)) }),
);

export function checkState(state: SessionState): void {
  if (isObject(state) && state.formatVersion > STATE_VERSION) {
    throw new SpecplanError(
      "invalid_call",
      `The state has format version ${Number(state.formatVersion)}, and this release reads ${STATE_VERSION}. Upgrade specplan.`,
    );
  }
  checkOptions(validate({ state }));
  const broken = Object.entries(state.store).filter(([, json]) => attempt(() => void JSON.parse(json)));
  checkOptions(
    broken.map(([key]) => ({ code: "invalid_value", path: ["state", "store", key], message: "Expected JSON text." })),
  );
}
