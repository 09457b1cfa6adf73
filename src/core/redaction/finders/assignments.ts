// Finds the values of named keys in text that is not JSON: `key: value`, `key=value`, `'key': value`, `<key>value<`.
import escapeRegExp from "lodash/escapeRegExp";
import { ANY_MASK, MASK, SECRET_MASK, type Edit, type Finder, type Span } from "../masks";
import { isSecretValue, LAST_WORDS, PLACEHOLDER, secretNameOf, type SecretName } from "../secret-names";
import { asciiTable, isIn, runEnd } from "./runs";
import { endOfBareValue, indentedBlock, quotedValue, type Reach } from "./value-extent";

const SPACES = asciiTable(/[ \t]/);
const NAME = asciiTable(/[\w.-]/);

/** A key with its separator. */
interface Assignment {
  readonly keyStart: number;
  readonly keyEnd: number;
  /** The quote around the key, or "". */
  readonly quote: string;
  /** The index of the separator's first character. */
  readonly sign: number;
  /** The index of the value. */
  readonly start: number;
}

/** Matches one of the keys, and then a separator. */
function searchFor(keys: string): RegExp {
  const closing = String.raw`(?:["'\x60]\]?|\]|\*\*)?`;
  return new RegExp(String.raw`(${keys})(${closing}[ \t]{0,40})(?::(?:=|\*\*(?= ))?|=>?|>)`, "gi");
}

/** The words of a mask are no keys. */
const isInMask = (text: string, at: number): boolean =>
  text[at - 1] === ":" ? text.endsWith("[redacted:", at) : text[at - 1] === "[" && text.startsWith("redacted", at);

function forEachAssignment(text: string, search: RegExp, edits: Edit[], editOf: EditOf): void {
  search.lastIndex = 0;
  for (let found; (found = search.exec(text));) {
    const keyStart = found.index;
    const closing = found[2]!;
    const keyEnd = keyStart + found[1]!.length;
    const sign = keyEnd + closing.length;
    // `==` compares, `::` qualifies a name, and `://` is in a URL.
    if (text[sign + 1] === text[sign] || text.startsWith("://", sign)) continue;
    if (isInMask(text, keyStart)) continue;
    const quote = closing[0] === '"' || closing[0] === "'" ? closing[0] : "";
    const start = runEnd(SPACES, text, search.lastIndex);
    const edit = editOf(text, { keyStart, keyEnd, quote, sign, start });
    if (!edit) continue;
    search.lastIndex = Math.max(search.lastIndex, edit.end);
    if (edit.end > edit.start) edits.push(edit);
  }
}

type EditOf = (text: string, assignment: Assignment) => Edit | undefined;

function matchEnd(pattern: RegExp, text: string, at: number): number {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : -1;
}

const LINE_START = /(?<=(?:^|\n)([ \t]{0,80}(?:[-*] )?)(?:\*\*|export )?)/y;

/** The column of a key that starts its line, or -1. */
function indentOf(text: string, keyStart: number): number {
  LINE_START.lastIndex = keyStart;
  return LINE_START.exec(text)?.[1]!.length ?? -1;
}

