import { param, type EventKind } from "./definition";

/** What a rule can say of a call, from the strongest down. With no rule firing, the call is allowed. */
export const CALL_DECISIONS = ["deny", "ask"] as const;

export const MESSAGE = {
  message: param("string", "In the call phase: what the model is told if the call does not run.", {
    template: true,
    ofCall: true,
  }),
};

/** It changes nothing in a plan. */
export interface CallEvent extends EventKind {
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
} satisfies Record<string, CallEvent>;
