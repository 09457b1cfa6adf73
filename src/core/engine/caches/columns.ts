import { LRUCache } from "lru-cache";
import { getOrInsert } from "../../../util/caches";

/** A tool's row in the columns of its catalog set. */
export interface ColumnRow {
  readonly columns: Columns | undefined;
  readonly row: number;
}

const MOST_COLUMNS = 64;

/**
 * Cached values for the tools of a catalog set, stored by column: one array for each kind of value. Reading an array is
 * several times faster than visiting each tool's own objects, which are scattered over the heap.
 */
export class Columns {
  readonly #lists = new LRUCache<string, unknown[]>({ max: MOST_COLUMNS });

  constructor(private readonly length: number) {}

  list(key: string): unknown[] {
    return getOrInsert(this.#lists, key, () => new Array<unknown>(this.length).fill(undefined));
  }
}

/**
 * Memoizes `make` for the tools that have a row.
 *
 * @param key Must cover all that the value depends on, beside the tool and its names.
 */
export function byRow<T extends ColumnRow, V>(key: string, make: (tool: T) => V): (tool: T) => V {
  let columns: Columns | undefined;
  let list: (V | undefined)[] = [];
  return (tool) => {
    if (!tool.columns) return make(tool);
    if (tool.columns !== columns) list = (columns = tool.columns).list(key) as V[];
    return (list[tool.row] ??= make(tool));
  };
}
