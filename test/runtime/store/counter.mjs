// Usage: counter.mjs LOCATION COUNT [PADDING]
// Increments the keys "left" and "right" together, COUNT times, and prints each number once its commit is acknowledged.
// It never closes the backend, so it ends only if an idle backend lets it.
import { writeSync } from "node:fs";
import { FolderBackend } from "../../../dist/runtime/store/backends/folder.js";
import { ValkeyBackend } from "../../../dist/runtime/store/backends/valkey.js";

const [location, count, padding = 0] = process.argv.slice(2);
const backend = location.includes("://") ? new ValkeyBackend(location) : new FolderBackend(location);

for (let done = 0; done < Number(count);) {
  const expected = await backend.get("left");
  const number = parseInt(expected ?? "0") + 1;
  const value = `${number} `.padEnd(Number(padding), `${number} `);
  if (!(await backend.commit(["left", "right"].map((key) => ({ key, expected, value, ttlMs: 3_600_000 }))))) continue;
  writeSync(1, `${number}\n`);
  done++;
}
