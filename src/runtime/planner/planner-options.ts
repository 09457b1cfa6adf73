import { checkOptions } from "../../util/errors";
import { toArray } from "../../util/json";
import { BOOLEAN, closed, unlessFunction, validator } from "../../util/validate";
import { inlineLayer, type LayerSpec } from "./load/layers";
import type { Toggles } from "../../core/policy/toggles";
import type { Step } from "../../core/step/types";
import type { Ranker } from "../../core/plan/search";

/** Gives the toggles for one step, as from a flag service or a tenant's row. If it throws, the plan fails. */
export type TogglesFunction<Attributes extends object = object> = (
  step: Step<Attributes>,
) => Toggles | Promise<Toggles>;

/** A file's path, the toggles themselves, or a function. */
export type TogglesSource<Attributes extends object = object> = string | Toggles | TogglesFunction<Attributes>;

/** A shipped pack's name, a pack's folder, a rule file's path, or an object with what such files hold. */
export type LayerSource = string | object;

export interface PlannerOptions<Attributes extends object = object> {
  /** Layers, left to right. The default is `codex-0.163`. */
  readonly rules?: LayerSource | readonly LayerSource[];
  /** In a list, later toggles win and `deny` and `ask` add up. */
  readonly toggles?: TogglesSource<Attributes> | readonly TogglesSource<Attributes>[];
  /** Ranks in place of BM25, for `plan.find` and `plan.answerFind`. It sees searchable tools only. */
  readonly search?: Ranker;
  /** Reload when a file changes. */
  readonly watch?: boolean;
  /** False runs json-rules-engine for every tool in every phase. The plans are the same, and far slower. */
  readonly cache?: boolean;
  /** The clock that scoped toggles run out by. It is read once a step. The default is `Date.now`. */
  readonly now?: () => number | Date;
  readonly shadow?: ShadowOptions;
}

/** A candidate policy, under which real steps are planned too. It changes no answer. */
export interface ShadowOptions {
  /** A whole stack. The default is the planner's own. */
  readonly rules?: LayerSource | readonly LayerSource[];
  /** In place of the planner's own, which are the default. */
  readonly toggles?: string | Toggles | readonly (string | Toggles)[];
  /** The share of steps, from 0 to 1. The default is 1. */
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
  checkOptions([...unlessFunction(["search"], options.search), ...unlessFunction(["now"], options.now)]);
}

/** @param name What diagnostics call the list. */
export function stackOf(rules: PlannerOptions["rules"], name: string): LayerSpec[] {
  return toArray<LayerSource>(rules).map((layer, index) =>
    typeof layer === "string" ? layer : inlineLayer(layer, `${name}[${index}]`),
  );
}
