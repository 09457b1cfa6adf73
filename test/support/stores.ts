import { createPlanner, createSession } from "../../src";
import { openStore, type StoreBackend, type StoreOptions } from "../../src/runtime/store";
import { MemoryBackend } from "../../src/runtime/store/backends/memory";
import { file, write } from "./files";
import { onCall } from "./plans";

export const NO_SEND_AFTER_READ = onCall("t/no-send", {
  "tool.name": "send",
  calledTools: { contains: "functions.read" },
});

type Hook = (method: "get" | "commit", argument: any) => unknown;

/**
 * One database and one policy, for sessions that stand for separate processes: each opens its own store. Tests can
 * delay or fail the database's operations with `intercept`. The tools are `read`, `send`, `verify` and `refund`, and
 * `refund` needs approval.
 */
export async function deployment({ rules = [], toggles = { ask: ["refund"] }, ...storeOptions }: any = {}) {
  const memory = new MemoryBackend();
  let hook: Hook | undefined;
  const backend: StoreBackend = {
    get: async (key) => (await hook?.("get", key), memory.get(key)),
    commit: async (writes) => (await hook?.("commit", writes), memory.commit(writes)),
    list: (prefix) => memory.list(prefix),
    close: () => memory.close(),
  };
  const path = file(toggles, "toggles.json");
  const planner = await createPlanner({ rules: ["portable", { rules }], toggles: path });
  const [ran, events]: any[][] = [[], []];
  const tools = Object.fromEntries(
    ["read", "send", "verify", "refund"].map((name) => [
      name,
      { execute: (args) => (ran.push([name, args]), "Done.") },
    ]),
  );
  const open = () => openStore(backend, storeOptions as StoreOptions);
  return {
    memory,
    planner,
    ran,
    events,
    open,
    store: await open(),
    intercept: (next?: Hook) => void (hook = next),
    toggle: (next: object) => (write(path, next), planner.reload()),
    async session(options: any = {}) {
      const session = createSession({ planner, tools, store: await open(), id: "chat", approve: "later", ...options });
      return session.on("call", (event) => events.push(event));
    },
  };
}

/** Makes the database's operations take a varying number of turns of the event loop, the same for each seed. */
export function jitter(seed: number): Hook {
  return async () => {
    seed = (seed * 1_103_515_245 + 12_345) % 2 ** 31;
    for (let turns = (seed >> 8) % 4; turns > 0; turns--) await new Promise(setImmediate);
  };
}

/** Moves the clock on, until the test's mocks are restored. */
export function skipTime(ms: number) {
  jest.spyOn(Date, "now").mockReturnValue(Date.now() + ms);
}
