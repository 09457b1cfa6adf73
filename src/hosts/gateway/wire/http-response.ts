// Writes the MCP SDK's response to a client's connection.
import type { ServerResponse } from "node:http";
import type { RequestId } from "@modelcontextprotocol/server";
import { restoreNumbers } from "../../../util/exact-numbers";
import { SECURITY_HEADERS } from "../../http/listen";
import { leftOut } from "./json-rpc";
import { Outbox, type Backlog } from "./outbox";

/** A request that has no response after this long gets an event stream, which can show that the request is alive. */
const SILENCE_MS = 5_000;
const KEEP_ALIVE_MS = 15_000;
const KEEP_ALIVE = ": keepalive\n\n";
/** The headers wait this long for the body, so that a fast response is sent in one piece. */
const HEADER_DELAY_MS = 20;

const EVENT_STREAM = "text/event-stream";
/** A proxy that buffers or compresses a stream would hold its events back. */
const STREAM_HEADERS = {
  ...SECURITY_HEADERS,
  "content-type": EVENT_STREAM,
  "cache-control": "no-store, no-transform",
  "x-accel-buffering": "no",
};

const decoder = new TextDecoder();
const eventOf = (json: string): string => `event: message\ndata: ${json}\n\n`;

export class ResponseWriter {
  readonly #outbox: Outbox;

  /** @param id Undefined unless the body is a single request. */
  constructor(
    private readonly out: ServerResponse,
    backlog: Backlog,
    private readonly id: RequestId | undefined,
  ) {
    this.#outbox = new Outbox(out, backlog, true);
    if (out.destroyed) this.#outbox.abort();
  }

  /** Clients and proxies give up on a silent request, so a long wait for the response starts an event stream. */
  async writeWhenReady(response: Promise<Response>): Promise<void> {
    const keepAlive = (): void => {
      if (!this.out.headersSent) this.out.writeHead(200, STREAM_HEADERS);
      this.#outbox.keepAlive(KEEP_ALIVE);
      timer = setTimeout(keepAlive, KEEP_ALIVE_MS);
    };
    let timer = setTimeout(keepAlive, SILENCE_MS);
    const ready = await response.catch(() => undefined);
    clearTimeout(timer);
    return ready ? this.write(ready, false) : this.#outbox.abort();
  }

  /**
   * Resolves when the SDK has given the whole response. The client may still be reading then.
   *
   * @param outlivesClient True if the request goes on after its client has disconnected.
   */
  async write({ status, headers, body }: Response, outlivesClient: boolean): Promise<void> {
    const { out } = this;
    const isStream = headers.get("content-type") === EVENT_STREAM;
    const hasStartedStream = out.headersSent;
    if (!hasStartedStream)
      out.writeHead(status, Object.assign(Object.fromEntries(headers), isStream ? STREAM_HEADERS : SECURITY_HEADERS));
    const headerTimer = isStream ? setTimeout(() => out.flushHeaders(), HEADER_DELAY_MS) : undefined;
    const send = (text: string): void => {
      if (text === KEEP_ALIVE) return this.#outbox.keepAlive(text);
      if (!this.#outbox.send(hasStartedStream && !isStream ? eventOf(text) : text))
        this.#giveUp(isStream || hasStartedStream);
    };
    if (body) await this.#read(body as ReadableStream<Uint8Array>, outlivesClient, send);
    clearTimeout(headerTimer);
    this.end();
  }

  end(): void {
    this.#outbox.end();
  }

  /** Each chunk is one whole message. The SDK's stream has no limit of its own, so it is always read at once. */
  async #read(body: ReadableStream<Uint8Array>, outlivesClient: boolean, send: (text: string) => void): Promise<void> {
    const reader = body.getReader();
    const cancel = (): void => void (outlivesClient || reader.cancel());
    if (this.out.destroyed) cancel();
    else this.out.once("close", cancel);
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read())
      send(restoreNumbers(decoder.decode(chunk.value)));
    this.out.off("close", cancel);
  }

  /** Ends a response that has no room. A client that only saw its connection break might send the call again. */
  #giveUp(isStream: boolean): void {
    const error = leftOut(this.id);
    if (this.id !== undefined && this.#outbox.send(isStream ? eventOf(error) : error)) this.end();
    else this.#outbox.abort();
  }
}
