const NEWLINE = 0x0a;

export interface LineListener {
  onLine(line: string): void;
  /** Called once for a line, as soon as the line passes the limit. The rest of the line is skipped. */
  onTooLong(): void;
}

/** Splits a stream of bytes into lines of a limited length. */
export class LineSplitter {
  #parts: Buffer[] = [];
  #length = 0;

  constructor(
    private readonly maxBytes: number,
    private readonly listener: LineListener,
  ) {}

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      this.#append(chunk.subarray(start, end));
      this.#endLine();
      start = end + 1;
    }
    if (start < chunk.length) this.#append(chunk.subarray(start));
  }

  #append(part: Buffer): void {
    if (this.#length > this.maxBytes) return;
    this.#length += part.length;
    this.#parts.push(part);
    if (this.#length <= this.maxBytes) return;
    this.#parts = [];
    this.listener.onTooLong();
  }

  #endLine(): void {
    const parts = this.#parts;
    [this.#parts, this.#length] = [[], 0];
    if (parts.length > 0) this.listener.onLine((parts.length === 1 ? parts[0]! : Buffer.concat(parts)).toString());
  }
}
