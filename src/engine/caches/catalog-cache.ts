import { getOrInsert, SmallCache } from "../../common/caches";
import { digest } from "../../common/hash";
import { MIB } from "../../common/limits";
import { SchemaCheck } from "../../specs/schema-check";
import { SearchIndex, searchDocument, type SearchDocument } from "../../specs/search-index";
import type { ToolSpec } from "../../specs/tool-spec";
import { prepareCatalog, type PreparedCatalog } from "../../step/catalog";
import type { Catalog } from "../../step/types";
import type { PlannedTool } from "../result";
import { mcpTools, type SourceTool } from "../source-tool";
import { bounded } from "./bounded";
import { CatalogSet, type Servers } from "./catalog-set";
import { Results } from "./results";

/** All that is remembered about catalogs. What concerns one catalog goes with it, and the rest when it is least used. */
export class CatalogCache {
  readonly results = new Results();
  readonly #catalogs = new WeakMap<
    PreparedCatalog,
    { readonly id: number; readonly tools: SmallCache<SourceTool[]> }
  >();
  readonly #documents = new WeakMap<ToolSpec, SearchDocument>();
  readonly #specChecks = new WeakMap<ToolSpec, SchemaCheck>();
  readonly #checks = bounded<SchemaCheck>(2_048, 8 * MIB);
  readonly #sent = bounded<PreparedCatalog>(256, 16 * MIB);
  readonly #sets = bounded<CatalogSet>(64, 32 * MIB, (gone) => this.results.forget(gone));
  readonly #indexes = bounded<SearchIndex>(64, 32 * MIB);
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

  /** A catalog that was parsed from JSON, prepared once for all the times that the same JSON comes. */
  prepareOnce(json: Catalog): PreparedCatalog {
    return getOrInsert(this.#sent, digest(JSON.stringify(json), 64), () => prepareCatalog(json));
  }

  /** By content too, since a tool that is not prepared comes anew with each step. */
  schemaCheck(spec: ToolSpec): SchemaCheck {
    return getOrInsert(this.#specChecks, spec, () => {
      const json = JSON.stringify(spec.ownSchema);
      return getOrInsert(this.#checks, digest(json, 64), () => new SchemaCheck(spec.ownSchema, json));
    });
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
