// The events that only decide a call. `deny` also applies to tools, so it is in tool-events.ts.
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
} satisfies Record<string, CallRuleEvent>;
