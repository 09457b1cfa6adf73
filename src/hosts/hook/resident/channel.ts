// The messages between a hook's process and the resident. A connection carries one event:
//
//   resident: Greeting      hook: HookCaller, then the event's bytes      resident: HookReply
//
// The hook sends nothing before the greeting. So if a connection ends earlier, the event has not been handled.
import type { Socket } from "node:net";

const LENGTH_BYTES = 4;

export interface Greeting {
  /** Everything that the resident was started for. The socket's name is only a short hash of this text. */
  readonly key: string;
  readonly pid: number;
}

/** Sends and receives whole messages, each after its length. */
export class Channel {
  #chunks: Buffer[] = [];
  #size = 0;
  #isClosed = false;
  #wake: (() => void) | undefined;

  constructor(private readonly socket: Socket) {
    socket.on("data", (chunk: Buffer) => {
      this.#chunks.push(chunk);
      this.#size += chunk.length;
      this.#wake?.();
    });
    // A "close" event follows every error.
    socket.on("error", () => undefined);
    socket.on("close", () => {
      this.#isClosed = true;
      this.#wake?.();
    });
  }

  /** Sends bytes as they are, and other values as JSON. */
  send(...messages: object[]): void {
    const parts = messages.flatMap((message) => {
      const bytes = Buffer.isBuffer(message) ? message : Buffer.from(JSON.stringify(message));
      const length = Buffer.alloc(LENGTH_BYTES);
      length.writeUInt32BE(bytes.length);
      return [length, bytes];
    });
    this.socket.write(Buffer.concat(parts));
  }

  /** Undefined if the connection ends before the whole message has come. */
  async receiveText(): Promise<string | undefined> {
    const length = await this.#take(LENGTH_BYTES);
    return length && (await this.#take(length.readUInt32BE()))?.toString();
  }

  async receive<Message>(): Promise<Message | undefined> {
    const text = await this.receiveText();
    return text === undefined ? undefined : (JSON.parse(text) as Message);
  }

  async #take(count: number): Promise<Buffer | undefined> {
    while (this.#size < count) {
      if (this.#isClosed) return undefined;
      await new Promise<void>((resolve) => (this.#wake = resolve));
    }
    const bytes = Buffer.concat(this.#chunks);
    this.#chunks = [bytes.subarray(count)];
    this.#size -= count;
    return bytes.subarray(0, count);
  }
}