const OPENING_QUOTE = /[bru]?["'`]/y;
const YAML_BLOCK = /(?:[|>][+-]?)?\r?(?=\n|$)/y;
const ONLY_MASK = new RegExp(String.raw`${ANY_MASK}(?![\w[])`, "y");

const QUOTE_BEFORE = /(?<=(?<![\w"'`])(["'`])(?:\w[\w ]{0,40})?)/y;

/** True for the second quote in `input("Password: ")`, which opens no value. */
function closesQuote(text: string, { keyStart, quote, start }: Assignment): boolean {
  if (quote || /[^\s),;]/.test(text[start + 1] ?? "")) return false;
  QUOTE_BEFORE.lastIndex = keyStart;
  return QUOTE_BEFORE.exec(text)?.[1] === text[start];
}

/** The content of the XML element whose start tag ends at `sign`. */
function elementValue(text: string, { keyStart, keyEnd, sign }: Assignment): Span | undefined {
  if (text[keyStart - 1] !== "<" || keyEnd !== sign) return undefined;
  const isNested = /^\s*<[^/]/.test(text.slice(sign + 1, sign + 80));
  const end = text.indexOf(isNested ? `</${text.slice(keyStart, keyEnd)}>` : "<", sign);
  if (!isNested && !text.startsWith(`</${text.slice(keyStart, keyEnd)}>`, end)) return undefined;
  return { start: sign + 1, end: end < 0 ? text.length : end };
}

function valueOf(text: string, assignment: Assignment, reach: Reach): Span | undefined {
  const { keyStart, quote, sign, start } = assignment;
  if (text[sign] === ">") return elementValue(text, assignment);
  const afterQuote = matchEnd(OPENING_QUOTE, text, start);
  if (afterQuote >= 0) return closesQuote(text, assignment) ? undefined : quotedValue(text, afterQuote - 1);
  if (matchEnd(YAML_BLOCK, text, start) >= 0) {
    const indent = text[sign] === ":" ? indentOf(text, keyStart - quote.length) : -1;
    return indent < 0 ? undefined : indentedBlock(text, start, indent);
  }
  // In `a=&b=1` and `a= b=1`, the value is empty.
  if (text[sign] === "=" && matchEnd(/[&; ][\w-]{1,40}=/y, text, sign + 1) >= 0) return undefined;
  let end = endOfBareValue(text, start, quote ? "item" : reach);
  while (end > start && isIn(SPACES, text, end - 1)) end--;
  return { start, end };
}

/** After a key in quotes, as in a Python dict, a value that had no quotes gets them. */
function editOf(text: string, { quote, start: valueStart }: Assignment, { start, end }: Span, mask: string): Edit {
  if (text[start] === "[" && matchEnd(ONLY_MASK, text, start) === end) return { start: end, end, mask };
  return { start, end, mask: start === valueStart ? quote + mask + quote : mask };
}

/** @param fields The keys whose values are masked. An underscore in a key also matches a space or a dash. */
export function fieldFinder(fields: readonly string[]): Finder {
  const keys = fields.map((field) => escapeRegExp(field).replaceAll("_", "[_ -]"));
  const search = searchFor(keys.map((key, index) => String.raw`${key}(?<!\w[^]{${fields[index]!.length}})`).join("|"));
  const fieldEdit: EditOf = (text, assignment) => {
    const { keyStart, sign, start } = assignment;
    const isTight = text[sign] === "=" && start === sign + 1 && indentOf(text, keyStart) < 0;
    const value = valueOf(text, assignment, isTight ? "word" : "line");
    return value && editOf(text, assignment, value, MASK);
  };
  return (text, edits) => forEachAssignment(text, search, edits, fieldEdit);
}

const SECRET_SEARCH = searchFor(`(?:${LAST_WORDS})\\d{0,2}`);
const SCHEME = /(?:Bearer|Basic|Token|Bot|Digest|Negotiate|ApiKey) +/iy;
const CONSTANT = "true|false|True|False|null|None|nil|undefined|[Ss]tring|str|number|boolean";
/** What source code and schemas put after such a name: a constant, a type, a call, or a variable's member. */
const CODE = new RegExp(
  String.raw`(?:${CONSTANT}|${PLACEHOLDER})(?![^\s,;)}\]|"'\x60])|(?:await|new) ` +
    String.raw`|(?:process\.env|os\.environ|this|self|env|config|settings|options|args|req|request)[.[]` +
    String.raw`|[A-Za-z_.]{3,60}\((?:[)"'\n]|[a-z_.]{1,40}[,)])|\{\s|\{["'}]|\[["'{\]\s]`,
  "y",
);
/** A password may have brackets, but a key does not. */
const EXPRESSION = /[A-Za-z_.]{0,60}\((?!\w*['"]\w)/y;
const SENTENCE = /[A-Z]?[a-z]{1,14}[,.]? [A-Za-z]+[ .,]/y;
const FIRST_WORD = /[^\s,;)}\]"'`]{0,81}/y;

/** Judges a value without quotes by its start, so that a value which is left alone has cost little to read. */
function isBareSecret(text: string, name: SecretName, start: number): boolean {
  if (matchEnd(CODE, text, start) >= 0) return false;
  if (name !== "password" && matchEnd(EXPRESSION, text, start) >= 0) return false;
  if (name === "vague" && matchEnd(SENTENCE, text, start) >= 0) return false;
  const word = text.slice(start, matchEnd(FIRST_WORD, text, start));
  return word === "" ? name !== "vague" : isSecretValue(name, word.replace(/[.:!?]$/, ""));
}

const secretEdit: EditOf = (text, found) => {
  const { keyEnd, sign } = found;
  let { keyStart, start } = found;
  while (keyEnd - keyStart < 64 && isIn(NAME, text, keyStart - 1)) keyStart--;
  const key = text.slice(keyStart, keyEnd);
  // In "API key: …", the name is two words.
  let name = secretNameOf(/^key$/i.test(key) ? text.slice(Math.max(0, keyStart - 16), keyEnd) : key);
  if (!name || (/^(?:OLD)?PWD$/.test(key) && text[start] === "/")) return undefined;
  const isTight = text[sign] === "=" && start === sign + 1;
  const afterScheme = matchEnd(SCHEME, text, start);
  if (afterScheme >= 0) start = afterScheme;
  // A sentence does not say `token=word` or `GITHUB_TOKEN: word`.
  if (name === "vague" && (isTight || /^[A-Z]+_[A-Z_]+$/.test(key))) name = "key";
  if (name === "header" && afterScheme >= 0 && /^authorization$/i.test(key)) name = "key";
  const isBare = text[sign] !== ">" && matchEnd(OPENING_QUOTE, text, start) < 0;
  if (isBare && !isBareSecret(text, name, start)) return undefined;

  const hasSpaces = name === "password" && !isTight && indentOf(text, keyStart) >= 0;
  const assignment = { keyStart, keyEnd, quote: found.quote, sign, start };
  const value =
    isBare && (name === "header" || /^digest/i.test(text.slice(found.start, start)))
      ? { start, end: matchEnd(HEADER_VALUE, text, start) }
      : valueOf(text, assignment, hasSpaces ? "line" : "word");
  if (!value) return undefined;
  if (!isBare && !isSecretValue(name, text.slice(value.start, value.end))) return undefined;
  return editOf(text, assignment, value, SECRET_MASK);
};

/** A header's value has spaces and `name="value"` pairs, and may stand inside the quotes of a command. */
const HEADER_VALUE = /[^\r\n"'`]*(?:(?<==)"[^\r\n"]*"[^\r\n"'`]*){0,32}/y;

export const findSecretAssignments: Finder = (text, edits) => forEachAssignment(text, SECRET_SEARCH, edits, secretEdit);
