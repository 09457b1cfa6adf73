import { LRUCache } from "lru-cache";
import { getOrInsert, SmallCache } from "../../common/caches";
import { digest } from "../../common/hash";
import { SearchIndex, searchDocument, type SearchDocument } from "../../specs/search-index";
import type { ToolSpec } from "../../specs/tool-spec";
import type { PreparedCatalog } from "../../step/catalog";
import type { PlannedTool } from "../result";
import { mcpTools, type SourceTool } from "../source-tool";
import { CatalogSet, type Servers } from "./catalog-set";

const MIB = 1024 * 1024;

/** A cache of at most `max` values and `maxSize` bytes. A value that is larger than that is kept alone. */
function bounded<V extends object>(max: number, maxSize: number, bytesOf: (value: V) => number): LRUCache<string, V> {
  return new LRUCache({ max, maxSize, sizeCalculation: (value) => Math.min(maxSize, 1 + bytesOf(value)) });
}

/** All that is remembered about catalogs. What concerns one catalog goes with it, and the rest when it is least used. */
export class CatalogCache {
  readonly #catalogs = new WeakMap<
    PreparedCatalog,
    { readonly id: number; readonly tools: SmallCache<SourceTool[]> }
  >();
  readonly #documents = new WeakMap<ToolSpec, SearchDocument>();
  readonly #sets = bounded<CatalogSet>(64, 32 * MIB, ({ bytes }) => bytes);
  readonly #indexes = bounded<SearchIndex>(64, 32 * MIB, ({ bytes }) => bytes);
  #count = 0;

  #entryOf(catalog: PreparedCatalog): { readonly id: number; readonly tools: SmallCache<SourceTool[]> } {
    return getOrInsert(this.#catalogs, catalog, () => ({ id: this.#count++, tools: new SmallCache() }));
  }

  /** @param willReturn False if the catalogs were copied for this step alone. */
  setOf(servers: Servers, willReturn: boolean): CatalogSet {
    const make = (): CatalogSet =>
      new CatalogSet(servers, (server, catalog, frontsApps) =>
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

  /** By content, so that plans with the same searchable tools share one index and a denied tool never affects a score. */
  searchIndex(tools: readonly PlannedTool[]): SearchIndex {
    const documents = tools.map((tool) => getOrInsert(this.#documents, tool.spec!, () => searchDocument(tool)));
    return getOrInsert(
      this.#indexes,
      digest(documents.map((each) => each.digest).join(""), 64),
      () => new SearchIndex(documents),
    );
  }
}
