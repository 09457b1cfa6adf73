// Applies a redactor to every copy of the data in a tool's result. MCP's own keys and constants stay as they are, so
// that the result is still valid. Everything else is the tool's data.
import { maskedBytes } from "../../core/redaction/bytes";
import type { Redactor } from "../../core/redaction/redactor";
import type { ToolResult } from "../../providers/types";
import { isUnmarkedText, literalOf } from "../../util/exact-numbers";
import { isArray, isObject, own, type JsonObject } from "../../util/json";

/** Masks the value of one of MCP's keys. */
type Masker = (value: unknown, redactor: Redactor) => unknown;
type Shape = Readonly<Record<string, Masker>>;

const data: Masker = (value, redactor) => redactor.json(value);
const text: Masker = (value, redactor) => (isUnmarkedText(value) ? redactor.text(value) : redactor.json(value));

/** Keeps a value that has the form which MCP prescribes. */
const keptIf =
  (isValid: (value: unknown) => boolean): Masker =>
  (value, redactor) =>
    isValid(value) ? value : redactor.json(value);
const keptIfLike = (form: RegExp): Masker => keptIf((value) => typeof value === "string" && form.test(value));

const listOf =
  (masker: Masker): Masker =>
  (value, redactor) => {
    if (!isArray(value)) return masker(value, redactor);
    const items = value.map((item) => masker(item, redactor));
    return items.every((item, index) => Object.is(item, value[index])) ? value : items;
  };

const objectOf =
  (shape: Shape): Masker =>
  (value, redactor) => {
    if (!isObject(value)) return redactor.json(value);
    const entries = Object.entries(value);
    const known = entries.filter(([key]) => own(shape, key));
    const masked = known.map(([key, item]) => [key, shape[key]!(item, redactor)] as const);
    const others = Object.fromEntries(entries.filter(([key]) => !own(shape, key)));
    const maskedOthers = known.length < entries.length ? redactor.json(others) : others;
    const isSame = maskedOthers === others && masked.every(([, item], index) => Object.is(item, known[index]![1]));
    return isSame ? value : { ...Object.fromEntries(masked), ...maskedOthers };
  };

const blob: Masker = (value, redactor) => {
  if (!isUnmarkedText(value)) return redactor.json(value);
  const bytes = Buffer.from(value, "base64");
  const masked = maskedBytes(bytes, (content) => redactor.text(content));
  return masked === bytes ? value : masked.toString("base64");
};

const constant = keptIfLike(/^[a-z_]{1,24}$/);
const mimeType = keptIfLike(/^[a-z]+\/[\w.+-]+$/);
const amount = keptIf((value) => (typeof value === "number" ? value : Number(literalOf(value))) < 1e12);

const BLOCK: Shape = {
  type: constant,
  mimeType,
  text,
  blob,
  uri: data,
  name: data,
  title: data,
  description: data,
  size: amount,
  _meta: data,
  resource: objectOf({ uri: data, mimeType, text, blob, _meta: data }),
  icons: listOf(objectOf({ src: data, mimeType, sizes: listOf(keptIfLike(/^\d{1,5}x\d{1,5}$/)), theme: constant })),
  annotations: objectOf({
    audience: listOf(constant),
    priority: amount,
    lastModified: keptIfLike(/^\d{4}-\d\d-\d\dT[\d:.+Z-]{1,24}$/),
  }),
};

const otherBlock = objectOf(BLOCK);
const mediaBlock = objectOf({ ...BLOCK, data: keptIf(isUnmarkedText) });
const block: Masker = (value, redactor) =>
  (isObject(value) && (value.type === "image" || value.type === "audio") ? mediaBlock : otherBlock)(value, redactor);

const wholeResult = objectOf({
  content: listOf(block),
  structuredContent: data,
  isError: data,
  resultType: constant,
  _meta: data,
});

/** The texts or the blobs of a result's blocks. */
function bodiesOf({ content }: ToolResult, key: "text" | "blob"): string[] {
  const blocks = isArray(content) ? (content as readonly unknown[]).filter(isObject) : [];
  const bodies = blocks.map((each: JsonObject) => (isObject(each.resource) ? each.resource : each)[key]);
  return bodies.filter(isUnmarkedText);
}

/** A redactor that also masks the copies of each value that the result holds under a masked key. */
export const withCopiesIn = (result: ToolResult, redactor: Redactor): Redactor =>
  redactor.withCopiesFrom(result.structuredContent, bodiesOf(result, "text"));

/** Returns the same object if nothing in it is masked. The content blocks keep their number and order. */
export function redactResult(result: ToolResult, given: Redactor): ToolResult {
  const redactor = withCopiesIn(result, given);
  // Structured content may repeat a blob, with nothing to say that the string is base64.
  const blobs = result.structuredContent === undefined ? [] : bodiesOf(result, "blob");
  const changed = blobs.map((each) => [each, blob(each, redactor) as string] as const).filter(([a, b]) => a !== b);
  return wholeResult(result, redactor.withReplacements(new Map(changed))) as ToolResult;
}
