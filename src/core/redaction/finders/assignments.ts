// Finds the values of named keys in text that is not JSON: `key: value`, `key=value`, `'key': value`, `<key>value<`,
// and the forms that have more between the key and its value, such as `--key value` and the column of a table.
import escapeRegExp from "lodash/escapeRegExp";
import { ANY_MASK, MASK, SECRET_MASK, type Edit, type Finder, type Span } from "../masks";
import { isSecretValue, LAST_WORDS, PLACEHOLDER, secretNameOf, type SecretName } from "../secret-names";
import { asciiTable, isIn, runEnd } from "./runs";
import { findInTable, type CellMask, type MaskUnder } from "./tables";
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

/** Matches one of the keys, and then a separator or the end of the word. */
function searchFor(keys: string): RegExp {
  const closing = String.raw`(?:["'\x60]\]?|\]|\*\*)?`;
  return new RegExp(String.raw`(${keys})(?!\w)(?:(${closing}[ \t]{0,40})(?::(?:=|\*\*(?= ))?|=>?|>))?`, "gi");
}

/** The words of a mask are no keys. */
const isInMask = (text: string, at: number): boolean =>
  text[at - 1] === ":" ? text.endsWith("[redacted:", at) : text[at - 1] === "[" && text.startsWith("redacted", at);

