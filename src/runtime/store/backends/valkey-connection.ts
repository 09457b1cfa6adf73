// One connection to Valkey or Redis. It never reconnects, so no command is queued or sent twice.
import { isIP } from "node:net";
import Valkey from "iovalkey";
import attempt from "lodash/attempt";
import { messageOf } from "../../../util/errors";
import { parseUrl } from "../../../util/url";

const DEFAULT_PORT = 6379;
const TIMEOUT_MS = 2_500;
/** The timeout is counted in ticks, so time for which this process was blocked is not blamed on the server. */
const TICK_MS = 250;
const KEEP_ALIVE_MS = 30_000;

export interface ValkeyAddress {
  readonly host: string;
  readonly port: number;
  readonly tls: boolean;
  readonly username: string;
  readonly password: string;
  readonly database: number;
}

/** Undefined if the URL is invalid. */
export function parseAddress(text: string): ValkeyAddress | undefined {
  const url = parseUrl(text);
  if (!url?.hostname || url.search || url.hash) return undefined;
  if (!/^(redis|valkey)s?:$/.test(url.protocol) || !/^(\/\d*)?$/.test(url.pathname)) return undefined;
  const address = attempt(() => ({
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port: Number(url.port || DEFAULT_PORT),
    tls: url.protocol === "rediss:" || url.protocol === "valkeys:",
    username: decodeURIComponent(url.username),
    password: decodeURIComponent(url.password),
    database: Number(url.pathname.slice(1)),
  }));
  return address instanceof Error ? undefined : address;
}

/** Refuses a server that would lose or miss commits, going by the text of its `INFO` reply. */
function checkServer(info: string): void {
  const field = (name: string): string | undefined => new RegExp(`^${name}:(.*)`, "m").exec(info)?.[1];
  const policy = field("maxmemory_policy") ?? "noeviction";
  if (Number(field("maxmemory")) > 0 && policy !== "noeviction")
    throw new Error(
      `The server may evict keys (${policy}), which would lose history. Set maxmemory-policy noeviction.`,
    );
  if (field("cluster_enabled") === "1") throw new Error("The server is in cluster mode, which is not supported.");
  if (field("role") === "slave") throw new Error("The server is a read-only replica. Use the primary's address.");
}

export class ValkeyConnection {
  /** Resolves once the connection can be used. */
  readonly ready: Promise<void>;
  /** Why the connection ended. Undefined while it is open. */
  failure: Error | undefined;
  /** When the connection ended because the server was silent, by `performance.now()`. */
  timedOutAt = -Infinity;
  readonly #client: Valkey;
  /** The function that rejects each request in flight. */
  readonly #pending = new Set<(error: Error) => void>();
  #watchdog: NodeJS.Timeout | undefined;

  constructor(address: ValkeyAddress) {
    const { host, port, tls } = address;
    this.#client = new Valkey({
      host,
      port,
      family: 0,
      tls: tls ? { servername: isIP(host) ? undefined : host } : undefined,
      keepAlive: KEEP_ALIVE_MS,
      lazyConnect: true,
      retryStrategy: () => null,
      enableOfflineQueue: false,
      autoResendUnfulfilledCommands: false,
      enableReadyCheck: false,
      connectTimeout: 0,
      disconnectTimeout: 0,
    });
    this.#client.on("error", (error: Error) => this.close(error));
    this.#client.on("close", () => this.close(new Error("The server closed the connection.")));
    this.ready = this.#handshake(address);
    this.ready.catch((error: Error) => this.close(error));
  }

  /** Rejects if the connection ends, or if the server sends nothing for `TIMEOUT_MS`. */
  request<T>(send: (client: Valkey) => Promise<T>): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      if (this.failure) return reject(this.failure);
      const reply = send(this.#client);
      this.#pending.add(reject);
      this.#watchdog ??= this.#startWatchdog();
      const forget = (): void => {
        this.#pending.delete(reject);
        if (this.#pending.size > 0) return;
        clearInterval(this.#watchdog);
        this.#watchdog = undefined;
      };
      reply.finally(forget).then(resolve, reject);
    });
  }

  close(reason: Error): void {
    if (this.failure) return;
    this.failure = reason;
    clearInterval(this.#watchdog);
    for (const reject of this.#pending) reject(reason);
    this.#client.stream?.destroy();
    this.#client.disconnect();
  }

  /** The client's own handshake ignores some failures. For example, it stays in database 0 if `SELECT` fails. */
  async #handshake({ username, password, database }: ValkeyAddress): Promise<void> {
    await this.request((client) => client.connect());
    // Only the watchdog keeps the process alive, while a request is in flight.
    this.#client.stream.unref();
    if (username) await this.request((client) => client.auth(username, password));
    else if (password) await this.request((client) => client.auth(password));
    if (database) await this.request((client) => client.select(database));
    const info = await this.request((client) => client.info()).catch((error: unknown) => {
      // Some hosted servers forbid INFO.
      if (/^(NOPERM|ERR) /.test(messageOf(error))) return "";
      throw error;
    });
    checkServer(info);
  }

  #startWatchdog(): NodeJS.Timeout {
    let bytesRead = this.#client.stream?.bytesRead;
    let silentMs = 0;
    return setInterval(() => {
      silentMs = bytesRead === this.#client.stream?.bytesRead ? silentMs + TICK_MS : 0;
      bytesRead = this.#client.stream?.bytesRead;
      if (silentMs < TIMEOUT_MS) return;
      this.timedOutAt = performance.now();
      this.close(new Error(`The server did not answer within ${TIMEOUT_MS / 1000} seconds.`));
    }, TICK_MS);
  }
}
