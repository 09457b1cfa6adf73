// Edits JSON text in place, and keeps its comments and layout. jsonc-parser's own `modify` is not used, because it
// drops the comments next to what it removes, and moves comments when it inserts.
import { createScanner, findNodeAtLocation, parseTree, type Node } from "#jsonc-parser";
import { isArray, isObject, type JsonPath } from "./json";

/** Replaces the text from one offset to another. */
type TextSplice = readonly [from: number, to: number, insert?: string];

/** Applies all splices in one pass, since an edit may touch thousands of items. Removed ranges may overlap. */
function applySplices(text: string, splices: readonly TextSplice[]): string {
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

/** The splices that append items to a list or object, with the indentation of its existing items. */
function insertLast(text: string, parent: Node, items: readonly string[]): TextSplice[] {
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
  const comma: TextSplice[] = last && commaAfter(text, last) === undefined ? [[endOf(last), endOf(last), ","]] : [];
  return [...comma, [end, end, lead + items.join(`,${lead || " "}`) + tail]];
}

/** Formats a value on one line, with spaces as a person would write them. */
function formatInline(value: unknown): string {
  if (isArray(value)) return `[${value.map(formatInline).join(", ")}]`;
  if (!isObject(value) || Object.keys(value).length === 0) return JSON.stringify(value);
  const members = Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}: ${formatInline(member)}`);
  return `{ ${members.join(", ")} }`;
}

/** The line break and indentation before a node. Undefined if the node does not start its line. */
const lineStartBefore = (text: string, node: Node): string | undefined =>
  /\r?\n[ \t]*$/.exec(text.slice(Math.max(0, node.offset - 200), node.offset))?.[0];

/**
 * Sets a key of the object at `path`. All other text is unchanged.
 *
 * @param isMultiline For an empty list: puts the closing bracket on its own line, so that later items get a line each.
 */
export function putKey(text: string, path: JsonPath, key: string, value: unknown, isMultiline = false): string {
  const present = nodeAt(text, [...path, key]);
  if (present) return applySplices(text, [[present.offset, endOf(present), formatInline(value)]]);
  const added = applySplices(
    text,
    insertLast(text, nodeAt(text, path)!, [`${JSON.stringify(key)}: ${formatInline(value)}`]),
  );
  if (!isMultiline) return added;
  const { offset, parent } = nodeAt(added, [...path, key])!;
  return applySplices(added, [[offset + 1, offset + 1, lineStartBefore(added, parent!)]]);
}

/**
 * Adds items to the list at `path`. Each `index` is a position in the resulting list, in ascending order. An item
 * without an index goes at the end.
 */
export function addItems(text: string, path: JsonPath, items: readonly { value: unknown; index?: number }[]): string {
  const list = nodeAt(text, path)!;
  const last: string[] = [];
  const within = items.flatMap(({ value, index = Infinity }, earlier): TextSplice[] => {
    const next = list.children![index - earlier];
    if (!next) last.push(formatInline(value));
    return next ? [[next.offset, next.offset, `${formatInline(value)},${lineStartBefore(text, next) ?? " "}`]] : [];
  });
  return applySplices(text, [...within, ...insertLast(text, list, last)]);
}

/**
 * Adds a last item to the list at `path` or, with `key`, a member to the object. The value takes several lines, with
 * the text's own indentation and line breaks. `removeItems` gives the old text back.
 */
export function appendBlock(text: string, path: JsonPath, value: unknown, key?: string): string {
  const parent = nodeAt(text, path)!;
  const last = parent.children!.at(-1);
  const end = text.slice(0, endOf(parent) - 1).trimEnd().length;
  const lineBreak = /\r?\n/.exec(text)?.[0] ?? "\n";
  const unit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const indentAt = (at: number): string => /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", at) + 1, at))![0];
  const isMultiline = text.slice(end, endOf(parent)).includes("\n");
  const ownLine = last && lineStartBefore(text, last);
  const lineStart = isMultiline ? (ownLine ?? lineBreak + indentAt(parent.offset) + unit) : lineBreak + indentAt(end);
  const member = (key === undefined ? "" : `${JSON.stringify(key)}: `) + JSON.stringify(value, null, unit);
  const block = (isMultiline ? lineStart : last ? " " : "") + member.replaceAll("\n", lineStart);
  if (!last) return applySplices(text, [[end, end, block]]);
  if (commaAfter(text, last) !== undefined) return applySplices(text, [[end, end, `${block},`]]);
  return applySplices(text, [
    [endOf(last), endOf(last), ","],
    [end, end, block],
  ]);
}

/** The text of the value at `path`. */
export function sourceAt(text: string, path: JsonPath): string {
  const node = nodeAt(text, path)!;
  return text.slice(node.offset, endOf(node));
}

/** Removes the list or object at `path` if it contains nothing, not even a comment. */
export function removeIfEmpty(text: string, path: JsonPath): string {
  const node = nodeAt(text, path)!;
  const isEmpty = text.slice(node.offset + 1, endOf(node) - 1).trim() === "";
  return isEmpty ? removeItems(text, path.slice(0, -1), path.slice(-1)) : text;
}

/** Removes these keys from the object at `path`, or these indexes from the list at `path`. */
export function removeItems(text: string, path: JsonPath, keys: JsonPath): string {
  const { children = [], offset, type } = nodeAt(text, path)!;
  const wanted = new Set<unknown>(keys);
  const isRemoved = children.map((node, at) => wanted.has(type === "array" ? at : node.children![0]!.value));
  const commaOf = (node: Node | undefined): TextSplice[] => {
    const at = node && commaAfter(text, node);
    return at === undefined ? [] : [[at, at + 1]];
  };
  const cuts = children.flatMap((node, at): TextSplice[] => {
    if (!isRemoved[at]) return [];
    const lead = /(\r?\n)?[ \t]*$/.exec(text.slice(Math.max(0, node.offset - 200), node.offset))!;
    const standsAlone = !lead[1] || /^[ \t]*,?[ \t]*\r?\n/.test(text.slice(endOf(node), endOf(node) + 200));
    return [[node.offset - (standsAlone ? lead[0].length : 0), endOf(node)], ...commaOf(node)];
  });
  // Do not leave a new trailing comma, or a space after the opening bracket.
  const [first, last] = [children[isRemoved.indexOf(false)], children[isRemoved.lastIndexOf(false)]];
  if (commaOf(children.at(-1)).length === 0) cuts.push(...commaOf(last));
  if (first && isRemoved[0] && children[0]!.offset === offset + 1 && text.startsWith(", ", first.offset - 2))
    cuts.push([first.offset - 1, first.offset]);
  return applySplices(text, cuts);
}
