import { MIB } from "../../../util/limits";
import { newTexts } from "../../../util/repeats";
import type { PlanResult } from "../result";
import { bounded } from "../../../util/caches";
import type { CatalogSet } from "./catalog-set";

/** About what a result holds for each tool, beside the catalog's own bytes. */
const BYTES_PER_TOOL = 400;

interface Finished {
  readonly result: PlanResult;
  readonly set: CatalogSet;
  readonly bytes: number;
}

/**
 * The results of earlier steps. Most new steps never come again, and keeping theirs would cost a quarter of the time
 * that planning takes. So a result is held only briefly, unless its step has been seen before.
 */
export class Results {
  readonly #latest = bounded<Finished>(2, 128 * MIB);
  readonly #repeated = bounded<Finished>(512, 128 * MIB);
  readonly #isNew = newTexts(4_096);

  get(set: CatalogSet, key: string): PlanResult | undefined {
    const slot = `${set.id} ${key}`;
    const again = this.#latest.get(slot);
    if (again && this.#latest.delete(slot)) this.#repeated.set(slot, again);
    return this.#repeated.get(slot)?.result;
  }

  /** @param bytes What the step held beside its catalogs. */
  add(set: CatalogSet, key: string, result: PlanResult, bytes: number): void {
    const slot = `${set.id} ${key}`;
    const finished = { result, set, bytes: bytes + set.bytes + BYTES_PER_TOOL * result.tools.length };
    const cache = this.#isNew(slot) ? this.#latest : this.#repeated;
    if (set.isKept) cache.set(slot, finished);
  }

  /** A result holds on to its catalogs, so it goes when their set does. */
  forget(gone: CatalogSet): void {
    gone.isKept = false;
    for (const cache of [this.#latest, this.#repeated])
      for (const [slot, { set }] of [...cache.entries()]) if (set === gone) cache.delete(slot);
  }
}
