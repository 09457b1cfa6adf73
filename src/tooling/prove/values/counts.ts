import uniqBy from "lodash/uniqBy";
import { isCounted } from "../../../core/policy/readings";
import { isObject, own, toArray, type JsonObject } from "../../../util/json";
import { plus, variable, ZERO, type Num } from "../logic/formula";
import type { Solution } from "../solution";

const MAX_ITEMS = 2_000;

/**
 * The values worth trying for a key: those that its schema allows, or else those that a `where` names and one other.
 */
function valuesOf(key: string, wheres: readonly JsonObject[], schema: JsonObject): readonly unknown[] {
  const given = isObject(schema.properties) ? (own(schema.properties, key) as JsonObject | undefined) : undefined;
  if (!given && schema.additionalProperties === false) return [];
  const asked = wheres.flatMap((where) => toArray(own(where, key)));
  return (
    (given?.enum as unknown[] | undefined) ??
    (given?.type === "boolean" ? [true, false] : [...asked, `not ${asked.join()}`])
  );
}

/**
 * The size of a symbolic list or object, as one variable for each class of items that the `where` filters tell apart.
 */
export class ItemCounts {
  readonly #kinds: { readonly item: unknown; readonly size: Num }[];

  /** @param schema The schema of one item. */
  constructor(wheres: readonly JsonObject[], schema: JsonObject) {
    const keys = [...new Set(wheres.flatMap(Object.keys))];
    const objects = keys.reduce<JsonObject[]>(
      (items, key, at) => {
        const soFar = wheres.map((where) =>
          Object.fromEntries(Object.entries(where).filter(([name]) => keys.indexOf(name) <= at)),
        );
        const longer = valuesOf(key, wheres, schema).flatMap((value) =>
          items.map((item) => ({ ...item, [key]: value })),
        );
        return uniqBy([...items, ...longer], (item) => soFar.map((where) => isCounted(item, where)).join());
      },
      [{}],
    );
    const items = schema.type === "object" || wheres.length === 0 ? objects : [...objects, 0];
    const required = Object.fromEntries(toArray(schema.required as string[] | undefined).map((key) => [key, "x"]));
    this.#kinds = items.map((item) => ({
      item: isObject(item) ? { ...required, ...item } : item,
      size: variable("natural"),
    }));
  }

  of(where: JsonObject | undefined): Num {
    return this.#kinds.reduce((sum, { item, size }) => (isCounted(item, where) ? plus(sum, size) : sum), ZERO);
  }

  items(solution: Solution): unknown[] {
    return this.#kinds.flatMap(({ item, size }) => repeated(item, solution.number(size)));
  }
}

export const repeated = <T>(item: T, times: number): T[] =>
  Array<T>(Math.max(0, Math.min(times, MAX_ITEMS))).fill(item);
