import { getOrInsert, SmallCache } from "../../common/caches";
import type { PreparedCatalog } from "../../step/catalog";
import { nameTogether, type Naming, type NamingRules } from "../mcp-naming";
import type { SourceTool } from "../source-tool";

export type Servers = ReadonlyMap<string, PreparedCatalog>;

/** The catalogs of one step's servers, with the work that depends on all of them together. */
export class CatalogSet {
  readonly bytes: number;
  readonly #tools = new SmallCache<readonly (readonly SourceTool[])[]>();
  readonly #ofAll = new SmallCache<Naming>();
  readonly #ofSome = new SmallCache<Naming>();

  constructor(
    private readonly servers: Servers,
    private readonly toolsOf: (server: string, catalog: PreparedCatalog, frontsApps: boolean) => readonly SourceTool[],
  ) {
    this.bytes = [...servers.values()].reduce((sum, { bytes }) => sum + bytes, 0);
  }

  toolsByServer(appsServer: string | undefined): readonly (readonly SourceTool[])[] {
    return getOrInsert(this.#tools, JSON.stringify([appsServer]), () =>
      [...this.servers].map(([server, catalog]) => this.toolsOf(server, catalog, server === appsServer)),
    );
  }

  /** @param isSelected Takes a tool's place among all of the set's. Only the selected ones compete for names. */
  name(appsServer: string | undefined, rules: NamingRules, isSelected: (index: number) => boolean): Naming["tools"] {
    const key = JSON.stringify([appsServer, rules]);
    const name = (pick: (index: number) => boolean): Naming => {
      const tools = this.toolsByServer(appsServer).flat();
      return nameTogether(tools, [...tools.keys()].filter(pick), rules);
    };
    const all = getOrInsert(this.#ofAll, key, () => name(() => true));
    const selected = all.tools.filter(({ index }) => isSelected(index));
    if (all.isIndependent || selected.length === all.tools.length) return selected;
    const leftOut = all.tools.map(({ index }) => index).filter((index) => !isSelected(index));
    return getOrInsert(this.#ofSome, `${key} ${leftOut.join()}`, () => name(isSelected)).tools;
  }
}
