// Applies a redactor to a value that a framework keeps in its own form: an output, a content block or an error.
import { isUtf8 } from "node:buffer";
import { isUint8Array } from "node:util/types";
import isPlainObject from "lodash/isPlainObject";
import mapValues from "lodash/mapValues";
import pick from "lodash/pick";
import { maskedBytes } from "../../../core/redaction/bytes";
import type { Redactor } from "../../../core/redaction/redactor";
import { readDataUrl, readImage } from "../../../providers/media";
import { isArray, isObject, own, type JsonObject } from "../../../util/json";
import { toJson } from "../../../util/to-json";

const MEDIA_TYPE_KEYS = ["mimeType", "mediaType", "mime_type", "media_type"];
const PAYLOAD_KEYS = ["data", "blob", "base64", "image", "file"];
const BASE64 = /^[\w+/\r\n-]+={0,2}$/;
/** Shorter strings are not taken for media, because a card number or a token is valid base64 too. */
const MIN_MEDIA_LENGTH = 64;
/** Stands for media while the rest is masked, since a pattern can match base64 by chance. */
const MEDIA = "\uFFFC";

interface Place {
  /** The value as the tool gave it, if it is known. */
  readonly value: unknown;
  readonly json: unknown;
  /** True if the object around the value says that the value is a file. */
  readonly isPayload?: boolean;
}

function placeIn({ value, json, isPayload }: Place, key: string | number): Place {
  const parent = json as JsonObject;
  const isFile =
    isPayload || parent.type === "file" || MEDIA_TYPE_KEYS.some((each) => typeof parent[each] === "string");
  const isPlain = isArray(value) || (isPlainObject(value) && !("toJSON" in (value as object)));
  return {
    value: isPlain ? (value as JsonObject)[key] : parent[key],
    json: parent[key],
    isPayload: isFile && PAYLOAD_KEYS.includes(key as string),
  };
}

/** An encoded file. `text` is unset if the file is binary. */
function fileAt({ value, json, isPayload }: Place): { text?: string; withText(text: string): unknown } | undefined {
  if (typeof json !== "string") return undefined;
  const data = readDataUrl(json)?.data ?? json;
  const isDeclared = isUint8Array(value) || ((isPayload || data !== json) && BASE64.test(data));
  const isLong = data.length >= MIN_MEDIA_LENGTH;
  if (!isDeclared && !(isLong && readImage(data.slice(0, MIN_MEDIA_LENGTH)) && BASE64.test(data))) return undefined;
  const bytes = Buffer.from(data, "base64");
  if (!isLong && !isUint8Array(value) && !isUtf8(bytes)) return undefined;
  let text: string | undefined;
  maskedBytes(bytes, (decoded) => (text = decoded));
  const withText = (masked: string): unknown => {
    const changed = maskedBytes(bytes, () => masked);
    return isUint8Array(value) ? changed : json.slice(0, json.length - data.length) + changed.toString("base64");
  };
  return { text, withText };
}

function readableAt(place: Place): unknown {
  const { json } = place;
  if (isArray(json)) return json.map((_, at) => readableAt(placeIn(place, at)));
  if (isObject(json)) return mapValues(json, (_, key) => readableAt(placeIn(place, key)));
  const file = fileAt(place);
  return file ? (file.text ?? MEDIA) : json;
}

/** The value as JSON, with each text file decoded, and a placeholder for each binary file. */
export const readable = (value: unknown): unknown => readableAt({ value, json: toJson(value) });

/** Puts the differences between `before` and `after` into the value. Its other parts keep their identity and class. */
function merged(place: Place, before: unknown, after: unknown): unknown {
  if (before === after) return place.value;
  if (typeof after === "string" && before !== place.json && typeof before === "string")
    return before === MEDIA ? after : fileAt(place)!.withText(after);
  if (!(isArray(before) && isArray(after)) && !(isObject(before) && isObject(after))) return after;
  const [earlier, keys] = [before as JsonObject, Object.keys(after)];
  let isChanged = keys.length !== Object.keys(earlier).length;
  const member = (item: unknown, key: string | number): unknown => {
    const inner = Object.hasOwn(earlier, key) ? placeIn(place, key) : undefined;
    const result = inner ? merged(inner, own(earlier, String(key)), item) : item;
    isChanged ||= !inner || !Object.is(result, inner.value);
    return result;
  };
  const copy = isArray(after) ? after.map(member) : mapValues(after, member);
  return isChanged ? copy : place.value;
}

/** Returns the same value if nothing in it is masked. An instance of a class with a masked part becomes plain JSON. */
export function maskValue<T>(value: T, redactor: Redactor): T {
  const place = { value, json: toJson(value) };
  const before = readableAt(place);
  return merged(place, before, redactor.withCopiesFrom(before, []).json(before)) as T;
}

/** Like `maskValue`, but a content block keeps its type, and a rule about fields does not take `text` for a field. */
export function maskBlock<T>(block: T, redactor: Redactor): T {
  if (!isObject(block) || typeof block.type !== "string") return maskValue(block, redactor);
  if (block.type !== "text" || typeof block.text !== "string") {
    const masked = maskValue(block, redactor);
    const isMedia = /^(image|file|audio|video|media)/.test(block.type);
    return masked === block || !isMedia ? masked : { ...masked, ...pick(block, "type") };
  }
  const { type, text, ...rest } = block;
  const [maskedText, maskedRest] = [redactor.text(text), maskValue(rest, redactor)];
  return maskedText === text && maskedRest === rest ? block : ({ type, text: maskedText, ...maskedRest } as T);
}

/** True if the error holds nothing to mask. An error with its own `toJSON` may hide any property from that test. */
export const isClean = (error: unknown, redactor: Redactor): boolean =>
  !(isObject(error) && "toJSON" in error) && maskValue(error, redactor) === error;
