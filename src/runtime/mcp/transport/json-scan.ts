// Looks into a server's text that cannot simply be parsed: a message amid stray output, or one that is broken or huge.

/** More objects than this on one line are not looked for. */
const MAX_OBJECTS = 16;
/** How much of each end of a broken message is searched for its id. */
const END_LENGTH = 200;

const VERSION = String.raw`"jsonrpc"\s*:\s*"2\.0"`;
const ID = String.raw`"id"\s*:\s*"?([\w:-]+)"?`;
const OUTCOME = String.raw`"(?:result|error)"`;
const COMMA = String.raw`\s*,\s*`;
/** The places where an id is certain to be the answer's own, and not a part of its result. */
const ID_AT_START = new RegExp(String.raw`^[^{]*\{\s*(?:${VERSION}${COMMA})?${ID}${COMMA}(?:${VERSION}|${OUTCOME})`);
const ID_AT_END = [
  new RegExp(String.raw`${VERSION}${COMMA}${ID}\s*\}\s*$`),
  new RegExp(String.raw`${ID}${COMMA}${VERSION}\s*\}\s*$`),
];
const STARTS_WITH_OUTCOME = new RegExp(String.raw`^[^{]*\{\s*${VERSION}${COMMA}${OUTCOME}`);
const ENDS_WITH_ID = new RegExp(String.raw`${ID}\s*\}\s*$`);

/** Calls `visit` for each brace, bracket and comma outside strings, until it returns true. Gives that index, or -1. */
function findInStructure(text: string, from: number, visit: (character: string) => boolean): number {
  let isInString = false;
  for (let at = from; at < text.length; at++) {
    const character = text[at]!;
    if (character === '"') isInString = !isInString;
    else if (isInString) at += Number(character === "\\");
    else if ("{}[],".includes(character) && visit(character)) return at;
  }
  return -1;
}

/** True if the JSON has more than about `limit` values. Parsed, a value takes many times the room of its text. */
export function hasMoreValuesThan(json: string, limit: number): boolean {
  let values = 0;
  return json.length > limit && findInStructure(json, 0, (each) => "{[,".includes(each) && ++values > limit) >= 0;
}

/** The parts of a line that start as a JSON-RPC message does, each up to its closing brace. */
export function objectsIn(line: string): string[] {
  const starts = /\{\s*"(?:jsonrpc|id|result|error|method|params)"/g;
  const objects: string[] = [];
  for (let start; objects.length < MAX_OBJECTS && (start = starts.exec(line));) {
    let depth = 0;
    const end = findInStructure(line, start.index, (each) => (each === "{" ? ++depth : each === "}" && --depth) === 0);
    if (end < 0) break;
    objects.push(line.slice(start.index, end + 1));
    starts.lastIndex = end + 1;
  }
  return objects;
}

/** The id of an answer that is not valid JSON, as when it holds `NaN` or is cut short. */
export function idOfBrokenAnswer(text: string): string | undefined {
  if (!text.includes('"jsonrpc"')) return undefined;
  const [start, end] = [text.slice(0, END_LENGTH), text.slice(-END_LENGTH)];
  if (/"method"\s*:/.test(start) && !/"(result|error)"\s*:/.test(start)) return undefined;
  const atEnd = STARTS_WITH_OUTCOME.test(start) ? [ENDS_WITH_ID] : ID_AT_END;
  return (ID_AT_START.exec(start) ?? atEnd.map((pattern) => pattern.exec(end)).find(Boolean))?.[1];
}
