// The conversation store that a command's flags name.
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import attempt from "lodash/attempt";
import type { StoreBackend } from "../runtime/store/backend";
import { backendAt } from "../runtime/store/location";
import { Store } from "../runtime/store/store";

export interface StoreFlags {
  /** From `--store`, or else SPECPLAN_STORE. If undefined, the default folder is used. */
  readonly store?: string;
  readonly approvalTtl?: number;
}

const STATE_DIRECTORY_IN_HOME: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "Library/Application Support",
  win32: "AppData/Local",
};

/** Undefined if the user has no home folder, as in some containers. */
export function defaultFolder(): string | undefined {
  const home = attempt(homedir);
  const directory = [
    process.env.XDG_STATE_HOME,
    process.platform === "win32" ? process.env.LOCALAPPDATA : undefined,
    home instanceof Error ? undefined : join(home, STATE_DIRECTORY_IN_HOME[process.platform] ?? ".local/state"),
  ].find((path) => path !== undefined && isAbsolute(path));
  return directory && join(directory, "specplan");
}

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
export async function createStore({ store: location = defaultFolder(), approvalTtl }: StoreFlags): Promise<Store> {
  const backend = location === undefined ? NO_HOME : await backendAt(location);
  return new Store(backend, { approvalMs: approvalTtl && Math.ceil(approvalTtl * 1000) });
}
