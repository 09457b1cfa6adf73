import { bounded } from "../../../util/caches";
import { MIB } from "../../../util/limits";
import { createRepeatFilter } from "../../../util/repeat-filter";
import type { PlanResult } from "../result";
import type { CatalogSet } from "./catalog-set";

/** About how many bytes a result holds for each tool, beside the catalog's own. */
const BYTES_PER_TOOL = 400;

interface CachedResult {
  readonly result: PlanResult;
  readonly set: CatalogSet;
  readonly bytes: number;
}

/**
 * The results of earlier steps. Most new steps never repeat, and to cache all of their results would add a quarter to
 * the planning time. So a result enters the large cache only once its step has been seen twice.
 */
export class ResultCache {
  readonly #latest = bounded<CachedResult>(2, 128 * MIB);
  readonly #repeated = bounded<CachedResult>(512, 128 * MIB);
  readonly #isNew = createRepeatFilter(4_096);

  get(set: CatalogSet, key: string): PlanResult | undefined {
    const slot = `${set.id} ${key}`;
    const again = this.#latest.get(slot);
    if (again && this.#latest.delete(slot)) this.#repeated.set(slot, again);
    return this.#repeated.get(slot)?.result;
  }

  /** @param bytes The size of the step, without its catalogs. */
  add(set: CatalogSet, key: string, result: PlanResult, bytes: number): void {
    const slot = `${set.id} ${key}`;
    const entry = { result, set, bytes: bytes + set.bytes + BYTES_PER_TOOL * result.tools.length };
    const cache = this.#isNew(slot) ? this.#latest : this.#repeated;
    if (set.isCached) cache.set(slot, entry);
  }

  /** A result keeps its catalogs in memory, so it is evicted when their set is. */
  evict(evicted: CatalogSet): void {
    evicted.isCached = false;
    for (const cache of [this.#latest, this.#repeated])
      for (const [slot, { set }] of [...cache.entries()]) if (set === evicted) cache.delete(slot);
  }
}
