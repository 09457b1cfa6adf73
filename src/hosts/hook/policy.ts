// The hook's policy. A hook that has run for hours must decide as one that has just started would, so the files are
// checked at each event, and an invalid file blocks calls where a server would keep its last good policy.
import { resolve } from "node:path";
import type { Step } from "../../core/step/types";
import { readStepFile } from "../../runtime/planner/load/step-file";
import { Planner } from "../../runtime/planner/planner";
import { toArray } from "../../util/json";

/** The pack that goes under the user's layers. */
export const HOOK_PACK = "coding-agent";

export interface HookPolicyOptions {
  readonly rules: readonly string[];
  readonly toggles: readonly string[];
  /** A file with the step's other keys, such as `attributes`, or catalogs that describe MCP tools. */
  readonly step?: string;
}

export interface LoadedPolicy {
  readonly planner: Planner;
  readonly step: Step;
  /** The absolute path of each file that decides calls, apart from the shipped packs. */
  readonly files: readonly string[];
}

export class HookPolicy {
  #planner: Planner | undefined;

  constructor(private readonly options: HookPolicyOptions) {}

  /** @throws SpecplanError if a file cannot be read, or is invalid. */
  current(): LoadedPolicy {
    const { rules, toggles, step } = this.options;
    if (!this.#planner || this.#planner.isOutdated)
      this.#planner = new Planner({ rules: [HOOK_PACK, ...rules], toggles: [...toggles] });
    const own = this.#planner.snapshot.policy.layers.filter(({ shipped }) => !shipped);
    const files = [...own.flatMap(({ documents }) => documents.map(({ file }) => file)), ...toggles, ...toArray(step)];
    return {
      planner: this.#planner,
      step: step === undefined ? {} : readStepFile(step),
      files: files.map((file) => resolve(file)),
    };
  }
}
