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
import { atMost, onAbort } from "../../util/io/abort";
import { checkHeaders, type Address } from "./settings";

const GOODBYE_MS = 2_000;
/** The SDK drops a request's own `authorization`, so it goes under this name until it reaches `fetch`. */
const CREDENTIAL = "x-specplan-authorization";

export function forOneRequest(headers: Address["headers"]): Address["headers"] {
  checkHeaders(headers);
  return mapKeys(headers, (_, name) => (name.toLowerCase() === "authorization" ? CREDENTIAL : name));
}

/** `fetch` leaves a listener on a signal until garbage is collected, and a session's requests share one. */
async function fetchAsGiven(url: string | URL, init?: RequestInit): Promise<Response> {
  const headers = new Headers(init?.headers);
  const credential = headers.get(CREDENTIAL);
  headers.delete(CREDENTIAL);
  if (credential !== null) headers.set("authorization", credential);

  const controller = new AbortController();
  const unfollow = onAbort(init?.signal ?? undefined, () => controller.abort());
  let response: Response | undefined;
  try {
    return (response = await fetch(url, { ...init, headers, signal: controller.signal }));
  } finally {
    if (response?.body) finished(response.body as never, unfollow);
    else unfollow();
  }
}

/** A server on streamable HTTP. */
export class HttpTransport extends StreamableHTTPClientTransport {
  #ended: Promise<void> | undefined;

  constructor({ url, headers }: Address) {
    super(url, { requestInit: { headers }, fetch: fetchAsGiven });
  }

  /** The SDK would leave a request whose stream breaks waiting until it times out. It ignores a second answer. */
  override send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if (!("method" in message && "id" in message)) return super.send(message, options);
    const error = { code: INTERNAL_ERROR, message: "Connection closed" };
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return super.send(message, { onRequestStreamEnd, ...options });
  }

  /** Some servers say with a 400 that they have forgotten a session. Others have no GET, and say that with a 404. */
  wasTurnedAway(error: unknown): boolean {
    if (this.sessionId === undefined || !(error instanceof SdkHttpError)) return false;
    if (error.code === SdkErrorCode.ClientHttpFailedToOpenStream) return false;
    return error.data.status === 404 || (error.data.status === 400 && /session/i.test(error.message));
  }

  override close(): Promise<void> {
    return (this.#ended ??= atMost(this.terminateSession(), GOODBYE_MS).then(() => super.close()));
  }
}
