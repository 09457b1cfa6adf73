// Bounds the requests that a server has sent to its client, from their arrival until their answers have been written.
import type { RequestId } from "@modelcontextprotocol/client";
import { MIB } from "../../../util/limits";

const MAX_TOTAL_BYTES = 32 * MIB;
/** What a request costs at least, with its handler and its answer. */
const MIN_REQUEST_BYTES = 4_096;

export class ServerRequests<Origin> {
  readonly #unanswered = new Map<RequestId, { readonly bytes: number; readonly origin: Origin | undefined }>();
  #totalBytes = 0;

  /** False if the request must be dropped, since too many are open or another has its id. */
  admit(id: RequestId, length: number, origin: Origin | undefined): boolean {
    if (this.#totalBytes >= MAX_TOTAL_BYTES || this.#unanswered.has(id)) return false;
    const bytes = Math.max(length, MIN_REQUEST_BYTES);
    this.#unanswered.set(id, { bytes, origin });
    this.#totalBytes += bytes;
    return true;
  }

  originOf(id: RequestId): Origin | undefined {
    return this.#unanswered.get(id)?.origin;
  }

  /** Frees the id at once, and the request's share of the limit when `written` settles. */
  end(id: RequestId, written?: Promise<unknown>): void {
    const bytes = this.#unanswered.get(id)?.bytes ?? 0;
    this.#unanswered.delete(id);
    const release = (): void => void (this.#totalBytes -= bytes);
    if (written) written.then(release, release);
    else release();
  }
}
