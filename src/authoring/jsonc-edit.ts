import { createScanner, findNodeAtLocation, parseTree, type Node } from "#jsonc-parser";
import type { JsonPath } from "../common/json";

// jsonc-parser's own `modify` drops the comments beside what it removes, and moves them when it inserts.

const splice = (text: string, offset: number, length: number, insert = ""): string =>
  text.slice(0, offset) + insert + text.slice(offset + length);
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

function insertLast(text: string, parent: Node, item: string): string {
  const last = parent.children!.at(-1);
  const close = endOf(parent) - 1;
  const [beforeClose, lineBreak, indent] = /(?:(\r?\n)([ \t]*)|[ \t]*)$/.exec(
    text.slice(Math.max(parent.offset, close - 200), close),
  )!;
  const itemIndent =
    (last && /\n([ \t]*)$/.exec(text.slice(Math.max(0, last.offset - 200), last.offset))?.[1]) ?? `${indent}  `;
  const lead = lineBreak ? lineBreak + itemIndent : last || parent.type === "object" ? " " : "";
  const tail = !last && !lineBreak && parent.type === "object" && beforeClose === "" ? " " : "";
  const inserted = splice(text, close - beforeClose.length, 0, lead + item + tail);
  return last && commaAfter(text, last) === undefined ? splice(inserted, endOf(last), 0, ",") : inserted;
}

/** Sets a key of a top-level object, or with no key adds to a top-level list. All other text stays as it is. */
export function putItem(text: string, section: string, key: string | undefined, value: unknown): string {
  const json = JSON.stringify(value);
  const parent = nodeAt(text, [section]);
  if (!parent)
    return putItem(
      insertLast(text, nodeAt(text, [])!, `"${section}": ${key === undefined ? "[]" : "{}"}`),
      section,
      key,
      value,
    );
  const present = key === undefined ? undefined : nodeAt(text, [section, key]);
  if (present) return splice(text, present.offset, present.length, json);
  return insertLast(text, parent, key === undefined ? json : `${JSON.stringify(key)}: ${json}`);
}

export function removeItem(text: string, path: JsonPath): string {
  const value = nodeAt(text, path)!;
  const node = value.parent!.type === "property" ? value.parent! : value;
  const siblings = node.parent!.children!;
  const previous = siblings[siblings.indexOf(node) - 1];
  const after = commaAfter(text, node);
  const before = after === undefined && previous ? commaAfter(text, previous) : undefined;

  const rest = after === undefined ? text : splice(text, after, 1);
  const lead = /(\r?\n)?[ \t]*$/.exec(rest.slice(Math.max(0, node.offset - 200), node.offset))!;
  const standsAlone = !lead[1] || /^[ \t]*\r?\n/.test(rest.slice(endOf(node)));
  const start = node.offset - (standsAlone ? lead[0].length : 0);
  const removed = splice(rest, start, endOf(node) - start);
  return before === undefined ? removed : splice(removed, before, 1);
}
