import isEqual from "lodash/isEqual";
import { prepareCatalog } from "../../core/step/catalog";
import type { Catalog } from "../../core/step/types";

/** The tools that differ between two catalogs, by the names that their server gives them. */
export interface CatalogChanges {
  readonly added: string[];
  readonly removed: string[];
  /** Tools whose definition differs in any way, even in a description or a hint. */
  readonly changed: string[];
}

/** Compares two catalogs of one server, such as the vetted catalog and the current one. */
export function compareCatalogs(before: Catalog, after: Catalog): CatalogChanges {
  const byName = (catalog: Catalog): Map<string, object> =>
    new Map(prepareCatalog(catalog).records.map(({ name, definition }) => [name, definition]));
  const [oldTools, newTools] = [byName(before), byName(after)];
  return {
    added: [...newTools.keys()].filter((name) => !oldTools.has(name)),
    removed: [...oldTools.keys()].filter((name) => !newTools.has(name)),
    changed: [...newTools.keys()].filter(
      (name) => oldTools.has(name) && !isEqual(oldTools.get(name), newTools.get(name)),
    ),
  };
}
