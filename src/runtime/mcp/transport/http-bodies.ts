// Reads the body of an HTTP server's response, within the limits on memory and on floods.
import { waitAtMost } from "../../../util/io/abort";
import { MIB } from "../../../util/limits";
import { TransportError, unreadableAnswer } from "./delivery";
import { EventReader, type StreamPosition } from "./event-reader";
import type { HttpResponse } from "./http-connections";
import { MAX_LINES_PER_READ, pauseAfterFlood } from "./line-reader";
import { MessageBuffer } from "./message-buffer";

const MAX_ERROR_BYTES = MIB;
/** How long the body of a refusal may take. The status alone says enough. */
const ERROR_BODY_MS = 1_000;
/** How long a response may stay open when it has nothing more to give. A response that ends keeps its connection. */
export const LINGER_MS = 100;

export const hasType = (response: HttpResponse, type: string): boolean =>
  response.header("content-type")?.trim().toLowerCase().startsWith(type) ?? false;

export const isEventStream = (response: HttpResponse): boolean => hasType(response, "text/event-stream");

/** Calls `onChunk` for each chunk, and pauses while a promise from it is pending. */
function readChunks({ body }: HttpResponse, onChunk: (chunk: Buffer) => Promise<void> | void): Promise<void> {
  return new Promise((resolve, reject) => {
    let isPaused = false;
    const read = (): void => {
      for (let chunk; !isPaused && !body.destroyed && (chunk = body.read() as Buffer | null);) {
        const pause = onChunk(chunk);
        isPaused = pause !== undefined;
        void pause?.then(() => {
          isPaused = false;
          read();
        });
      }
    };
    const onError = (error: Error): void =>
      reject(error instanceof TransportError ? error : unreadableAnswer("it cannot be decompressed"));
    body.on("readable", read).on("close", resolve).on("error", onError);
  });
}

/** @throws TransportError if a message is too large. */
export async function readWhole(response: HttpResponse, maxBytes = Infinity): Promise<string> {
  const buffer = new MessageBuffer((error) => response.body.destroy(error));
  try {
    await readChunks(response, (chunk) => {
      buffer.append(chunk);
      if (buffer.length > maxBytes) response.body.destroy(unreadableAnswer("it is too long"));
    });
    return buffer.take().toString();
  } finally {
    buffer.clear();
  }
}

/** Undefined if the body is too long, too slow or cut short. */
export async function readErrorBody(response: HttpResponse): Promise<string | undefined> {
  let text: string | undefined;
  await waitAtMost(
    readWhole(response, MAX_ERROR_BYTES).then((whole) => (text = whole)),
    ERROR_BODY_MS,
  );
  response.body.destroy();
  return response.isCut ? undefined : text;
}

/** Drops a body that is of no use. */
export async function discardBody(response: HttpResponse): Promise<void> {
  await waitAtMost(
    readChunks(response, () => undefined),
    LINGER_MS,
  );
  response.body.destroy();
}

/** @throws TransportError if a message is too large. */
export async function readEvents(
  response: HttpResponse,
  position: StreamPosition,
  onData: (data: string) => void,
): Promise<void> {
  const events = new EventReader(position, onData, (error) => response.body.destroy(error));
  try {
    await readChunks(response, (chunk) => {
      const since = performance.now();
      return events.read(chunk) > MAX_LINES_PER_READ ? pauseAfterFlood(since) : undefined;
    });
    // A stream with ids can be resumed, and the server then sends the unfinished event again.
    if (!response.isCut && position.lastEventId === undefined) events.flush();
  } finally {
    events.clear();
  }
}