/** What may come after a key, up to the sign before its value. */
const LATER_SIGN = new RegExp(
  [
    // `name: key` and then `value: …`, in YAML, XML or code.
    String.raw`(?<=\b(?:name|key)["']? ?[:=] ?["']?[\w.-]{1,64})["']?,?\s{1,80}["']?value["']? ?[:=]`,
    // `Key (unit): …`
    String.raw` [([][\w*$€£ ]{1,24}[)\]]:`,
    // `<key type="text">…`
    String.raw`(?<=<[\w:.-]{1,64}) [^<>]{1,300}(?<!\/)>`,
    // `define("key", "…")`
    String.raw`(?<=(?:define|set\w{0,20}|put)\( ?["'][\w.-]{1,64})["'],(?= ?["'])`,
  ].join("|"),
  "iy",
);
const CELL_END = /["*`]{0,2} {0,200}(?:[,;\t|│\r\n]|$)/y;

/** How to find and mask the values of some keys. */
interface Keys {
  readonly search: RegExp;
  readonly editOf: EditOf;
  readonly maskUnder: MaskUnder;
  /** Finds a value that follows its key with no sign. */
  readonly inSentence?: (text: string, keyStart: number, keyEnd: number) => Edit | undefined;
}

function findValues(text: string, { search, editOf, maskUnder, inSentence }: Keys, edits: Edit[]): void {
  search.lastIndex = 0;
  for (let found, tableEnd = 0; (found = search.exec(text));) {
    const keyStart = found.index;
    const closing = found[2] ?? "";
    const keyEnd = keyStart + found[1]!.length;
    const afterSign = found[2] === undefined ? matchEnd(LATER_SIGN, text, keyEnd) : search.lastIndex;
    if (afterSign < 0) {
      const edit = inSentence?.(text, keyStart, keyEnd);
      if (edit) edits.push(edit);
      else if (keyStart >= tableEnd && matchEnd(CELL_END, text, keyEnd) >= 0)
        tableEnd = findInTable(text, keyStart, maskUnder, edits);
      continue;
    }
    const sign = found[2] === undefined ? afterSign - 1 : keyEnd + closing.length;
    // `==` compares, `::` qualifies a name, and `://` is in a URL.
    if (text[sign + 1] === text[sign] || text.startsWith("://", sign)) continue;
    if (isInMask(text, keyStart)) continue;
    const quote = closing[0] === '"' || closing[0] === "'" ? closing[0] : "";
    const start = runEnd(SPACES, text, afterSign);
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

const TAG_START = /(?<=<((?:[\w.-]{1,32}:)?))/y;

/** The content of the XML element whose start tag ends at `sign`. */
function elementValue(text: string, { keyStart, keyEnd, sign }: Assignment): Span | undefined {
  TAG_START.lastIndex = keyStart;
  const prefix = TAG_START.exec(text)?.[1];
  if (prefix === undefined) return undefined;
  const endTag = `</${prefix}${text.slice(keyStart, keyEnd)}>`;
  const isNested = /^\s*<[^/]/.test(text.slice(sign + 1, sign + 80));
  const end = text.indexOf(isNested ? endTag : "<", sign);
  if (!isNested && !text.startsWith(endTag, end)) return undefined;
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
  const heading = new RegExp(String.raw`(?:^|\.)(?:${keys.join("|")})$`, "i");
  const maskUnder: MaskUnder = (name) => (heading.test(name) ? () => MASK : undefined);
  const all: Keys = { search, editOf: fieldEdit, maskUnder };
  return (text, edits) => findValues(text, all, edits);
}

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
/** What a form or an error message says about a secret. */
const ADVICE =
  /(?:must|should|cannot|is|click|please|enter) [a-z]+ [a-z]|(?:expired|invalid|missing|required)\.?\r?(?:\n|$)/iy;
const FIRST_WORD = /[^\s,;)}\]"'`]{0,81}/y;

/** Judges a value without quotes by its start, so that a value which is left alone has cost little to read. */
function isBareSecret(text: string, name: SecretName, start: number): boolean {
  if (matchEnd(CODE, text, start) >= 0 || (text[start - 1] === " " && matchEnd(ADVICE, text, start) >= 0)) return false;
  if (name !== "password" && matchEnd(EXPRESSION, text, start) >= 0) return false;
  if (name === "vague" && matchEnd(SENTENCE, text, start) >= 0) return false;
  const word = text.slice(start, matchEnd(FIRST_WORD, text, start));
  return word === "" ? name !== "vague" : isSecretValue(name, word.replace(/[.:!?]$/, ""));
}

/** The whole name whose last word has been found. */
function nameAt(text: string, wordStart: number, keyEnd: number): { key: string; name: SecretName | undefined } {
  let keyStart = wordStart;
  while (keyEnd - keyStart < 64 && isIn(NAME, text, keyStart - 1)) keyStart--;
  const key = text.slice(keyStart, keyEnd);
  // In "API key: …", the name is two words.
  return { key, name: secretNameOf(/^key$/i.test(key) ? text.slice(Math.max(0, keyStart - 16), keyEnd) : key) };
}

const secretEdit: EditOf = (text, found) => {
  const { keyEnd, sign } = found;
  const { key, name: given } = nameAt(text, found.keyStart, keyEnd);
  const keyStart = keyEnd - key.length;
  let [name, start] = [given, found.start];
  if (!name || (/^(?:OLD)?PWD$/.test(key) && text[start] === "/")) return undefined;
  const isTight = text[sign] === "=" && start === sign + 1;
  const afterScheme = matchEnd(SCHEME, text, start);
  if (afterScheme >= 0) start = afterScheme;
  // A sentence does not say `token=word` or `GITHUB_TOKEN: word`.
  if (name === "vague" && (isTight || /^[A-Z]+_[A-Z_]+$/.test(key))) name = "key";
  if (name === "header" && afterScheme >= 0 && /^authorization$/i.test(key)) name = "key";
  const isBare = text[sign] !== ">" && matchEnd(OPENING_QUOTE, text, start) < 0;
  if (isBare && !isBareSecret(text, name, start)) return undefined;

  const hasSpaces = name === "password" && indentOf(text, keyStart) >= 0;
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

/** The next word, if it has a small letter and a digit, and is no path, URL, call or assignment. */
const MIXED_WORD = new RegExp(
  String.raw` (?:(?:is|was):? )?["'\x60]?(?![-./~$[(<{]|\w{1,64}(?::\/\/|[(]|=[^\s=]))` +
    String.raw`(?=[^\s\d]{0,64}\d)(?=[^\sa-z]{0,64}[a-z])([^\s"'\x60]{6,2048}[^\s"'\x60.,;:)])`,
  "y",
);

/** In `--password hunter2` and "the password is hunter2", only its look tells the value from a word. */
function secretInSentence(text: string, keyStart: number, keyEnd: number): Edit | undefined {
  MIXED_WORD.lastIndex = keyEnd;
  const value = MIXED_WORD.exec(text)?.[1];
  if (value === undefined || value.includes("[redacted")) return undefined;
  const { name } = nameAt(text, keyStart, keyEnd);
  if (!name || name === "header" || (name !== "password" && value.length < 16)) return undefined;
  return { start: MIXED_WORD.lastIndex - value.length, end: MIXED_WORD.lastIndex, mask: SECRET_MASK };
}

function secretUnder(heading: string): CellMask | undefined {
  const name = secretNameOf(heading);
  if (!name) return undefined;
  // A table in a manual gives a name's type or meaning.
  const describes = (value: string): boolean => matchEnd(CODE, value, 0) >= 0 || /^[A-Z][a-z]* [a-z]+ \w/.test(value);
  return (value) => (isSecretValue(name, value) && !describes(value) ? SECRET_MASK : undefined);
}

const SECRETS: Keys = {
  search: searchFor(LAST_WORDS),
  editOf: secretEdit,
  maskUnder: secretUnder,
  inSentence: secretInSentence,
};

export const findSecretAssignments: Finder = (text, edits) => findValues(text, SECRETS, edits);
