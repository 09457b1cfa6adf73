import type { Toggles } from "../../core/policy/toggles";
import type { Step } from "../../core/step/types";
import { checkOptions } from "../../util/errors";
import { toArray } from "../../util/json";
import { BOOLEAN, closed, checkOptionalFunction, validator } from "../../util/validate";
import { inlineLayer, type LayerSpec } from "./load/layers";
import type { Ranker } from "./search/tool-search";

/** Returns the toggles for one step, for example from a feature flag service. If it throws, the plan fails. */
export type TogglesFunction<Attributes extends object = object> = (
  step: Step<Attributes>,
) => Toggles | Promise<Toggles>;

/** The path of a toggles file, a toggles object, or a function that returns one. */
export type TogglesSource<Attributes extends object = object> = string | Toggles | TogglesFunction<Attributes>;

/** A shipped pack's name, a pack's folder, a rule file's path, or an object with the content of such files. */
export type LayerSource = string | object;

export interface PlannerOptions<Attributes extends object = object> {
  /** The layers of the policy, applied left to right. The default is `codex-0.163`. */
  readonly rules?: LayerSource | readonly LayerSource[];
  /** If a list is given, later toggles override earlier ones, except that the `deny` and `ask` lists are combined. */
  readonly toggles?: TogglesSource<Attributes> | readonly TogglesSource<Attributes>[];
  /** Replaces BM25 as the ranking for `plan.find` and `plan.answerFind`. It receives only searchable tools. */
  readonly search?: Ranker;
  /** If true, the policy is reloaded when one of its files changes. */
  readonly watch?: boolean;
  /**
   * If false, json-rules-engine runs for every tool in every phase. The plans are the same, but planning is far slower.
   */
  readonly cache?: boolean;
  /** The clock that decides when scoped toggles expire. It is read once for each step. The default is `Date.now`. */
  readonly now?: () => number | Date;
  readonly shadow?: ShadowOptions;
}

/**
 * A candidate policy. Real steps are also planned under it, to report what would change. It never affects a real plan.
 */
export interface ShadowOptions {
  /** All the layers of the candidate. The default is the planner's `rules`. */
  readonly rules?: LayerSource | readonly LayerSource[];
  /** The candidate's toggles. The default is the planner's toggles. */
  readonly toggles?: string | Toggles | readonly (string | Toggles)[];
  /** The fraction of steps to plan under the candidate, from 0 to 1. The default is 1. */
  readonly sample?: number;
}

const SOURCES = { type: ["string", "object", "array"], items: { type: ["string", "object"] } };
const SHADOW = closed({ rules: SOURCES, toggles: SOURCES, sample: { type: "number", minimum: 0, maximum: 1 } });
const validate = validator(
  closed({ rules: SOURCES, toggles: {}, search: {}, watch: BOOLEAN, cache: BOOLEAN, now: {}, shadow: SHADOW }),
);

/** @throws SpecplanError */
export function checkPlannerOptions(options: PlannerOptions): void {
  checkOptions(validate(options));
  checkOptions([...checkOptionalFunction(["search"], options.search), ...checkOptionalFunction(["now"], options.now)]);
}

/**
 * Converts a `rules` option to a list of layers.
 *
 * @param name The option's name, for diagnostics.
 */
export function stackOf(rules: PlannerOptions["rules"], name: string): LayerSpec[] {
  return toArray<LayerSource>(rules).map((layer, index) =>
    typeof layer === "string" ? layer : inlineLayer(layer, `${name}[${index}]`),
  );
}
