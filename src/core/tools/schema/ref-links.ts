// The last stage of repairing a schema: writing its references. Repairs move subschemas, which would break JSON
// Pointers, so each `$ref` is tracked as a link to its target object until this stage.
import { getOrInsert } from "../../../util/caches";
import { isObject, put, toArray, type JsonObject } from "../../../util/json";
import { jsonBytes } from "../../../util/text";
import { ANNOTATIONS, mapSubschemas, subschemasOf } from "./keywords";
import {
  definitionOf,
  unusedName,
  refPath,
  resolveRef,
  DEFINITION_TABLES,
  UnusableSchemaError,
  type DefinitionTable,
} from "./refs";

/** A target that moved is copied, and targets may contain each other, so the total size of the copies is limited. */
const MAX_MOVED_BYTES = 1024 * 1024;
const MAX_INLINED_BYTES = 256 * 1024;
const MAX_INLINED_DEPTH = 16;

/** The target of a repaired node's `$ref`. */
export interface RefLink {
  /** The target in the original schema. */
  readonly source: JsonObject | boolean;
  readonly repaired: () => unknown;
}

/** Maps each repaired node that has a `$ref` to its target. */
export type RefLinks = ReadonlyMap<unknown, RefLink>;

/**
 * Adds to the root the definitions that are used. A target that is no longer where its `$ref` points becomes a new
 * definition, and the `$ref` is updated.
 *
 * @param source The schema before it was repaired.
 * @param isRootUnchanged True if the root still means what it did, so that a `$ref` to `#` can stay.
 */
export function withDefinitions(
  root: JsonObject,
  source: JsonObject,
  links: RefLinks,
  isRootUnchanged: boolean,
): JsonObject {
  const tables: Record<DefinitionTable, JsonObject> = { $defs: {}, definitions: {} };
  const moved = new Map<unknown, string>();
  // Iterating a Set also visits the items that are added during the loop.
  const trees = new Set<unknown>([root]);
  const define = (table: DefinitionTable, name: string, { repaired }: RefLink): void => {
    put(tables[table], name, repaired());
    trees.add(repaired());
  };
  let movedBytes = 0;
  const move = (link: RefLink): string => {
    if ((movedBytes += jsonBytes(link.source)) > MAX_MOVED_BYTES)
      throw new UnusableSchemaError("its references lead to too many parts that must be copied");
    const name = unusedName(`Part${moved.size + 1}`, source.$defs);
    define("$defs", name, link);
    return `#/$defs/${name}`;
  };
  const finalRef = (ref: string, link: RefLink): string => {
    const definition = refPath(ref)?.length === 2 ? definitionOf(ref) : undefined;
    if (definition && resolveRef(source, ref) === link.source) define(...definition, link);
    else if (ref === "#" ? !isRootUnchanged || link.source !== source : resolveRef(root, ref) !== link.repaired())
      return getOrInsert(moved, link.source, () => move(link));
    return ref;
  };
  const seen = new Set<JsonObject>();
  const visit = (node: JsonObject): void => {
    if (seen.has(node)) return;
    seen.add(node);
    if (links.has(node)) node.$ref = finalRef(node.$ref as string, links.get(node)!);
    subschemasOf(node).forEach(visit);
  };
  for (const tree of trees) if (isObject(tree)) visit(tree);
  const used = DEFINITION_TABLES.filter((table) => Object.keys(tables[table]).length > 0);
  return { ...root, ...Object.fromEntries(used.map((table) => [table, tables[table]])) };
}

/** Replaces each `$ref` with its target, for a provider that rejects references. Recursion is cut off. */
export function withInlinedRefs(root: JsonObject, links: RefLinks, repairs: Set<string>): JsonObject {
  const sizes = new Map<unknown, number>();
  let bytes = 0;
  const write = (node: unknown, ancestors: readonly unknown[]): unknown => {
    if (!isObject(node)) return node;
    const keywords = Object.keys(node).filter((keyword) => keyword !== "$ref");
    const rest = Object.fromEntries(
      keywords.map((key) => [key, mapSubschemas(key, node[key], (each) => write(each, ancestors))]),
    );
    const target = links.get(node)?.repaired();
    if (target === undefined || target === true) return rest;
    if (ancestors.includes(target) || ancestors.length > MAX_INLINED_DEPTH || bytes > MAX_INLINED_BYTES) {
      repairs.add('cut short a "$ref" that is too deep to inline');
      return rest;
    }
    bytes += getOrInsert(sizes, target, () => jsonBytes(target));
    const written = write(target, [...ancestors, target]);
    return isObject(written) && keywords.every((keyword) => ANNOTATIONS.has(keyword))
      ? { ...written, ...rest }
      : { ...rest, allOf: [...toArray(rest.allOf), written] };
  };
  return write(root, []) as JsonObject;
}
