import { LRUCache } from "lru-cache";
import { getOrInsert } from "../../../util/caches";

/** Where a tool stands in the columns of its catalog set. */
export interface Row {
  readonly columns: Columns | undefined;
  readonly row: number;
}

const MOST_COLUMNS = 64;

/**
 * What was worked out for the tools of a catalog set, one list for each kind of thing. Reading a list is several times
 * faster than visiting each tool's own objects, which lie all over the heap.
 */
export class Columns {
  readonly #lists = new LRUCache<string, unknown[]>({ max: MOST_COLUMNS });

  constructor(private readonly length: number) {}

  list(key: string): unknown[] {
    return getOrInsert(this.#lists, key, () => new Array<unknown>(this.length).fill(undefined));
  }
}

/**
 * Gives `make(tool)`, which is worked out once for each tool that has a row.
 *
 * @param key Names all that the value depends on, beside the tool and its names.
 */
export function byRow<T extends Row, V>(key: string, make: (tool: T) => V): (tool: T) => V {
  let columns: Columns | undefined;
  let list: (V | undefined)[] = [];
  return (tool) => {
    if (!tool.columns) return make(tool);
    if (tool.columns !== columns) list = (columns = tool.columns).list(key) as V[];
    return (list[tool.row] ??= make(tool));
  };
}
