import type { ModelCalls } from "./model-calls";
import type { Run } from "./run";
import type { Sdk } from "./sdk";
import type { Plan } from "./types";

/** What a tool needs in order to send its calls through the policy. */
export interface Gate {
  readonly plan: Plan;
  readonly run: Run;
  readonly sdk: Sdk;
  readonly calls: ModelCalls;
  /** True if the tool serves the paused response of a saved run. */
  readonly isRestored: boolean;
  /** Takes the user's words from the run's input. A restored run starts its paused calls before any turn. */
  readonly noteInput: () => Promise<void>;
}
