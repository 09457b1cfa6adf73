// How the policy treats a number that a double would change, such as the id 1840000000000000123.
//
// A *long number* is large and not round. Rules and approvers see its digits as a string, and a server gets the number
// as it was written. Any other number is judged as a double.
import Big from "big.js";
import { hideMarks, isLargeNumber, replaceMarks, significantDigits, withMarks } from "../../util/exact-numbers";
import type { JsonObject, JsonPath } from "../../util/json";
import type { ArgumentPath, CallConstraints } from "../engine";

/** A number past 2^53 that has more significant digits than this is taken for an id, and not for a round quantity. */
const MAX_ROUND_DIGITS = 10;
/** From here on JavaScript writes a number with an exponent. Every 64-bit integer is smaller. */
const MIN_EXPONENT_FORM = 1e21;

const isRound = (literal: string): boolean => significantDigits(literal).length <= MAX_ROUND_DIGITS;

/** True for a number such as 1.2345678901234568e25, which is how programs write a double. */
const isWrittenDouble = (literal: string): boolean =>
  /e/i.test(literal) && significantDigits(literal) === significantDigits(String(Number(literal)));

export function isLongNumber(literal: string): boolean {
  const value = Number(literal);
  if (!Number.isFinite(value)) return true;
  return isLargeNumber(value) && !isRound(literal) && !isWrittenDouble(literal);
}

/** True if a parsed number may not be the number that was written: 1e18 may have been the id 1000000000000000001. */
export function mayBeRounded(value: number): boolean {
  if (!Number.isFinite(value)) return true;
  return isLargeNumber(value) && (Math.abs(value) < MIN_EXPONENT_FORM || !isRound(String(value)));
}

/** True if a parsed value is or holds a number that may not be the number that was written. */
export function holdsRoundedNumber(value: unknown): boolean {
  if (typeof value === "number") return mayBeRounded(value);
  return typeof value === "object" && value !== null && Object.values(value).some(holdsRoundedNumber);
}

/** A value with marks, as rules, approvers and scripts see it. */
export const withLongNumbersAsText = <T>(value: T): T =>
  hideMarks(value, (literal) => (isLongNumber(literal) ? literal : Number(literal)));

/**
 * Final arguments as an MCP client gets them. A long number is a BigInt, so that a client which cannot send the number
 * fails, and does not send a string or another number.
 */
export const withBigInts = (args: JsonObject): JsonObject =>
  hideMarks(withMarks(args), (literal) =>
    isLongNumber(literal) ? BigInt(new Big(literal).toFixed(0)) : Number(literal),
  );

/** The double for a long fraction. Undefined for a large number, which rounding could turn into another id. */
export const roundedFraction = (literal: string): number | undefined =>
  isLargeNumber(Number(literal)) ? undefined : Number(literal) || 0;

/** An approver sees a long fraction as a double, so the tool must get that double. */
export const forApproval = (args: JsonObject): JsonObject =>
  withLongNumbersAsText(replaceMarks(withMarks(args), roundedFraction));

/** True if `path` is one of the paths, or lies inside one. */
const isWithin = (paths: readonly ArgumentPath[], path: JsonPath): boolean =>
  paths.some((keys) => keys.length <= path.length && keys.every((key, at) => key === null || key === String(path[at])));

/** True if the policy's verdict on a large number could also be its verdict on another number. */
function isMisjudged(literal: string, path: JsonPath, { paths, numberPaths, idPaths }: CallConstraints): boolean {
  if (isWithin(idPaths, path)) return true;
  if (!isLongNumber(literal)) return false;
  // A rule that names an id by its digits would miss the same id with a point or an exponent.
  return isWithin(numberPaths, path) || (/[.e]/i.test(literal) && isWithin(paths, path));
}

/**
 * Makes sure that a server gets the numbers that the policy has judged. A long fraction that the policy reads is
 * rounded, and all other marks stay.
 *
 * @param reject Is called for a large number that the policy cannot judge exactly.
 */
export const withJudgedNumbers = (
  args: JsonObject,
  constraints: CallConstraints,
  reject: (path: JsonPath) => never,
): JsonObject =>
  replaceMarks(args, (literal, path) => {
    if (isLargeNumber(Number(literal)) && isMisjudged(literal, path, constraints)) reject(path);
    return isWithin(constraints.paths, path) ? roundedFraction(literal) : undefined;
  });
