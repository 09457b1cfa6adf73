import { getOrInsert, SmallCache } from "../../../util/caches";
import type { ServedServers } from "../../step/access-tools";
import type { PreparedCatalog } from "../../step/catalog";
import { nameTogether, type Naming, type NamingRules } from "../tools/mcp-naming";
import type { SourceTool } from "../tools/source-tool";

export type ServerCatalogs = ReadonlyMap<string, PreparedCatalog>;

/** The settings of a plan that decide which tools a catalog gives. */
export interface SourceOptions extends ServedServers {
  /** The server whose tools belong to apps. */
  readonly connectorServer: string | undefined;
}

/** The catalogs of one step's servers, with the cached work that depends on all of them together. */
export class CatalogSet {
  readonly bytes: number;
  /** False once the set has been evicted from the cache. */
  isCached = true;
  readonly #tools = new SmallCache<readonly (readonly SourceTool[])[]>();
  readonly #ofAll = new SmallCache<Naming>();
  readonly #ofSome = new SmallCache<Naming>();

  constructor(
    readonly id: number,
    private readonly servers: ServerCatalogs,
    private readonly toolsOf: (
      server: string,
      catalog: PreparedCatalog,
      options: SourceOptions,
    ) => readonly SourceTool[],
  ) {
    this.bytes = [...servers.values()].reduce((sum, { bytes }) => sum + bytes, 0);
  }

  toolsByServer(options: SourceOptions): readonly (readonly SourceTool[])[] {
    return getOrInsert(this.#tools, JSON.stringify(options), () =>
      [...this.servers].map(([server, catalog]) => this.toolsOf(server, catalog, options)),
    );
  }

  /** The names of the set's tools. The tools at the positions `leftOut` compete for no name. */
  naming(options: SourceOptions, rules: NamingRules, leftOut: readonly number[] = []): Naming {
    const key = JSON.stringify([options, rules]);
    const name = (without: ReadonlySet<number>): Naming => {
      const tools = this.toolsByServer(options).flat();
      return nameTogether(
        tools,
        [...tools.keys()].filter((index) => !without.has(index)),
        rules,
      );
    };
    const all = getOrInsert(this.#ofAll, key, () => name(new Set()));
    if (all.isIndependent || leftOut.length === 0) return all;
    return getOrInsert(this.#ofSome, `${key} ${leftOut.join()}`, () => name(new Set(leftOut)));
  }
}
