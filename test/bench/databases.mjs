// The databases behind the stores, each with a bare read and write: its own library, and none of specplan's code.
import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import Valkey from "iovalkey";
import { startValkey, VALKEY } from "../support/valkey.cjs";
import { newFolder } from "./measure.mjs";

const KEY = "k".repeat(80);
const TTL_MS = 86_400_000;
/** A value is about as long as a conversation's record. Each is new, because SQLite skips a write that changes nothing. */
const valueAfter = (value) => String(Number(value ?? 0) + 1).padStart(400);

function startFolder() {
  const sqlite = new DatabaseSync(join(newFolder(), "bare.db"));
  sqlite.exec(`PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL;
    CREATE TABLE entries (key TEXT PRIMARY KEY, value TEXT NOT NULL)`);
  const read = sqlite.prepare("SELECT value FROM entries WHERE key = ?");
  const write = sqlite.prepare("INSERT INTO entries VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value");
  return {
    location: newFolder(),
    readAndWrite: () => assert.equal(write.run(KEY, valueAfter(read.get(KEY)?.value)).changes, 1),
    stop: () => sqlite.close(),
  };
}

async function startServer(appendfsync) {
  const server = await startValkey(["--appendfsync", appendfsync]);
  process.on("exit", server.stop);
  const client = new Valkey(server.url);
  return {
    location: server.url,
    readAndWrite: async () =>
      assert.equal(await client.set(KEY, valueAfter(await client.get(KEY)), "PX", TTL_MS), "OK"),
    stop: () => (client.disconnect(), server.stop()),
  };
}

/**
 * Each database's name, and a function that starts an empty one.
 *
 * @param {string[]} syncModes The values of Valkey's `appendfsync` to measure.
 */
export function databases(syncModes) {
  const folder = ["a folder", startFolder];
  if (VALKEY) return [folder, ...syncModes.map((sync) => [`Valkey, appendfsync ${sync}`, () => startServer(sync)])];
  console.error("Skipped: the rows for Valkey. Install valkey-server, or set VALKEY to its path.");
  return [folder];
}
