import { getOrInsert, SmallCache } from "../../../util/caches";
import { MIB } from "../../../util/limits";
import type { PreparedCatalog } from "../../step/catalog";
import { mcpTools, type SourceTool } from "../source-tool";
import { bounded } from "../../../util/caches";
import { CatalogSet, type Servers } from "./catalog-set";
import { Results } from "./results";

/** All that is remembered about catalogs. What concerns one catalog goes with it, and the rest when it is least used. */
export class CatalogCache {
  readonly results = new Results();
  readonly #catalogs = new WeakMap<
    PreparedCatalog,
    { readonly id: number; readonly tools: SmallCache<SourceTool[]> }
  >();
  readonly #sets = bounded<CatalogSet>(64, 32 * MIB, (gone) => this.results.forget(gone));
  #count = 0;

  #entryOf(catalog: PreparedCatalog): { readonly id: number; readonly tools: SmallCache<SourceTool[]> } {
    return getOrInsert(this.#catalogs, catalog, () => ({ id: this.#count++, tools: new SmallCache() }));
  }

  /** @param willReturn False if the catalogs were copied for this step alone. */
  setOf(servers: Servers, willReturn: boolean): CatalogSet {
    const make = (): CatalogSet =>
      new CatalogSet(this.#count++, servers, (server, catalog, frontsApps) =>
        getOrInsert(this.#entryOf(catalog).tools, `${frontsApps} ${server}`, () =>
          mcpTools(server, catalog, frontsApps),
        ),
      );
    if (!willReturn) return make();
    return getOrInsert(
      this.#sets,
      JSON.stringify([...servers].map(([name, catalog]) => [name, this.#entryOf(catalog).id])),
      make,
    );
  }
}
