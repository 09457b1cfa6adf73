import { PlanEngine, type PlanResult } from "../../core/engine";
import type { Policy } from "../../core/policy/model";
import type { PolicySnapshot } from "../../core/policy/snapshot";
import { togglesFor } from "../../core/policy/toggles";
import type { PreparedCatalog } from "../../core/step/catalog";
import { readStep, type StepContext } from "../../core/step/context";
import type { Catalog } from "../../core/step/types";
import { getOrInsert } from "../../util/caches";
import { createRepeatFilter } from "../../util/repeat-filter";
import { ContentCaches } from "./content-caches";
import { Plan, type PlanServices } from "./plan";
import type { Ranker } from "./search/tool-search";

/** Emits each distinct warning once. Every request of a conversation would otherwise repeat the same warnings. */
function warnOnce(): PlanServices["warn"] {
  const isNew = createRepeatFilter(256);
  return (message) => {
    if (isNew(message)) process.emitWarning(message, "SpecplanWarning");
  };
}

const snapshots = new WeakMap<Plan, PolicySnapshot>();

/** The snapshot that the plan was made under, with the toggles that applied to its step. */
export const snapshotUsedBy = (plan: Plan): PolicySnapshot => snapshots.get(plan)!;

/** The policy that the plan was made under. */
export const policyOf = (plan: Plan): Policy => snapshotUsedBy(plan).policy;

/**
 * Turns a step and a policy snapshot into a `Plan`. Each planner has a `PlanMaker`, and so does each command that loads
 * its own snapshots.
 */
export class PlanMaker {
  readonly #engine: PlanEngine;
  readonly #services: PlanServices;
  /** When the engine returns a cached result, its `Plan` is reused too, with everything that it has computed lazily. */
  readonly #plans = new WeakMap<PlanResult, Plan>();

  /** @param cache False turns the engine's caches off, as `PlannerOptions.cache` does. */
  constructor(cache?: boolean, ranker?: Ranker) {
    this.#engine = new PlanEngine(cache);
    this.#services = { caches: new ContentCaches(), ranker, warn: warnOnce() };
  }

  prepareOnce(json: Catalog): PreparedCatalog {
    return this.#services.caches.prepareOnce(json);
  }

  /** @param now The time that decides which scoped toggles have expired. */
  async make(snapshot: PolicySnapshot, step: unknown, now: number = Date.now()): Promise<Plan> {
    return this.makeFromContext(snapshot, readStep(step), now);
  }

  /** Like `make`, for a step that `readStep` has already validated. */
  async makeFromContext(snapshot: PolicySnapshot, context: StepContext, now: number): Promise<Plan> {
    const ofStep = { ...snapshot, toggles: togglesFor(snapshot.toggles, context.data, now) };
    const result = await this.#engine.run(ofStep, context);
    return getOrInsert(this.#plans, result, () => {
      const plan = new Plan(result, this.#services);
      snapshots.set(plan, ofStep);
      return plan;
    });
  }
}
