// The conversation store that a command's flags name.
import { readdirSync, statSync } from "node:fs";
import { resolve } from "node:path";
import type { StoreBackend } from "../runtime/store/backend";
import { DATABASE_FILE, MARKER_FILE } from "../runtime/store/backends/folder-files";
import { MemoryBackend } from "../runtime/store/backends/memory";
import { backendAt } from "../runtime/store/location";
import { Store } from "../runtime/store/store";
import { usageError } from "./output";
import { defaultStoreFolder } from "./state-folder";

export interface StoreFlags {
  /** From `--store`, or else SPECPLAN_STORE. If undefined, the default folder is used. */
  readonly store?: string;
  readonly approvalTtl?: number;
}

export interface StoreCommandOptions extends StoreFlags {
  readonly format: "text" | "json";
}

export type WrapBackend = (backend: StoreBackend) => StoreBackend;

function failWithoutHome(): never {
  throw new Error("This user has no home folder for the default store. Give --store, or set XDG_STATE_HOME.");
}

/** A server that never uses its store must run without a home folder too. */
const NO_HOME: StoreBackend = {
  get: failWithoutHome,
  commit: failWithoutHome,
  list: failWithoutHome,
  close: () => Promise.resolve(),
};

/** Does no I/O, so a server starts while its store is down. A folder is made when it is first used. */
export function createStore(
  { store: location = defaultStoreFolder(), approvalTtl }: StoreFlags,
  wrap?: WrapBackend,
): Store {
  const backend = location === undefined ? NO_HOME : backendAt(location);
  return new Store(wrap?.(backend) ?? backend, { approvalMs: approvalTtl && Math.ceil(approvalTtl * 1000) });
}

/** No other process can open a store in memory. */
export const isInMemory = ({ store }: StoreFlags): boolean =>
  store !== undefined && backendAt(store) instanceof MemoryBackend;

/** The names in a folder, or undefined if the folder does not exist. */
const namesIn = (folder: string): string[] | undefined =>
  statSync(folder, { throwIfNoEntry: false }) && readdirSync(folder);

/** Opens a store for one command, and never creates one: a mistyped folder must not pass for an empty store. */
export async function withExistingStore<T>(
  flags: StoreFlags,
  use: (store: Store) => Promise<T>,
  wrap?: WrapBackend,
): Promise<T> {
  if (isInMemory(flags))
    throw usageError("A store in memory is private to its process. Give the server a folder or a redis:// URL.");
  const location = flags.store ?? defaultStoreFolder();
  let store = createStore(flags, wrap);
  if (location !== undefined && !location.includes("://")) {
    const names = namesIn(location);
    if (!names?.includes(DATABASE_FILE) && !names?.includes(MARKER_FILE)) {
      const isUnused = flags.store === undefined || names?.length === 0;
      if (!isUnused) throw usageError(`There is no store in ${resolve(location)}.`);
      store = new Store(new MemoryBackend());
    }
  }
  try {
    return await use(store);
  } finally {
    await store.close();
  }
}
