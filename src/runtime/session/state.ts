import attempt from "lodash/attempt";
import { checkOptions, SpecplanError } from "../../util/errors";
import { isObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { closed, STRING, STRINGS, validator } from "../../util/validate";

const FORMAT_VERSION = 1;

/** A conversation's part of a session, as JSON. It has nothing of the step. */
export interface SessionState {
  readonly formatVersion: number;
  readonly loadedTools: readonly string[];
  readonly calledTools: readonly string[];
  /** What scripts have stored, each value as JSON text. */
  readonly store: Readonly<Record<string, string>>;
  /** How many scripts have yielded, so that no `cell_id` is given twice. */
  readonly cells: number;
}

const KEYS = { ...STRINGS, maxItems: LIMITS.tools };
const PARTS = {
  formatVersion: { enum: [FORMAT_VERSION] },
  loadedTools: KEYS,
  calledTools: KEYS,
  store: { type: "object", additionalProperties: STRING },
  cells: { type: "integer", minimum: 0 },
};
const validate = validator(closed({ state: closed(PARTS, Object.keys(PARTS)) }));

function check(state: SessionState): void {
  if (isObject(state) && state.formatVersion > FORMAT_VERSION) {
    throw new SpecplanError(
      "invalid_call",
      `The state has format version ${Number(state.formatVersion)}, and this release reads ${FORMAT_VERSION}. Upgrade specplan.`,
    );
  }
  checkOptions(validate({ state }));
  const broken = Object.entries(state.store).filter(([, json]) => attempt(() => void JSON.parse(json)));
  checkOptions(
    broken.map(([key]) => ({ code: "invalid_value", path: ["state", "store", key], message: "Expected JSON text." })),
  );
}

/** What a session remembers. */
export class Conversation {
  /** Oldest first. A tool that is gone stays here, since the model still takes it for loaded if it comes back. */
  loadedTools: readonly string[];
  /** It only grows, and each change makes a new list. */
  calledTools: readonly string[];
  readonly store: Map<string, string>;
  cells: number;

  constructor(state?: SessionState) {
    if (state !== undefined) check(state);
    this.loadedTools = [...(state?.loadedTools ?? [])];
    this.calledTools = [...(state?.calledTools ?? [])];
    this.store = new Map(Object.entries(state?.store ?? {}));
    this.cells = state?.cells ?? 0;
  }

  noteCall(key: string): void {
    if (!this.calledTools.includes(key)) this.calledTools = [...this.calledTools, key];
  }

  toJSON(): SessionState {
    return {
      formatVersion: FORMAT_VERSION,
      loadedTools: [...this.loadedTools],
      calledTools: [...this.calledTools],
      store: Object.fromEntries(this.store),
      cells: this.cells,
    };
  }
}
