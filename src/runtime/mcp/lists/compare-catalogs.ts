import isEqual from "lodash/isEqual";
import { prepareCatalog, type PreparedCatalog } from "../../../core/step/catalog";
import type { Catalog } from "../../../core/step/types";
import { getOrInsert } from "../../../util/caches";
import { NONE, type JsonObject } from "../../../util/json";

/** The items that differ between two lists, by the names that their server gives them. */
interface ListChanges {
  readonly added: string[];
  readonly removed: string[];
  /** Items whose definition differs in any way, even in a description or a hint. */
  readonly changed: string[];
}

/** The tools that differ between two catalogs. */
export interface CatalogChanges extends ListChanges {
  /** Present if a prompt differs. */
  readonly prompts?: ListChanges;
  /** Present if a resource template differs. A template is named by its `uriTemplate`. */
  readonly resourceTemplates?: ListChanges;
}

type NamedItems = ReadonlyMap<string, unknown>;

function compareLists(before: NamedItems, after: NamedItems): ListChanges {
  return {
    added: [...after.keys()].filter((name) => !before.has(name)),
    removed: [...before.keys()].filter((name) => !after.has(name)),
    changed: [...after.keys()].filter((name) => before.has(name) && !isEqual(before.get(name), after.get(name))),
  };
}

/** Items that share a name are compared together, so that none hides a change to another. */
function groupedBy(key: string, items: readonly JsonObject[] = NONE): NamedItems {
  const groups = new Map<string, JsonObject[]>();
  for (const item of items) getOrInsert(groups, typeof item[key] === "string" ? item[key] : "", () => []).push(item);
  return groups;
}

const hasChanges = ({ added, removed, changed }: ListChanges): boolean =>
  added.length + removed.length + changed.length > 0;

/** Compares two catalogs of one server, such as the vetted catalog and the current one. */
export function compareCatalogs(before: Catalog, after: Catalog): CatalogChanges {
  const compare = (itemsOf: (catalog: PreparedCatalog) => NamedItems): ListChanges =>
    compareLists(itemsOf(oldCatalog), itemsOf(newCatalog));
  const [oldCatalog, newCatalog] = [prepareCatalog(before), prepareCatalog(after)];
  const prompts = compare((catalog) => groupedBy("name", catalog.prompts));
  const resourceTemplates = compare((catalog) => groupedBy("uriTemplate", catalog.resourceTemplates));
  return {
    ...compare(({ records }) => new Map(records.map(({ name, definition }) => [name, definition]))),
    ...(hasChanges(prompts) && { prompts }),
    ...(hasChanges(resourceTemplates) && { resourceTemplates }),
  };
}
