// The SDK's transport for an MCP session, with one more promise: the stream of every request ends.
import {
  ProtocolErrorCode,
  WebStandardStreamableHTTPServerTransport,
  type JSONRPCMessage,
  type RequestId,
} from "@modelcontextprotocol/server";
import { cancelledIdOf } from "../../../runtime/mcp/transport/messages";
import { toArray } from "../../../util/json";
import { answeredIdOf, errorResponse, ID_IN_USE, idOfRequest } from "./json-rpc";

/** How long a cancelled request keeps its stream, to withdraw a question that it has asked. */
const WITHDRAWAL_MS = 250;

type Sdk = WebStandardStreamableHTTPServerTransport;

export class SessionTransport extends WebStandardStreamableHTTPServerTransport {
  /** The requests that have no response yet. A request in a batch shares its stream with others. */
  readonly #open = new Map<RequestId, { readonly isInBatch: boolean }>();

  /** The SDK's server has set `onmessage` when it calls this. */
  override start(): Promise<void> {
    const deliver = this.onmessage;
    this.onmessage = (message, extra) => {
      deliver?.(message, extra);
      const id = cancelledIdOf(message);
      if (id !== undefined && this.#open.has(id)) setTimeout(() => this.#endCancelled(id), WITHDRAWAL_MS).unref();
    };
    return super.start();
  }

  /** An id that is in use is refused, because the SDK would send one request's response on the other's stream. */
  override async handleRequest(...[request, options]: Parameters<Sdk["handleRequest"]>): Promise<Response> {
    const ids = toArray(options?.parsedBody).flatMap((message) => idOfRequest(message) ?? []);
    const usedId = ids.find((id) => this.#open.has(id));
    if (usedId !== undefined || new Set(ids).size < ids.length)
      return Response.json(errorResponse(usedId, ProtocolErrorCode.InvalidRequest, ID_IN_USE), { status: 400 });
    for (const id of ids) this.#open.set(id, { isInBatch: ids.length > 1 });
    const response = await super.handleRequest(request, options);
    if (!response.ok) for (const id of ids) this.#open.delete(id);
    return response;
  }

  override send(message: JSONRPCMessage, options?: Parameters<Sdk["send"]>[1]): Promise<void> {
    const id = answeredIdOf(message);
    if (id !== undefined) this.#open.delete(id);
    return super.send(message, options);
  }

  /**
   * A cancelled request gets no response, but only a response makes the SDK forget the request. So the stream is closed
   * first, unless other requests still need the stream.
   */
  #endCancelled(id: RequestId): void {
    const request = this.#open.get(id);
    if (!request) return;
    if (!request.isInBatch) this.closeSSEStream(id);
    this.send(errorResponse(id, ProtocolErrorCode.InternalError, "The request was cancelled.")).catch(() => undefined);
  }
}
