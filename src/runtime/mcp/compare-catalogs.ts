import isEqual from "lodash/isEqual";
import { prepareCatalog } from "../../core/step/catalog";
import type { Catalog } from "../../core/step/types";

/** Raw names. */
export interface CatalogChanges {
  readonly added: string[];
  readonly removed: string[];
  /** Anything in the definition differs, a description or a hint included. */
  readonly changed: string[];
}

/** What a server offers now that it did not when its catalog was vetted. */
export function compareCatalogs(before: Catalog, after: Catalog): CatalogChanges {
  const byName = (catalog: Catalog): Map<string, object> =>
    new Map(prepareCatalog(catalog).records.map(({ name, definition }) => [name, definition]));
  const [was, is] = [byName(before), byName(after)];
  return {
    added: [...is.keys()].filter((name) => !was.has(name)),
    removed: [...was.keys()].filter((name) => !is.has(name)),
    changed: [...is.keys()].filter((name) => was.has(name) && !isEqual(was.get(name), is.get(name))),
  };
}
