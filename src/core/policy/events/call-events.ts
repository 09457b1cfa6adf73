// The events that act only on a call or its result. `deny` also applies to tools, so it is in tool-events.ts.
import { REDACTION_KINDS } from "../terms";
import { param, type EventKind } from "./definition";

/** The decisions that a rule can make about a call, strongest first. If no rule fires, the call is allowed. */
export const CALL_DECISIONS = ["deny", "ask"] as const;

export const MESSAGE = {
  message: param("string", "In the call phase: what the model is told if the call does not run.", {
    template: true,
    ofCall: true,
  }),
};

/** An event that changes nothing in a plan. */
export interface CallRuleEvent extends EventKind {
  readonly on: "call";
}

export const CALL_EVENTS = {
  ask: {
    on: "call",
    description: "The call needs approval, unless a rule denies it.",
    scopes: ["call"],
    params: MESSAGE,
    refuses: true,
    writes: [],
    merge: "first",
  },

  label: {
    on: "call",
    description: "Adds a name to the fact conversation.labels. In the call phase, it applies only if the call starts.",
    scopes: ["call", "result"],
    params: { name: param("string", "The label.", { required: true, literal: true }) },
    refuses: true,
    writes: [],
    merge: "all",
  },

  redact: {
    on: "call",
    description: "Masks parts of the result, in every copy of its data. The redactions of several rules add up.",
    scopes: ["result"],
    params: {
      kinds: param("string[]", "The kinds of data to mask.", { enum: REDACTION_KINDS }),
      pattern: param("string", "A regular expression whose matches are masked. The syntax is RE2's.", { regex: true }),
      fields: param("string[]", "The keys whose values are masked, at any depth."),
    },
    needsOne: true,
    refuses: true,
    writes: [],
    merge: "all",
  },

  withhold: {
    on: "call",
    description: "Replaces the whole result with a message, which says that the tool ran.",
    scopes: ["result"],
    params: { message: param("string", "What else the model is told.", { template: true }) },
    refuses: true,
    writes: [],
    merge: "first",
  },
} satisfies Record<string, CallRuleEvent>;
