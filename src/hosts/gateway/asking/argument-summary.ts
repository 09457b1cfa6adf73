// A call's arguments in at most two short lines. A client's dialog may show no more than that, and cut each line.
import sortBy from "lodash/sortBy";
import sumBy from "lodash/sumBy";
import { restoreNumbers } from "../../../util/exact-numbers";
import { isArray, isObject } from "../../../util/json";
import { abbreviate, cutToLength, visible } from "../../../util/text";

/** The first line, with the tool's name, fits a terminal of 80 columns. */
const FIRST_LINE_LENGTH = 68;
const SECOND_LINE_LENGTH = 116;
const MAX_KEY_LENGTH = 24;
/** A value that is cut to less than this tells nothing. */
const MIN_VALUE_LENGTH = 12;
const SEPARATOR = ", ";

/** A property of an object, or an item of an array. */
interface Member {
  readonly label: string;
  readonly value: unknown;
  /** The label and the whole value. */
  readonly text: string;
}

const jsonOf = (value: unknown): string => visible(restoreNumbers(JSON.stringify(value) ?? "null"));

/** Any other key is quoted, so that it cannot look like several arguments. */
const isPlainKey = (key: string): boolean => /^[\w.-]+$/.test(key);

function membersOf(container: object): Member[] {
  const labelOf = (key: string): string => `${abbreviate(isPlainKey(key) ? key : jsonOf(key), MAX_KEY_LENGTH)}: `;
  return Object.entries(container).map(([key, value]: [string, unknown]) => {
    const label = isArray(container) ? "" : labelOf(key);
    return { label, value, text: label + jsonOf(value) };
  });
}

/** Keeps both ends of a text, because padding hides what comes after it. */
function withoutMiddle(text: string, length: number): string {
  const unpadded = text.replace(/\s{4,}/g, " … ");
  if (unpadded.length <= length) return unpadded;
  const half = Math.floor(length / 2);
  return `${cutToLength(unpadded, half)}…${visible(unpadded.slice(half + 1 - length))}`;
}

function shortened(value: unknown, length: number): string {
  if (isArray(value)) return `[${fitted(value, length - 2).join(SEPARATOR)}]`;
  if (isObject(value)) return `{${fitted(value, length - 2).join(SEPARATOR)}}`;
  return withoutMiddle(jsonOf(value), length);
}

/**
 * The members in about `length` characters. If they do not fit, short ones come first, and long ones share the rest.
 */
function fitted(container: object, length: number): string[] {
  const members = membersOf(container);
  if (sumBy(members, ({ text }) => text.length + SEPARATOR.length) <= length + SEPARATOR.length)
    return members.map(({ text }) => text);
  const parts: string[] = [];
  let left = length;
  for (const { label, value, text } of isArray(container) ? members : sortBy(members, "text.length")) {
    const remaining = members.length - parts.length;
    const share = Math.max(Math.floor(left / remaining), label.length + MIN_VALUE_LENGTH);
    if (left < Math.min(share, text.length)) return [...parts, `… ${remaining} more`];
    const part = text.length <= share ? text : label + shortened(value, share - label.length);
    parts.push(part);
    left -= part.length + SEPARATOR.length;
  }
  return parts;
}

function inLines(parts: readonly string[], firstLength: number): [first: string, second: string] {
  const overflow = parts.findIndex((_, at) => parts.slice(0, at + 1).join(SEPARATOR).length > firstLength);
  const end = overflow < 0 ? parts.length : overflow;
  return [parts.slice(0, end).join(SEPARATOR), parts.slice(end).join(SEPARATOR)];
}

/** @param name The tool's name, which shares the first line. */
export function summaryOf(args: object, name: string): string {
  const room = Math.max(0, FIRST_LINE_LENGTH - name.length);
  let [first, second] = inLines(fitted(args, room + SECOND_LINE_LENGTH), room);
  // The line break falls between two arguments, so a part of the first line may be unused.
  if (second.length > SECOND_LINE_LENGTH)
    [first, second] = inLines(fitted(args, first.length + SECOND_LINE_LENGTH - MIN_VALUE_LENGTH), room);
  return second === "" ? first : `${first}\n${second}`;
}
