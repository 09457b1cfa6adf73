// A backend on a Valkey or Redis server, which replicas on any number of machines may share.
import { isUtf8 } from "node:buffer";
import { setTimeout } from "node:timers/promises";
import type Valkey from "iovalkey";
import chunk from "lodash/chunk";
import { messageOf, StoreError } from "../../../util/errors";
import type { StoreBackend, StoreWrite } from "../backend";
import { parseAddress, ValkeyConnection, type ValkeyAddress } from "./valkey-connection";

const KEY_PREFIX = "specplan:";
const SCAN_COUNT = 1_000;
const PARALLEL_READS = 50;
/** For `OUTAGE_MS` after a timeout, an operation waits only `PROBE_WAIT_MS` for a new connection. */
const OUTAGE_MS = 5_000;
const PROBE_WAIT_MS = 100;

// Each key has three arguments: the expected value, the new value and the lifetime. A value follows a "=", and an empty
// argument means no value. A script is not rolled back, so whatever can fail must fail before the first write. The
// server itself refuses only a script's first write for lack of memory or disk. The script is sent with each commit,
// because a restart or a failover empties the server's script cache.
const COMMIT_SCRIPT = `
local commands = {}
for i, key in ipairs(KEYS) do
  local current, value = redis.call("GET", key), ARGV[3 * i - 1]
  if (current and "=" .. current or "") ~= ARGV[3 * i - 2] then return 0 end
  commands[i] = value == "" and { "DEL", key } or { "SET", key, value:sub(2), "PX", ARGV[3 * i] }
  if redis.acl_check_cmd and not redis.acl_check_cmd(unpack(commands[i])) then
    return redis.error_reply("NOPERM The user may not run " .. commands[i][1])
  end
end
for _, command in ipairs(commands) do redis.call(unpack(command)) end
return 1`;

const toArgument = (value: string | undefined): string => (value === undefined ? "" : `=${value}`);

const notText = (subject: string): StoreError =>
  new StoreError("store_damaged", `The store is damaged: ${subject} does not hold text.`);

export class ValkeyBackend implements StoreBackend {
  readonly #address: ValkeyAddress | undefined;
  #connection: ValkeyConnection | undefined;
  /** A circuit breaker. It is set from a timeout until a new connection succeeds or fails in another way. */
  #outage: { readonly error: Error; nextWaitAt: number } | undefined;
  readonly #operations = new Set<Promise<unknown>>();

  constructor(url: string) {
    this.#address = parseAddress(url);
  }

  async get(key: string): Promise<string | undefined> {
    const name = KEY_PREFIX + key;
    const bytes = await this.#run((client) => client.getBuffer(name), `the key ${name}`);
    if (bytes && !isUtf8(bytes)) throw notText(`the key ${name}`);
    return bytes?.toString();
  }

  async commit(writes: readonly StoreWrite[]): Promise<boolean> {
    const keys = writes.map(({ key }) => KEY_PREFIX + key);
    const args = writes.flatMap(({ expected, value, ttlMs }) => [
      toArgument(expected),
      // The server refuses a lifetime that is not a positive 64-bit integer.
      toArgument(ttlMs > 0 ? value : undefined),
      Math.ceil(Math.min(ttlMs, Number.MAX_SAFE_INTEGER)),
    ]);
    return (await this.#run((client) => client.call("EVAL", [COMMIT_SCRIPT, keys.length, ...keys, ...args]))) === 1;
  }

  async *list(prefix: string): AsyncIterable<string> {
    // SCAN may return a key more than once.
    const seen = new Set<string>();
    let cursor = "0";
    do {
      const [next, keys] = await this.#run((client) =>
        client.scan(cursor, "MATCH", `${KEY_PREFIX}${prefix}*`, "COUNT", SCAN_COUNT),
      );
      cursor = next;
      const unseen = keys.filter((key) => !seen.has(key) && seen.add(key));
      // MGET would report a key of the wrong type as absent.
      for (const batch of chunk(unseen, PARALLEL_READS)) {
        const values = await Promise.all(batch.map((key) => this.get(key.slice(KEY_PREFIX.length))));
        yield* values.filter((value) => value !== undefined);
      }
    } while (cursor !== "0");
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#operations);
    this.#connection?.close(new Error("The store was closed."));
  }

  /** @param subject Names the key in the error for a key of the wrong type. */
  async #run<T>(send: (client: Valkey) => Promise<T>, subject = "a key"): Promise<T> {
    const address = this.#address;
    if (!address)
      throw new Error(
        "The URL must have the form redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE], with the password percent-encoded.",
      );
    const operation = this.#send(address, send);
    this.#operations.add(operation);
    try {
      return await operation;
    } catch (error) {
      throw /\bWRONGTYPE\b/.test(messageOf(error)) ? notText(subject) : explain(error, address);
    } finally {
      this.#operations.delete(operation);
    }
  }

  async #send<T>(address: ValkeyAddress, send: (client: Valkey) => Promise<T>): Promise<T> {
    const connection = this.#connect(address);
    if (this.#outage && performance.now() >= this.#outage.nextWaitAt) {
      await Promise.race([connection.ready, setTimeout(PROBE_WAIT_MS)]);
      // Operations that were queued behind this operation fail at once.
      if (this.#outage) this.#outage.nextWaitAt = performance.now() + PROBE_WAIT_MS;
    }
    if (this.#outage) throw this.#outage.error;
    await connection.ready;
    try {
      return await connection.request(send);
    } catch (error) {
      // After a failover, the host name may lead to the new primary. A socket may be dead before it says so.
      if (/\b(READONLY|MASTERDOWN|REDIRECT|NOAUTH|Stream isn't writeable)\b/.test(messageOf(error)))
        connection.close(error as Error);
      throw error;
    }
  }

  #connect(address: ValkeyAddress): ValkeyConnection {
    const previous = this.#connection;
    if (previous && !previous.failure) return previous;
    const isOutage = previous?.failure && performance.now() - previous.timedOutAt < OUTAGE_MS;
    this.#outage = isOutage ? { error: previous.failure!, nextWaitAt: 0 } : undefined;
    const connection = (this.#connection = new ValkeyConnection(address));
    connection.ready.then(
      () => (this.#outage = undefined),
      () => undefined,
    );
    return connection;
  }
}

/** The client's error is not kept as the cause, because it holds the command's arguments, which may be the password. */
function explain(error: unknown, { host, port, password }: ValkeyAddress): Error {
  const server = `${host.includes(":") ? `[${host}]` : host}:${port}`;
  // A server that does not know a command repeats the start of its arguments.
  const cause = messageOf(error).replace(/, with args beginning with.*| script: \w+, on @user_script.*/s, "");
  return new Error(`${server}: ${password ? cause.replaceAll(password, "***") : cause}`);
}
