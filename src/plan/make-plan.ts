import { getOrInsert } from "../common/caches";
import { newTexts } from "../common/repeats";
import { Core, type Result } from "../engine";
import type { Release } from "../policy/store";
import { togglesFor } from "../policy/toggles";
import type { PreparedCatalog } from "../step/catalog";
import { readStep, type Context } from "../step/context";
import type { Catalog } from "../step/types";
import { Plan, type Shared } from "./plan";
import type { Ranker } from "./search";

/** A conversation repeats its request, and would repeat its warnings. */
function warningOnce(): Shared["warn"] {
  const isNew = newTexts(256);
  return (message) => {
    if (isNew(message)) process.emitWarning(message, "SpecplanWarning");
  };
}

/** The one way from a step to a plan. A planner has one, and so has each command that holds releases of its own. */
export class PlanMaker {
  readonly #core: Core;
  readonly #shared: Shared;
  /** A result that the core has kept gets the plan that it had, with all that this has worked out since. */
  readonly #plans = new WeakMap<Result, Plan>();

  constructor(remembers?: boolean, ranker?: Ranker) {
    this.#core = new Core(remembers);
    this.#shared = { catalogs: this.#core.catalogs, ranker, warn: warningOnce() };
  }

  prepareOnce(json: Catalog): PreparedCatalog {
    return this.#core.catalogs.prepareOnce(json);
  }

  /** @param now The moment that scoped toggles are judged at. */
  async make(release: Release, step: unknown, now = Date.now()): Promise<Plan> {
    return this.planned(release, readStep(step), now);
  }

  /** The same for a step that has been read. */
  async planned(release: Release, context: Context, now: number): Promise<Plan> {
    const result = await this.#core.run(
      { ...release, toggles: togglesFor(release.toggles, context.data, now) },
      context,
    );
    return getOrInsert(this.#plans, result, () => new Plan(result, this.#shared));
  }
}
