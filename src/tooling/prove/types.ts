import type { ToolCall } from "../../core/plan/authorize";
import type { Outcome } from "../../core/policy/terms";
import type { Toggles } from "../../core/policy/toggles";
import type { Step } from "../../core/step/types";

/** The real planner has been run on it, and broke the invariant. */
export interface Counterexample {
  readonly step: Step;
  /** A key. */
  readonly tool: string;
  /** For `allowed`, unless the tool is hosted. */
  readonly call?: ToolCall;
  /** With `anyToggles`, or with `at`: all that are in force for the step, in place of the given ones. */
  readonly toggles?: Toggles;
  /** Where a scoped toggle has an end: a time at which it happens. */
  readonly at?: string;
}

export type ProofOutcome =
  | { readonly result: "proved" }
  | {
      readonly result: "refuted";
      readonly example: Counterexample;
      /** The planner's own, for people. */
      readonly explanation: string;
    }
  | { readonly result: "unknown"; readonly reason: string };

export type InvariantResult = ProofOutcome & {
  readonly name: string;
  readonly description: string;
  readonly never: Outcome;
};

export interface Proofs {
  readonly invariants: readonly InvariantResult[];
}

export interface ProofOptions {
  /** Prove them whatever toggles lie above the given ones. */
  readonly anyToggles?: boolean;
  /** For each invariant. Past it the result is `unknown`. The default is 60,000. */
  readonly timeoutMs?: number;
  /** Is called with each result as it is found. */
  readonly onResult?: (result: InvariantResult, done: number, total: number) => void;
}
