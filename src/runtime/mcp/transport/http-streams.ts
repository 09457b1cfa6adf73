// The event streams that a client opens with GET before revision 2026-07-28: to resume a response, and to listen.
import { setTimeout as sleep } from "node:timers/promises";
import clamp from "lodash/clamp";
import { messageOf } from "../../../util/errors";
import { LONGEST_DELAY_MS } from "../../../util/io/abort";
import { TransportError } from "./delivery";
import type { StreamPosition } from "./event-reader";
import { discardBody, isEventStream, readEvents } from "./http-bodies";
import type { HttpResponse } from "./http-connections";
import type { EndpointRequest, HttpEndpoint } from "./http-endpoint";
import { describeStatus, retryAfterOf } from "./http-refusals";

const [MIN_RETRY_MS, DEFAULT_RETRY_MS, MAX_BACKOFF_MS] = [50, 1_000, 30_000];
/** A request fails after this many attempts in a row to resume its response have failed. */
const MAX_RESUME_FAILURES = 2;

export interface StreamOptions extends Pick<EndpointRequest, "signal" | "headers"> {
  readonly position: StreamPosition;
  readonly onData: (data: string) => void;
}

/** A GET that gave no stream. */
class NoStreamError extends TransportError {
  /** True if it is useless to ask again. */
  readonly isFinal: boolean;
  readonly retryAfterMs: number | undefined;

  constructor(response: HttpResponse) {
    super(describeStatus(response.status));
    // A 409 means that the server has not yet noticed the end of the previous stream.
    this.isFinal = response.status === 501 || (response.status < 500 && ![408, 409, 429].includes(response.status));
    this.retryAfterMs = retryAfterOf(response);
  }
}

const isFinal = (error: unknown): boolean => error instanceof NoStreamError && error.isFinal;

function delayOf({ retryMs = DEFAULT_RETRY_MS }: StreamPosition, failures: number, error: unknown): number {
  const backoffMs = failures === 0 ? 0 : Math.min(DEFAULT_RETRY_MS * 1.5 ** (failures - 1), MAX_BACKOFF_MS);
  const askedMs = error instanceof NoStreamError ? (error.retryAfterMs ?? 0) : 0;
  return clamp(Math.max(retryMs, backoffMs, askedMs), MIN_RETRY_MS, LONGEST_DELAY_MS);
}

async function openStream(endpoint: HttpEndpoint, { signal, headers, position }: StreamOptions): Promise<HttpResponse> {
  const resumption = position.lastEventId !== undefined && { "last-event-id": position.lastEventId };
  const response = await endpoint.request({ method: "GET", signal, headers: { ...headers, ...resumption } });
  if (response.status === 200 && isEventStream(response)) return response;
  await discardBody(response);
  throw new NoStreamError(response);
}

/** Reads the rest of a response whose stream has ended, for as long as `isWaiting` holds. */
export async function resume(endpoint: HttpEndpoint, stream: StreamOptions, isWaiting: () => boolean): Promise<void> {
  let failure: unknown;
  for (let failures = 0; isWaiting();) {
    await sleep(delayOf(stream.position, failures, failure), undefined, { signal: stream.signal });
    const response = await openStream(endpoint, stream).catch((error: unknown) => void (failure = error));
    if (response) {
      [failures, failure] = [0, undefined];
      await readEvents(response, stream.position, stream.onData);
    } else if (++failures === MAX_RESUME_FAILURES || isFinal(failure)) {
      // The server got the request itself, so the cause must not pass for a request that was not delivered.
      const why = failure instanceof NoStreamError ? ` ${messageOf(failure)}` : "";
      throw new TransportError(
        `The connection closed, and the answer could not be resumed. The request may have run.${why}`,
      );
    }
  }
}

/**
 * Keeps the stream open on which a server sends messages outside any request, until the signal is aborted or the server
 * has no such stream.
 *
 * @param onGap Called when messages may have been lost.
 */
export async function listen(
  endpoint: HttpEndpoint,
  stream: StreamOptions,
  onGap: (error: Error) => void,
): Promise<void> {
  const { signal, position, onData } = stream;
  for (let [failures, hasOpened] = [0, false]; !signal.aborted;) {
    let failure: unknown;
    try {
      const response = await openStream(endpoint, stream);
      hasOpened = true;
      if (failures > 0) onGap(new TransportError("The server's event stream was down."));
      await readEvents(response, position, onData);
      failures = 0;
      if (response.isCut) onGap(new TransportError("The server's event stream broke."));
    } catch (error) {
      [failure, failures] = [error, failures + 1];
      if (hasOpened) onGap(new TransportError(messageOf(error)));
      if (isFinal(error) && position.lastEventId === undefined) return;
      // The server may have forgotten the event, and still offer a new stream.
      if (isFinal(error)) position.lastEventId = undefined;
    }
    await sleep(delayOf(position, failures, failure), undefined, { signal, ref: false }).catch(() => undefined);
  }
}
