import { createScanner, findNodeAtLocation, parseTree, type Node } from "#jsonc-parser";
import { isArray, isObject, type JsonPath } from "./json";

// jsonc-parser's own `modify` drops the comments beside what it removes, and moves them when it inserts.

/** Replaces the text from one offset to another. */
type Splice = readonly [from: number, to: number, insert?: string];

/** In one pass, since a change may touch thousands of items. Parts that are cut may overlap. */
function spliced(text: string, splices: readonly Splice[]): string {
  let at = 0;
  const parts = splices
    .toSorted(([a], [b]) => a - b)
    .map(([from, to, insert = ""]) => {
      const part = text.slice(at, Math.max(at, from)) + insert;
      at = Math.max(at, to);
      return part;
    });
  return parts.join("") + text.slice(at);
}

const endOf = (node: Node): number => node.offset + node.length;

function nodeAt(text: string, path: JsonPath): Node | undefined {
  return findNodeAtLocation(parseTree(text, [], { allowTrailingComma: true })!, [...path]);
}

function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

function insertLast(text: string, parent: Node, items: readonly string[]): Splice[] {
  if (items.length === 0) return [];
  const last = parent.children!.at(-1);
  const close = endOf(parent) - 1;
  const [beforeClose, lineBreak, indent] = /(?:(\r?\n)([ \t]*)|[ \t]*)$/.exec(
    text.slice(Math.max(parent.offset, close - 200), close),
  )!;
  const itemIndent =
    (last && /\n([ \t]*)$/.exec(text.slice(Math.max(0, last.offset - 200), last.offset))?.[1]) ?? `${indent}  `;
  const lead = lineBreak ? lineBreak + itemIndent : last || parent.type === "object" ? " " : "";
  const tail = !last && !lineBreak && parent.type === "object" && beforeClose === "" ? " " : "";
  const end = close - beforeClose.length;
  const comma: Splice[] = last && commaAfter(text, last) === undefined ? [[endOf(last), endOf(last), ","]] : [];
  return [...comma, [end, end, lead + items.join(`,${lead || " "}`) + tail]];
}

/** On one line, as a person would write it. */
function written(value: unknown): string {
  if (isArray(value)) return `[${value.map(written).join(", ")}]`;
  if (!isObject(value) || Object.keys(value).length === 0) return JSON.stringify(value);
  const members = Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}: ${written(member)}`);
  return `{ ${members.join(", ")} }`;
}

/** The line break and indent before a node that starts its line. */
const leadOf = (text: string, node: Node): string | undefined =>
  /\r?\n[ \t]*$/.exec(text.slice(Math.max(0, node.offset - 200), node.offset))?.[0];

/**
 * Sets a key of the object at `path`. All other text stays as it is.
 *
 * @param isTall An empty list gets lines of its own, for items that are long.
 */
export function putKey(text: string, path: JsonPath, key: string, value: unknown, isTall = false): string {
  const present = nodeAt(text, [...path, key]);
  if (present) return spliced(text, [[present.offset, endOf(present), written(value)]]);
  const added = spliced(text, insertLast(text, nodeAt(text, path)!, [`${JSON.stringify(key)}: ${written(value)}`]));
  if (!isTall) return added;
  const { offset, parent } = nodeAt(added, [...path, key])!;
  return spliced(added, [[offset + 1, offset + 1, leadOf(added, parent!)]]);
}

/** Adds to the list at `path`. Each `index` is a place in the list that results, and they rise. The default is its end. */
export function addItems(text: string, path: JsonPath, items: readonly { value: unknown; index?: number }[]): string {
  const list = nodeAt(text, path)!;
  const last: string[] = [];
  const within = items.flatMap(({ value, index = Infinity }, earlier): Splice[] => {
    const next = list.children![index - earlier];
    if (!next) last.push(written(value));
    return next ? [[next.offset, next.offset, `${written(value)},${leadOf(text, next) ?? " "}`]] : [];
  });
  return spliced(text, [...within, ...insertLast(text, list, last)]);
}

/** Removes a list or an object that holds nothing, not even a comment. */
export function removeIfEmpty(text: string, path: JsonPath): string {
  const node = nodeAt(text, path)!;
  const isEmpty = text.slice(node.offset + 1, endOf(node) - 1).trim() === "";
  return isEmpty ? removeItems(text, path.slice(0, -1), path.slice(-1)) : text;
}

/** Removes keys of the object at `path`, or places of the list there. */
export function removeItems(text: string, path: JsonPath, keys: JsonPath): string {
  const { children = [], offset, type } = nodeAt(text, path)!;
  const wanted = new Set<unknown>(keys);
  const isGone = children.map((node, at) => wanted.has(type === "array" ? at : node.children![0]!.value));
  const commaOf = (node: Node | undefined): Splice[] => {
    const at = node && commaAfter(text, node);
    return at === undefined ? [] : [[at, at + 1]];
  };
  const cuts = children.flatMap((node, at): Splice[] => {
    if (!isGone[at]) return [];
    const lead = /(\r?\n)?[ \t]*$/.exec(text.slice(Math.max(0, node.offset - 200), node.offset))!;
    const standsAlone = !lead[1] || /^[ \t]*,?[ \t]*\r?\n/.test(text.slice(endOf(node), endOf(node) + 200));
    return [[node.offset - (standsAlone ? lead[0].length : 0), endOf(node)], ...commaOf(node)];
  });
  // What is left gains no trailing comma, and no gap after its bracket.
  const [first, last] = [children[isGone.indexOf(false)], children[isGone.lastIndexOf(false)]];
  if (commaOf(children.at(-1)).length === 0) cuts.push(...commaOf(last));
  if (first && isGone[0] && children[0]!.offset === offset + 1 && text.startsWith(", ", first.offset - 2))
    cuts.push([first.offset - 1, first.offset]);
  return spliced(text, cuts);
}
