// Picks the backend that a location names.
import { resolve } from "node:path";
import { SpecplanError } from "../../util/errors";
import { lazyModule } from "../../util/io/bundling";
import type { StoreBackend } from "./backend";
import { MemoryBackend } from "./backends/memory";
import { isFolderLocation } from "./folder-location";

const MEMORY = "memory:";
const VALKEY_URL = /^(redis|valkey)s?:\/\//i;

// A backend's library is loaded only if it is used.
/* eslint-disable @typescript-eslint/no-require-imports */
const folderModule = lazyModule<typeof import("./backends/folder")>(() => require("./backends/folder"));
const valkeyModule = lazyModule<typeof import("./backends/valkey")>(() => require("./backends/valkey"));
/* eslint-enable @typescript-eslint/no-require-imports */

/** The backend opens its files or its connection on first use. */
export function backendAt(location: string): StoreBackend {
  const trimmed = location.trim();
  if (trimmed === MEMORY) return new MemoryBackend();
  if (VALKEY_URL.test(trimmed)) return new (valkeyModule().ValkeyBackend)(trimmed);
  if (isFolderLocation(location)) return new (folderModule().FolderBackend)(resolve(location));
  // The location is not quoted, because it may hold a password.
  throw new SpecplanError(
    "invalid_call",
    `The store's location must be a folder, a URL that starts with redis:// or rediss://, or "${MEMORY}".`,
  );
}
