// Checks a fact that reads arguments or results against the schemas of the tools whose calls it is read for.
import { EVERY_ITEM, pathsOf, type Fact, type FactPath } from "../../core/policy/model";
import type { Problem } from "../../util/diagnostics";
import { toArray } from "../../util/json";
import { suggest } from "../../util/suggest";
import { quote } from "../../util/text";
import { schemasAt, type CatalogTool } from "./catalog-tools";
import { SchemaNode, type JsonType } from "./schema-paths";

const TEXT_TYPES: readonly JsonType[] = ["string", "number", "boolean"];

/** A key that comes from a fact could be any key. */
const keyOf = (segment: FactPath[number]): string | undefined =>
  typeof segment === "string" && segment !== EVERY_ITEM ? segment : undefined;

const follow = (nodes: readonly SchemaNode[], segments: FactPath): readonly SchemaNode[] =>
  segments.reduce<readonly SchemaNode[]>((found, segment) => SchemaNode.step(found, keyOf(segment)), nodes);

/** The places in the tools' schemas that a path leads to. Undefined if the schemas do not tell. */
export function placesOf(path: FactPath, tools: readonly CatalogTool[]): readonly SchemaNode[] | undefined {
  const schemas = schemasAt(path, tools);
  return schemas && follow(schemas, path.slice(1));
}

const keysIn = (nodes: readonly SchemaNode[]): string[] => nodes.flatMap(({ keys }) => keys);

function canRead({ type, read, gather }: Fact, path: FactPath, { types, items }: SchemaNode): boolean {
  if (read === "count") return types.includes("array") || types.includes("object");
  if (read === "flag") return types.includes("boolean") || types.includes("object");
  if (read !== "value" && read !== "host" && read !== "text") return true;
  const fits = (found: JsonType): boolean =>
    read === "text" ? TEXT_TYPES.includes(found) : found === (type === "string[]" ? "string" : type);
  if (type !== "string[]") return types.some(fits);
  const takesOne = gather || path.includes(EVERY_ITEM);
  return (takesOne && types.some(fits)) || items.some((item) => item.types.some(fits));
}

function describe({ types, items }: SchemaNode): string[] {
  const itemTypes = [...new Set(items.flatMap((item) => item.types))].filter((type) => type !== "null");
  const ofItems = itemTypes.length === 1 ? ` of ${itemTypes[0] === "array" ? "list" : itemTypes[0]}s` : "";
  return types.flatMap((type) =>
    type === "null" ? [] : type === "array" ? `a list${ofItems}` : type === "object" ? "an object" : `a ${type}`,
  );
}

/** The path with its first wrong key corrected: a near miss is respelt, and a list gets a `*`. */
function correctedPath(path: FactPath, text: string, tools: readonly CatalogTool[]): string | undefined {
  const upTo = (end: number): readonly SchemaNode[] => follow(schemasAt(path, tools)!, path.slice(1, end));
  const at = path.findIndex((_, index) => upTo(index + 1).length === 0);
  const [key, parents] = [keyOf(path[at]!), upTo(at)];
  if (key === undefined || path.some((segment) => typeof segment !== "string")) return undefined;
  const ofItems = keysIn(parents.flatMap(({ items }) => items));
  const inItem = ofItems.includes(key) ? key : suggest(key, ofItems);
  const near = suggest(key, keysIn(parents)) ?? (inItem && `${EVERY_ITEM}.${inItem}`);
  return near && text.split(".").with(at, near).join(".");
}

function whereProblems({ where = {} }: Fact, places: readonly SchemaNode[]): Omit<Problem, "code">[] {
  const items = follow(places, [EVERY_ITEM]);
  return Object.entries(where).flatMap(([key, allowed]) => {
    const [members, path] = [SchemaNode.step(items, key), ["where", key]];
    if (members.length === 0) {
      const message = `The items that this fact counts have no key ${quote(key)}, in any tool that it is read for.`;
      return { path, atKey: true, message, suggestion: suggest(key, keysIn(items)) };
    }
    const canHave = (value: unknown): boolean =>
      members.some(
        (member) =>
          member.types.some((type) => type === typeof value) &&
          (typeof value !== "string" || !member.hasOnlyChoices || member.choices.includes(value)),
      );
    return toArray(allowed).flatMap((value) => {
      if (value === null || canHave(value)) return [];
      const message = `The key ${quote(key)} of the items is never ${quote(value)}, in any tool that this fact is read for.`;
      return {
        path,
        message,
        suggestion: suggest(
          typeof value === "string" ? value : quote(value),
          members.flatMap(({ choices }) => choices),
        ),
      };
    });
  });
}

/**
 * Finds the paths of a fact that no tool has, or that lead to a type which the fact cannot read. The paths of the
 * problems start at the fact's declaration.
 *
 * @param tools The tools that the fact is read for.
 * @param need Says what the fact needs at its paths, in place of its type.
 */
export function factProblems(
  fact: Fact,
  tools: readonly CatalogTool[],
  need = `${quote(fact.name)} is ${fact.read === "count" ? "a count" : fact.type}`,
): Omit<Problem, "code">[] {
  const texts = pathsOf(fact);
  const paths = fact.from!.map((path, index) => ({ path, index, places: placesOf(path, tools) }));
  // If one path fits, the others may be meant for servers whose catalogs are not given.
  const hasAlternative = paths.some(({ places }) => places?.length !== 0);
  const ofPaths = paths.flatMap(({ path, index, places }) => {
    const [text, at] = [texts[index]!, [fact.gather ? "gather" : "from", index]];
    if (!places || places.some((place) => canRead(fact, path, place))) return [];
    if (places.length === 0) {
      const message = `No tool that ${quote(fact.name)} is read for has ${quote(text)}.`;
      const suggestion = correctedPath(path, text, tools);
      // A gathered path that is close to a real one, which the fact does not gather, leaves that argument unjudged.
      const isTypo = fact.gather && suggestion !== undefined && !texts.includes(suggestion);
      return hasAlternative && !isTypo ? [] : { path: at, message, suggestion };
    }
    const found = [...new Set(places.flatMap(describe))].join(" or ") || "null";
    const keys = keysIn(places.flatMap(({ items }) => items));
    const hint =
      keys.length > 0 ? ` To read a key of each item, write a path such as ${quote(`${text}.*.${keys[0]}`)}.` : "";
    return {
      path: at,
      message: `${need}, but ${quote(text)} is ${found} in each tool that it is read for.${hint}`,
    };
  });
  const isCountable = ofPaths.length === 0 && paths.every(({ places }) => places);
  return [
    ...ofPaths,
    ...(isCountable
      ? whereProblems(
          fact,
          paths.flatMap(({ places }) => places!),
        )
      : []),
  ];
}
