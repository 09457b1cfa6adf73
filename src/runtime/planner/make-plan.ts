import { getOrInsert } from "../../util/caches";
import { newTexts } from "../../util/repeats";
import { PlanEngine, type PlanResult } from "../../core/engine";
import type { PolicySnapshot } from "../../core/policy/snapshot";
import { togglesFor } from "../../core/policy/toggles";
import type { PreparedCatalog } from "../../core/step/catalog";
import { readStep, type StepContext } from "../../core/step/context";
import type { Catalog } from "../../core/step/types";
import { ContentCaches } from "./content-caches";
import { Plan, type Shared } from "./plan";
import type { Ranker } from "../../core/plan/search";

/** A conversation repeats its request, and would repeat its warnings. */
function warningOnce(): Shared["warn"] {
  const isNew = newTexts(256);
  return (message) => {
    if (isNew(message)) process.emitWarning(message, "SpecplanWarning");
  };
}

/** The one way from a step to a plan. A planner has one, and so has each command that holds releases of its own. */
export class PlanMaker {
  readonly #core: PlanEngine;
  readonly #shared: Shared;
  /** A result that the core has kept gets the plan that it had, with all that this has worked out since. */
  readonly #plans = new WeakMap<PlanResult, Plan>();

  constructor(remembers?: boolean, ranker?: Ranker) {
    this.#core = new PlanEngine(remembers);
    this.#shared = { caches: new ContentCaches(), ranker, warn: warningOnce() };
  }

  prepareOnce(json: Catalog): PreparedCatalog {
    return this.#shared.caches.prepareOnce(json);
  }

  /** @param now The moment that scoped toggles are judged at. */
  async make(release: PolicySnapshot, step: unknown, now: number = Date.now()): Promise<Plan> {
    return this.planned(release, readStep(step), now);
  }

  /** The same for a step that has been read. */
  async planned(release: PolicySnapshot, context: StepContext, now: number): Promise<Plan> {
    const result = await this.#core.run(
      { ...release, toggles: togglesFor(release.toggles, context.data, now) },
      context,
    );
    return getOrInsert(this.#plans, result, () => new Plan(result, this.#shared));
  }
}
