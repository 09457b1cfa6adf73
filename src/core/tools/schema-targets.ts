import { isObject, type JsonObject } from "../../util/json";
import { subschemasOf } from "./schema-keywords";
import { resolveRef } from "./schema-refs";

/** The base URI of a schema that has no `$id`. */
const NO_ADDRESS = "specplan://schema/";

function addressOf(reference: unknown, base: string): URL | undefined {
  return typeof reference === "string" && URL.canParse(reference, base) ? new URL(reference, base) : undefined;
}

const withoutFragment = ({ href }: URL): string => href.split("#", 1)[0]!;

/** Resolves the references within one schema: by JSON Pointer, by anchor, or by `$id`. It never fetches a URI. */
export class Targets {
  /** The base URI that each node's references are resolved against. */
  readonly #bases = new Map<unknown, string>();
  readonly #endless = new Map<unknown, boolean>();
  readonly #byAddress = new Map<string, JsonObject>();

  constructor(private readonly root: JsonObject) {
    this.#index(root, NO_ADDRESS);
  }

  #index(node: JsonObject, around: string): void {
    const id = addressOf(node.$id ?? node.id, around);
    const base = id ? withoutFragment(id) : around;
    const anchors = [id?.hash.slice(1), node.$anchor, node.$dynamicAnchor].filter((name) => typeof name === "string");
    this.#bases.set(node, base);
    for (const address of [base, ...anchors.map((name) => `${base}#${name}`)])
      if (!this.#byAddress.has(address)) this.#byAddress.set(address, node);
    for (const child of subschemasOf(node)) this.#index(child, base);
  }

  /** True if the node is part of the original schema, false if a repair created it. */
  has(node: JsonObject): boolean {
    return this.#bases.has(node);
  }

  /** True if following `$ref` from this target leads to a cycle, and so never reaches a schema. */
  isEndless(target: unknown): boolean {
    const way = new Set<unknown>();
    let at = target;
    while (isObject(at) && !way.has(at) && !this.#endless.has(at)) {
      way.add(at);
      at = this.find(at.$ref, at);
    }
    const isEndless = this.#endless.get(at) ?? way.has(at);
    for (const node of way) this.#endless.set(node, isEndless);
    return isEndless;
  }

  /**
   * @param referrer The node that contains the reference.
   * @returns The target, or undefined if the reference does not point to a schema.
   */
  find(reference: unknown, holder: JsonObject): JsonObject | boolean | undefined {
    if (typeof reference !== "string") return undefined;
    const [path = "", fragment = ""] = reference.split(/#(.*)/s);
    const base = this.#bases.get(holder) ?? this.#bases.get(this.root)!;
    const other = path === "" ? undefined : addressOf(path, base);
    const address = path === "" ? base : (other?.href ?? "");
    const isAnchor = fragment !== "" && !fragment.startsWith("/");
    const target = isAnchor
      ? this.#byAddress.get(`${address}#${fragment}`)
      : resolveRef(this.#byAddress.get(address), `#${fragment}`);
    return isObject(target) || typeof target === "boolean" ? target : undefined;
  }
}
