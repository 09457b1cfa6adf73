import { matchesAny } from "../common/glob";
import { isObject, type JsonObject } from "../common/json";
import type { Fact, Layer, Place, Policy, Shadow } from "./model";
import { VALUE_PREFIX } from "./terms";

const STOCK = " (stock)";

/** The name under which a shipped declaration goes on, once a layer has taken its own. */
export const stockName = (name: string): string => name + STOCK;

export const plainName = (name: string): string => (name.endsWith(STOCK) ? name.slice(0, -STOCK.length) : name);

/** The fact that the core or a shipped pack means by this name. */
export function stockFact({ facts }: Pick<Policy, "facts">, name: string): Fact {
  return (facts.get(stockName(name)) ?? facts.get(name))!;
}

function declarationsIn(layer: Layer): Shadow[] {
  return layer.documents.flatMap((document) => {
    const body = document.value as Record<string, JsonObject | undefined>;
    const at = (...path: Place["path"]): Place => ({ layer, document, path });
    const each = (key: string, kind: Shadow["kind"], prefix = ""): Shadow[] =>
      Object.entries(body[key] ?? {}).flatMap(([name, item]) =>
        isObject(item) ? [{ kind, name: prefix + name, place: at(key, name) }] : [],
      );
    const listed = (key: string, kind: Shadow["kind"]): Shadow[] =>
      Object.values(body[key] ?? {}).flatMap((item, index) =>
        isObject(item) ? [{ kind, name: String(item.name), place: at(key, index, "name") }] : [],
      );
    return [
      ...each("facts", "fact"),
      ...each("values", "fact", VALUE_PREFIX),
      ...each("conditions", "condition"),
      ...listed("phases", "phase"),
      ...listed("rules", "rule"),
    ];
  });
}

/**
 * A shipped pack lists under `yields` the names that it took up after users could have. A layer that declares one of
 * them does not replace the pack's: each side keeps its own.
 */
export class Shadows {
  readonly all: readonly Shadow[];
  readonly #taken: ReadonlySet<string>;

  constructor(layers: readonly Layer[]) {
    const yielded = layers.flatMap(({ shipped, documents }) =>
      shipped ? ((documents[0]?.value as { yields?: string[] } | undefined)?.yields ?? []) : [],
    );
    const declared = layers.flatMap((layer) => (layer.shipped ? [] : declarationsIn(layer)));
    this.all = declared.filter(({ kind, name }) => matchesAny(`${kind} ${name}`, yielded));
    this.#taken = new Set(this.all.map(({ kind, name }) => `${kind} ${name}`));
  }

  /** What a name stands for, in a shipped pack or the core, or else in a user's layer. */
  resolve(kind: string, name: string, { shipped }: Pick<Layer, "shipped">): string {
    return shipped && this.#taken.has(`${kind} ${name}`) ? stockName(name) : name;
  }
}
