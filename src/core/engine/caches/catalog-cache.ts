import { getOrInsert, SmallCache } from "../../../util/caches";
import { bounded } from "../../../util/caches";
import { MIB } from "../../../util/limits";
import type { PreparedCatalog } from "../../step/catalog";
import { mcpTools, type SourceTool } from "../tools/source-tool";
import { CatalogSet, type ServerCatalogs } from "./catalog-set";
import { ResultCache } from "./result-cache";

/**
 * The caches that depend on catalogs. A catalog's own entries live as long as the catalog, and the rest are evicted
 * when least recently used.
 */
export class CatalogCache {
  readonly results = new ResultCache();
  readonly #catalogs = new WeakMap<
    PreparedCatalog,
    { readonly id: number; readonly tools: SmallCache<SourceTool[]> }
  >();
  readonly #sets = bounded<CatalogSet>(64, 32 * MIB, (gone) => this.results.evict(gone));
  #count = 0;

  #entryOf(catalog: PreparedCatalog): { readonly id: number; readonly tools: SmallCache<SourceTool[]> } {
    return getOrInsert(this.#catalogs, catalog, () => ({ id: this.#count++, tools: new SmallCache() }));
  }

  /** @param isReusable False if the catalogs were copied for this step alone, so that no later step can have them. */
  setOf(servers: ServerCatalogs, isReusable: boolean): CatalogSet {
    const make = (): CatalogSet =>
      new CatalogSet(this.#count++, servers, (server, catalog, hostsApps) =>
        getOrInsert(this.#entryOf(catalog).tools, `${hostsApps} ${server}`, () => mcpTools(server, catalog, hostsApps)),
      );
    if (!isReusable) return make();
    return getOrInsert(
      this.#sets,
      JSON.stringify([...servers].map(([name, catalog]) => [name, this.#entryOf(catalog).id])),
      make,
    );
  }
}
