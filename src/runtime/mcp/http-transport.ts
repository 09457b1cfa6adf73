import { finished } from "node:stream";
import {
  INTERNAL_ERROR,
  SdkErrorCode,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type JSONRPCMessage,
  type TransportSendOptions,
} from "@modelcontextprotocol/client";
import mapKeys from "lodash/mapKeys";
import { waitAtMost, onAbort } from "../../util/io/abort";
import { checkHeaders, type HttpTarget } from "./settings";

const TERMINATE_TIMEOUT_MS = 2_000;
/** The SDK drops a per-request `authorization` header, so the header has this name until it reaches `fetch`. */
const AUTHORIZATION_ALIAS = "x-specplan-authorization";

export function perRequestHeaders(headers: HttpTarget["headers"]): HttpTarget["headers"] {
  checkHeaders(headers);
  return mapKeys(headers, (_, name) => (name.toLowerCase() === "authorization" ? AUTHORIZATION_ALIAS : name));
}

/**
 * Restores the `authorization` header, and gives each request its own abort signal. A session's requests share one
 * signal, on which `fetch` would leave a listener for each request until garbage collection.
 */
async function transportFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  const headers = new Headers(init?.headers);
  const credential = headers.get(AUTHORIZATION_ALIAS);
  headers.delete(AUTHORIZATION_ALIAS);
  if (credential !== null) headers.set("authorization", credential);

  const controller = new AbortController();
  const unsubscribe = onAbort(init?.signal ?? undefined, () => controller.abort());
  let response: Response | undefined;
  try {
    return (response = await fetch(url, { ...init, headers, signal: controller.signal }));
  } finally {
    if (response?.body) finished(response.body as never, unsubscribe);
    else unsubscribe();
  }
}

/** The transport to a server on streamable HTTP. */
export class HttpTransport extends StreamableHTTPClientTransport {
  #ended: Promise<void> | undefined;

  constructor({ url, headers }: HttpTarget) {
    super(url, { requestInit: { headers }, fetch: transportFetch });
  }

  /**
   * Fails a request as soon as its response stream ends, where the SDK would wait for the timeout. If the request
   * already has its response, the SDK ignores this error.
   */
  override send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if (!("method" in message && "id" in message)) return super.send(message, options);
    const error = { code: INTERNAL_ERROR, message: "Connection closed" };
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return super.send(message, { onRequestStreamEnd, ...options });
  }

  /**
   * A 404 means that the session has expired, and some servers use a 400 for that. A 404 for the GET stream is
   * different: it only means that the server has no such stream.
   */
  isSessionExpiredError(error: unknown): boolean {
    if (this.sessionId === undefined || !(error instanceof SdkHttpError)) return false;
    if (error.code === SdkErrorCode.ClientHttpFailedToOpenStream) return false;
    return error.data.status === 404 || (error.data.status === 400 && /session/i.test(error.message));
  }

  override close(): Promise<void> {
    return (this.#ended ??= waitAtMost(this.terminateSession(), TERMINATE_TIMEOUT_MS).then(() => super.close()));
  }
}
