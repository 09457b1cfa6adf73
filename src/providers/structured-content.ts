// Decides what a result's structured content adds to its blocks. MCP asks a server to repeat that content as text, but
// some servers send only a summary there, and others wrap their text in an object.
import attempt from "lodash/attempt";
import { parseWithMarks, restoreNumbers, stringifyWithMarks } from "../util/exact-numbers";
import { isArray, isObject } from "../util/json";
import { canonicalJson } from "../util/sorted-keys";

/** A shorter string is repeated, because the reader could not tell what was left out. */
const MIN_ELIDED_LENGTH = 64;

/** The JSON in a text, in canonical form. A heading or a code fence may surround an object or a list. */
function jsonIn(text: string): string[] {
  const inner = ["{}", "[]"].map((pair) => text.slice(text.indexOf(pair[0]!), text.lastIndexOf(pair[1]!) + 1));
  return [...new Set([text, ...inner])]
    .map((candidate) => attempt(() => canonicalJson(parseWithMarks(candidate))))
    .filter((json) => typeof json === "string");
}

/** True if `held` has the value, or each item of a list, or the only member of a wrapper such as `{ "result": … }`. */
function isHeld(value: unknown, held: ReadonlySet<string>): boolean {
  const has = (item: unknown): boolean => held.has(canonicalJson(typeof item === "string" ? item.trim() : item));
  const hasAll = (item: unknown): boolean => has(item) || (isArray(item) && item.length > 0 && item.every(has));
  const members = isObject(value) ? Object.values(value) : [];
  return hasAll(value) || (members.length === 1 && hasAll(members[0]));
}

/**
 * The structured content as JSON text, or undefined if the blocks already hold it. A long string that is a block's
 * whole text or data is replaced by "…".
 *
 * @param structured A JSON value.
 * @param texts The text of each block that has text.
 * @param media The base64 data of the other blocks.
 */
export function addedText(
  structured: unknown,
  blocks: readonly unknown[],
  texts: readonly string[],
  media: readonly string[],
): string | undefined {
  const json = stringifyWithMarks(structured);
  if (texts.includes(json) || (texts.length > 0 && (json === "{}" || json === "null"))) return undefined;
  const bodies = [...texts, ...(texts.length > 1 ? [texts.join("\n")] : []), ...media].map((body) => body.trim());
  if (isHeld(structured, new Set([...[...bodies, ...blocks].map(canonicalJson), ...texts.flatMap(jsonIn)])))
    return undefined;
  const long = new Set(bodies.filter((body) => body.length >= MIN_ELIDED_LENGTH));
  const elide = (_: string, item: unknown): unknown => (typeof item === "string" && long.has(item.trim()) ? "…" : item);
  return restoreNumbers(JSON.stringify(structured, elide));
}
