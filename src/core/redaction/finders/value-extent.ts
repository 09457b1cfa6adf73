// Finds where the value of a key ends, in text that is not JSON. Where in doubt, the value is taken to be longer.
import type { Span } from "../masks";
import { asciiTable, isIn, runEnd } from "./runs";

const WORD = asciiTable(/\w/);
const IN_PASSWORD = asciiTable(/[\w!#$%*+=?@^~-]/);
const PLAIN = asciiTable(/[\w.@/+%$-]/);
const INDENT = asciiTable(/[ \t]/);

function lineEnd(text: string, from: number): number {
  const end = text.indexOf("\n", from);
  return end < 0 ? text.length : end;
}

/** The index of the quote that closes the string which opens at `open`, or the text's length if none does. */
function closingQuote(text: string, open: number): number {
  const quote = text[open];
  for (let at = open + 1; at < text.length; at++) {
    if (text[at] === "\\") at++;
    else if (text[at] !== quote) continue;
    // SQL, YAML and CSV write a quote twice.
    else if (text[at + 1] === quote) at++;
    else return at;
  }
  return text.length;
}

/** The inside of the string that opens at `open`. A string that is never closed runs to the end of the text. */
export function quotedValue(text: string, open: number): Span {
  const triple = text[open]!.repeat(3);
  if (!text.startsWith(triple, open)) return { start: open + 1, end: closingQuote(text, open) };
  const end = text.indexOf(triple, open + 3);
  return { start: open + 3, end: end < 0 ? text.length : end };
}

/** The end of the list, object or tuple that opens at `open`, or of the text. */
function endOfBrackets(text: string, open: number): number {
  let depth = 0;
  for (let at = open; at < text.length; at++) {
    const character = text[at]!;
    if ("[{(".includes(character)) depth++;
    else if ("]})".includes(character) && --depth === 0) return at + 1;
    else if (character === '"' || (character === "'" && !isIn(WORD, text, at - 1))) at = closingQuote(text, at);
  }
  return text.length;
}

const NEXT_KEY = /[,;&|][ \t]{0,8}["'*]{0,2}[A-Za-z_][\w .-]{0,40}["'*]{0,2}[:=]|[ \t][A-Za-z_][\w.-]{0,40}(?:=|: )/y;

/** How far a value without quotes goes: to a space, to a comma, or to the end of the line. The next key ends each. */
export type Reach = "word" | "item" | "line";

export function endOfBareValue(text: string, start: number, reach: Reach): number {
  let depth = 0;
  for (let at = "[{(".includes(text[start]!) ? endOfBrackets(text, start) : start; ; at++) {
    at = runEnd(PLAIN, text, at);
    const character = text[at];
    if (character === undefined || character === "\n" || character === "\r") return at;
    const isSpace = character === " " || character === "\t";
    if (isSpace && reach === "word" && depth === 0) return at;
    // A password may hold a bracket or a quote.
    const endsWord = !isIn(IN_PASSWORD, text, at + 1);
    if ("[{(".includes(character)) depth++;
    else if (depth > 0) depth -= Number("]})".includes(character));
    else if ("]})\"'`".includes(character) && endsWord && at > start) return at;
    else if (character === "<" && text[at + 1] === "/") return at;
    else if (character === "," && reach === "item") return at;
    else if (isSpace || ",;&|".includes(character)) {
      NEXT_KEY.lastIndex = at;
      if (at > start && NEXT_KEY.test(text)) return at;
      if (isSpace && text.startsWith("# ", at + 1)) return at;
      if (reach === "word" && ",;".includes(character) && (text[at + 1] ?? " ").trim() === "") return at;
    }
  }
}

/** The lines after `from` that are indented by more than `indent`, or that are the items of a YAML list. */
export function indentedBlock(text: string, from: number, indent: number): Span | undefined {
  let block: Span | undefined;
  for (let at = lineEnd(text, from); at < text.length;) {
    const start = runEnd(INDENT, text, at + 1);
    const depth = start - at - 1;
    at = lineEnd(text, start);
    const end = text[at - 1] === "\r" ? at - 1 : at;
    if (start >= end) continue;
    if (depth < indent || (depth === indent && !text.startsWith("- ", start))) break;
    block = { start: block?.start ?? start, end };
  }
  return block;
}
