// Decides when the HTTP server starts to read a request, and whether it has room for the request.
import type { ServerResponse } from "node:http";
import type { Socket } from "node:net";
import type { FastifyRequest } from "fastify";
import { HttpError } from "./problems";
import { RequestLimits, TOO_MANY_REQUESTS } from "./request-limits";

/** How many requests may wait on one connection behind the request that is being answered. */
const MAX_PIPELINED = 64;

export const tooManyRequests = (): HttpError => new HttpError(429, "busy", TOO_MANY_REQUESTS);

export class Admission {
  readonly #limits: RequestLimits;
  readonly #pipelined = new WeakMap<Socket, number>();

  constructor(
    maxOpenRequests: number,
    private readonly maxBodyBytes: number,
  ) {
    this.#limits = new RequestLimits(maxOpenRequests);
  }

  /**
   * Calls `start` once the earlier responses on the connection have been sent. Node would start every pipelined request
   * at once, and would never report the end of a response that is still waiting when the connection closes.
   */
  inTurn({ socket }: FastifyRequest, out: ServerResponse, start: () => void): void {
    if (out.socket) return start();
    const waiting = this.#pipelined.get(socket) ?? 0;
    if (waiting >= MAX_PIPELINED) return void socket.destroy();
    this.#pipelined.set(socket, waiting + 1);
    out.once("socket", () => {
      this.#pipelined.set(socket, this.#pipelined.get(socket)! - 1);
      process.nextTick(start);
    });
  }

  /**
   * Counts a request until its response closes. A body of unknown size is counted as it arrives.
   *
   * @throws HttpError if the caller has too many requests in progress.
   */
  admit(caller: string | undefined, { headers, raw }: FastifyRequest, out: ServerResponse): void {
    const declaredBytes = Math.min(Number(headers["content-length"] ?? 0), this.maxBodyBytes);
    const release = this.#limits.admit(caller, declaredBytes);
    if (!release) throw tooManyRequests();
    out.once("close", release);
    if (headers["transfer-encoding"] !== undefined) this.#countChunks(caller, raw, out);
  }

  #countChunks(caller: string | undefined, body: FastifyRequest["raw"], out: ServerResponse): void {
    let release: (() => void) | undefined;
    let bytes = 0;
    const count = (chunk: string | Buffer): void => {
      release?.();
      release = this.#limits.admit(caller, (bytes += chunk.length), 0);
      if (!release) out.destroy();
    };
    // A listener would start the flow before the body's parser listens, so this waits for the parser to start the flow.
    body.once("resume", () => body.on("data", count));
    out.once("close", () => {
      body.off("data", count);
      release?.();
    });
  }
}
