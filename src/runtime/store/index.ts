// `specplan/store`: conversations and approvals that outlive a request, a restart or a replica.
import { installGlobalRequire } from "../../util/io/bundling";

const removeGlobalRequire = installGlobalRequire();

import { SpecplanError } from "../../util/errors";
import type { StoreBackend } from "./backend";
import { backendAt } from "./location";
import { Store } from "./store";
import type { StoreOptions } from "./types";

export type { StoreBackend, StoreWrite } from "./backend";
export type { ApprovalDecision, ConversationSummary, StoredApproval } from "./types";
export type { Store, StoreOptions };

const BACKEND_METHODS = ["get", "commit", "list", "close"] as const;

const isBackend = (value: unknown): value is StoreBackend =>
  BACKEND_METHODS.every((name) => typeof (value as Partial<StoreBackend> | undefined)?.[name] === "function");

/**
 * Opens a store, and rejects if it cannot be read.
 *
 * @param location A folder, a `redis://` or `rediss://` URL of Valkey or Redis, `"memory:"`, or your own backend.
 * @example
 * const store = await openStore("./state");
 * const session = createSession({ planner, tools, store, id: "acme/chat-7", approve: "later" });
 */
export async function openStore(location: string | StoreBackend, options?: StoreOptions): Promise<Store> {
  if (typeof location !== "string" && !isBackend(location)) {
    throw new SpecplanError(
      "invalid_call",
      `openStore takes a folder, a URL, or a backend with the methods ${BACKEND_METHODS.join(", ")}.`,
    );
  }
  const store = new Store(typeof location === "string" ? backendAt(location) : location, options);
  try {
    await store.check();
  } catch (error) {
    await store.close();
    throw error;
  }
  return store;
}

removeGlobalRequire();
