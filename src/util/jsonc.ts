import { createScanner } from "#jsonc-parser";

/** jsonc-parser's token kinds, which it declares as a const enum that isolated modules cannot import. */
const TOKEN = { openBrace: 1, closeBrace: 2, openBracket: 3, closeBracket: 4, comma: 5, colon: 6, end: 17 };
const COMMENTS = [12, 13];
const SPACES = [14, 15];
const MAX_REPEATED_KEYS = 100;

export interface JsoncScan {
  /** The text without comments and trailing commas. */
  json: string;
  depth: number;
  repeatedKeys: { key: string; offset: number }[];
}

/**
 * Strips comments and trailing commas for `JSON.parse`. jsonc-parser's own parser is recursive, so one deeply nested
 * tool would overflow the stack and fail a whole catalog. Its scanner and `JSON.parse` have no such limit.
 */
export function scanJsonc(text: string): JsoncScan {
  const scanner = createScanner(text);
  const cuts: [start: number, end: number][] = [];
  const openContainers: (Set<string> | undefined)[] = [];
  const repeatedKeys: JsoncScan["repeatedKeys"] = [];
  let depth = 0;
  let previous = { kind: 0, offset: 0, value: "", followsValue: false };

  for (let kind: number = scanner.scan(); kind !== TOKEN.end; kind = scanner.scan()) {
    if (SPACES.includes(kind)) continue;
    const offset = scanner.getTokenOffset();
    if (COMMENTS.includes(kind)) {
      if (!scanner.getTokenError()) cuts.push([offset, scanner.getPosition()]);
      continue;
    }
    if (kind === TOKEN.openBrace || kind === TOKEN.openBracket) {
      depth = Math.max(depth, openContainers.push(undefined));
    } else if (kind === TOKEN.closeBrace || kind === TOKEN.closeBracket) {
      openContainers.pop();
      if (previous.kind === TOKEN.comma && previous.followsValue) cuts.push([previous.offset, previous.offset + 1]);
    } else if (kind === TOKEN.colon && openContainers.length) {
      const keys = (openContainers[openContainers.length - 1] ??= new Set());
      const { value: key } = previous;
      if (keys.has(key) && repeatedKeys.length < MAX_REPEATED_KEYS) repeatedKeys.push({ key, offset: previous.offset });
      keys.add(key);
    }
    const followsValue = previous.kind !== TOKEN.openBrace && previous.kind !== TOKEN.openBracket;
    previous = { kind, offset, value: scanner.getTokenValue(), followsValue };
  }

  let json = "";
  let from = 0;
  for (const [start, end] of cuts.sort(([a], [b]) => a - b)) {
    json += `${text.slice(from, start)} `;
    from = end;
  }
  return { json: json + text.slice(from), depth, repeatedKeys };
}
