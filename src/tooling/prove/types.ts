import type { ToolCall } from "../../core/plan/authorize";
import type { InvariantOutcome, Value } from "../../core/policy/terms";
import type { Toggles } from "../../core/policy/toggles";
import type { Step } from "../../core/step/types";

/** The state of the conversation in which an example's call is made. Null stands for a value that is unknown. */
export interface ExampleHistory {
  /** The facts with `calls` or `notFrom`, as rules read them. A count or a sum includes the call. */
  readonly facts: Readonly<Record<string, Value | null>>;
  readonly labels?: readonly string[] | null;
  /** The labels that were added only because a fact was unknown. */
  readonly labelsInDoubt?: readonly string[];
  readonly userMessages?: readonly string[];
}

/** An input that violates an invariant. It has been replayed on the real planner. */
export interface Counterexample {
  readonly step: Step;
  /** The key of the tool that violates the invariant. */
  readonly tool: string;
  /** The call that is allowed. Set for an invariant about `allowed`, unless the tool is hosted. */
  readonly call?: ToolCall;
  /** Set if the invariant or the call's rules read a history fact, `notFrom` or the labels. */
  readonly history?: ExampleHistory;
  /**
   * Set with `anyToggles` or with `at`: all the toggles in force for the step. Use them in place of the given toggles.
   */
  readonly toggles?: Toggles;
  /** Set if a scoped toggle expires: a time at which the violation happens. */
  readonly at?: string;
}

export type ProofOutcome =
  | { readonly result: "proved" }
  | {
      readonly result: "refuted";
      readonly example: Counterexample;
      /** The planner's explanation of the tool or the call, for people to read. */
      readonly explanation: string;
    }
  | {
      /** Nothing could meet the invariant's conditions, so the invariant claims nothing. */
      readonly result: "vacuous";
      /** The comparisons that are the cause. */
      readonly reason: string;
    }
  | {
      readonly result: "unknown";
      /** What the prover could not decide, and what to change. */
      readonly reason: string;
    };

export type InvariantResult = ProofOutcome & {
  readonly name: string;
  readonly description: string;
  readonly never: InvariantOutcome;
  /** Set if the conditions hold values that can never match, so that the invariant may claim less than was meant. */
  readonly warnings?: readonly string[];
};

export interface Proofs {
  readonly invariants: readonly InvariantResult[];
}

export interface ProofOptions {
  /** If true, proves the invariants whatever toggles are added on top of the given ones. */
  readonly anyToggles?: boolean;
  /** The time limit for each invariant, after which its result is `unknown`. The default is 60,000. */
  readonly timeoutMs?: number;
  /** Called with each result as soon as it is known. */
  readonly onResult?: (result: InvariantResult, done: number, total: number) => void;
}
