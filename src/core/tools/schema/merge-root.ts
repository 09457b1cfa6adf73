// Flattens `$ref`, `allOf`, `anyOf` and `oneOf` at the root of a schema, where providers reject them.
import intersection from "lodash/intersection";
import uniqBy from "lodash/uniqBy";
import { isArray, isObject, isStringArray, toArray, withoutKeys, type JsonObject } from "../../../util/json";
import { COMPOSITIONS, UnusableSchemaError } from "./refs";

const MAX_BRANCHES = 1_000;
const NOT_AT_ROOT = ["$ref", ...COMPOSITIONS, "not", "enum", "const"];

/** The properties of an object schema, and which of them are required. */
interface ObjectMembers {
  readonly properties: ReadonlyMap<string, unknown>;
  readonly required: readonly string[];
}

/** Merges object schemas. With `allOf`, a property is required if any schema requires it. With `anyOf`, if all do. */
function combine(parts: readonly ObjectMembers[], keyword: "allOf" | "anyOf"): ObjectMembers {
  const variants = new Map<string, unknown[]>();
  for (const { properties } of parts) {
    for (const [name, schema] of properties) variants.set(name, [...(variants.get(name) ?? []), schema]);
  }
  const properties = [...variants].map(([name, schemas]): [string, unknown] => {
    const distinct = schemas.length > 1 ? uniqBy(schemas, (schema) => JSON.stringify(schema)) : schemas;
    return [name, distinct.length === 1 ? distinct[0] : { [keyword]: distinct }];
  });
  const lists = parts.map((part) => part.required);
  return {
    properties: new Map(properties),
    required: keyword === "allOf" ? [...new Set(lists.flat())] : intersection(...lists),
  };
}

/**
 * Rewrites the root as one plain object schema. The result accepts every value that the original did. It cannot enforce
 * a choice between alternatives, so its description lists them for the model.
 *
 * @param targetOf Returns the schema that a node's `$ref` points to.
 * @param repairs Collects a note on each change.
 * @returns Undefined if there is nothing to merge.
 */
export function mergeRoot(
  root: JsonObject,
  targetOf: (node: JsonObject) => unknown,
  repairs: Set<string>,
): JsonObject | undefined {
  const merged = NOT_AT_ROOT.filter((keyword) => keyword in root);
  if (merged.length === 0) return undefined;

  const notes = typeof root.description === "string" ? [root.description] : [];
  let branches = 0;
  /** Returns undefined for a schema that no object satisfies. `ancestors` stops reference cycles. */
  const membersOf = (node: unknown, ancestors: readonly unknown[]): ObjectMembers | undefined => {
    if (++branches > MAX_BRANCHES) throw new UnusableSchemaError("its root has too many branches to merge");
    if (!isObject(node) || ancestors.includes(node))
      return node === false ? undefined : { properties: new Map(), required: [] };
    if (node.type !== undefined && !toArray(node.type).includes("object")) return undefined;
    const membersOfEach = (nodes: unknown): (ObjectMembers | undefined)[] =>
      isArray(nodes) ? nodes.map((child) => membersOf(child, [...ancestors, node])) : [];

    const parts = [
      {
        properties: new Map(Object.entries(isObject(node.properties) ? node.properties : {})),
        required: isStringArray(node.required) ? node.required : [],
      },
      ...membersOfEach(typeof node.$ref === "string" && [targetOf(node)]),
      ...membersOfEach(node.allOf),
    ];
    for (const list of [node.anyOf, node.oneOf].filter(isArray)) {
      const choices = membersOfEach(list).filter((choice) => choice !== undefined);
      parts.push(choices.length > 0 ? combine(choices, "anyOf") : undefined);
      const sets = new Set(choices.map(({ required }) => `(${required.join(", ")})`));
      if (sets.size > 1 && !sets.has("()"))
        notes.push(`Give one of these sets of parameters: ${[...sets].join(" or ")}.`);
    }
    return parts.every((part) => part !== undefined) ? combine(parts, "allOf") : undefined;
  };

  const members = membersOf(root, []);
  if (!members) throw new UnusableSchemaError('its root is not an object, and providers take only "object"');
  for (const keyword of merged) repairs.add(`merged the root "${keyword}" into one object`);
  return {
    ...withoutKeys(root, [...NOT_AT_ROOT, "unevaluatedProperties"]),
    type: "object",
    ...(notes.length > 0 && { description: [...new Set(notes)].join(" ") }),
    properties: Object.fromEntries(members.properties),
    ...(members.required.length > 0 && { required: members.required }),
  };
}
