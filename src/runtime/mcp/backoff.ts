import clamp from "lodash/clamp";
import { isObject } from "../../util/json";
import { NotDeliveredError } from "./transport/delivery";

/** The bounds of the delay before something that has failed is tried again. The delay doubles each time. */
export const [MIN_BACKOFF_MS, MAX_BACKOFF_MS] = [250, 30_000];
/** The backoff is reset after a connection or a stream has lasted this long. */
export const STABLE_MS = 10_000;
/** A server that asks for a longer delay is tried again after this time. */
const MAX_RETRY_AFTER_MS = 3_600_000;

export const nextBackoff = (lastMs: number): number => clamp(2 * lastMs, MIN_BACKOFF_MS, MAX_BACKOFF_MS);

/** The error itself, or its cause, since the SDK wraps the errors of its version probe. */
export function notDeliveredIn(error: unknown): NotDeliveredError | undefined {
  return [error, isObject(error) && error.cause].find((each) => each instanceof NotDeliveredError);
}

/** The backoff, or the delay that the server has asked for with this error if that is longer. */
export function delayAfter(error: unknown, backoffMs: number): number {
  return Math.max(backoffMs, Math.min(notDeliveredIn(error)?.retryAfterMs ?? 0, MAX_RETRY_AFTER_MS));
}
