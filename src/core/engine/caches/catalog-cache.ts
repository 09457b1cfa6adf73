import { getOrInsert, SmallCache } from "../../../util/caches";
import { bounded } from "../../../util/caches";
import { MIB } from "../../../util/limits";
import { isAccessTool } from "../../step/access-tools";
import type { PreparedCatalog } from "../../step/catalog";
import { mcpTools, type SourceTool } from "../tools/source-tool";
import { CatalogSet, type ServerCatalogs, type SourceOptions } from "./catalog-set";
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

  /** Access tools come first, so that a listed tool with the same name counts as the repeat. */
  #toolsOf(server: string, catalog: PreparedCatalog, options: SourceOptions): SourceTool[] {
    const hostsApps = server === options.connectorServer;
    const access = catalog.accessRecords.filter(({ name }) => isAccessTool({ server, rawName: name }, options));
    const key = `${hostsApps} ${access.map(({ name }) => name).join()} ${server}`;
    return getOrInsert(this.#entryOf(catalog).tools, key, () =>
      mcpTools(server, { records: [...access, ...catalog.records], instructions: catalog.instructions }, hostsApps),
    );
  }

  /** @param isReusable False if the catalogs were copied for this step alone, so that no later step can have them. */
  setOf(servers: ServerCatalogs, isReusable: boolean): CatalogSet {
    const make = (): CatalogSet =>
      new CatalogSet(this.#count++, servers, (server, catalog, options) => this.#toolsOf(server, catalog, options));
    if (!isReusable) return make();
    return getOrInsert(
      this.#sets,
      JSON.stringify([...servers].map(([name, catalog]) => [name, this.#entryOf(catalog).id])),
      make,
    );
  }
}
