// Parses server-sent events. The parsers on npm keep an unfinished event as strings, where an endless event fills the
// heap, and cannot share one limit between streams.
import { LineReader } from "./line-reader";
import { MessageBuffer } from "./message-buffer";

const LINE_BREAK = Buffer.from("\n");
/** A longer id or event type is ignored. An id must fit in a header. */
const MAX_FIELD_BYTES = 4_096;
/** Enough of a line to hold a byte-order mark, the longest name of a field, a colon and a space. */
const HEAD_BYTES = 10;
const FIELD = /^(?:\xEF\xBB\xBF)?(data|event|id|retry)(?:: ?|$)/;

/** What a stream has said about how to resume it. It outlasts each connection. */
export interface StreamPosition {
  lastEventId?: string;
  retryMs?: number;
}

export class EventReader {
  readonly #lines: LineReader;
  readonly #data: MessageBuffer;
  #type = "";
  #id: string | undefined;

  /** @param onData Receives the data of each event of the type `message`. */
  constructor(
    private readonly position: StreamPosition,
    private readonly onData: (data: string) => void,
    onOverLimit: (error: Error) => void,
  ) {
    this.#lines = new LineReader((line) => this.#readLine(line), onOverLimit, true);
    this.#data = new MessageBuffer(onOverLimit);
  }

  /** @returns How many lines the chunk completed. */
  read(chunk: Buffer): number {
    return this.#lines.read(chunk);
  }

  /** Passes on a last event that has no empty line after it. */
  flush(): void {
    this.#lines.flush();
    this.#endEvent();
  }

  clear(): void {
    this.#lines.clear();
    this.#data.clear();
  }

  #readLine(line: Buffer): void {
    if (line.length === 0) return this.#endEvent();
    const [head = "", field] = FIELD.exec(line.toString("latin1", 0, HEAD_BYTES)) ?? [];
    if (field === "data") {
      if (this.#data.length > 0) this.#data.append(LINE_BREAK);
      return this.#data.append(line.subarray(head.length));
    }
    if (field === undefined || line.length > MAX_FIELD_BYTES) return;
    // A header is written as Latin-1, so an id goes back to the server as the same bytes.
    const value = line.toString("latin1", head.length);
    if (field === "event") this.#type = value;
    else if (field === "id") this.#id = value;
    else if (/^\d+$/.test(value)) this.position.retryMs = Number(value);
  }

  #endEvent(): void {
    const [data, type] = [this.#data.take(), this.#type];
    if (this.#id) this.position.lastEventId = this.#id;
    [this.#type, this.#id] = ["", undefined];
    if (data.length > 0 && (type === "" || type === "message")) this.onData(data.toString());
  }
}
