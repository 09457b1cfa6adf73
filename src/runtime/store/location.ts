// Picks the backend that a location names. A backend's library is loaded only if it is used.
import { resolve } from "node:path";
import { SpecplanError } from "../../util/errors";
import { quote } from "../../util/text";
import type { StoreBackend } from "./backend";
import { MemoryBackend } from "./backends/memory";

const MEMORY = "memory:";
const VALKEY_SCHEMES = ["redis", "rediss", "valkey", "valkeys"];
/** At least two letters, so that a Windows drive is no scheme. */
const SCHEME = /^([a-z][a-z\d+.-]+):\/\//i;

/** The backend opens its files or its connection on first use. */
export async function backendAt(location: string): Promise<StoreBackend> {
  if (location === MEMORY) return new MemoryBackend();
  const scheme = SCHEME.exec(location.trim())?.[1]!.toLowerCase();
  if (scheme === undefined && location.trim() !== "") {
    const { FolderBackend } = await import("./backends/folder.js");
    return new FolderBackend(resolve(location));
  }
  if (scheme !== undefined && VALKEY_SCHEMES.includes(scheme)) {
    const { ValkeyBackend } = await import("./backends/valkey.js");
    return new ValkeyBackend(location.trim());
  }
  // The rest of a URL may hold a password.
  const given = scheme === undefined ? "empty" : `a ${quote(`${scheme}://`)} URL`;
  throw new SpecplanError(
    "invalid_call",
    `The store's location is ${given}. Give a folder, a redis:// or rediss:// URL, or "${MEMORY}".`,
  );
}
