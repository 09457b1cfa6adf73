import { createPlanner, createSession, prepareCatalog } from "../../src";
import { openStore, type StoreBackend } from "../../src/runtime/store";
import { MemoryBackend } from "../../src/runtime/store/backends/memory";
import { file, write } from "./files";
import { said } from "./sessions";

export const rule = (phase: string, when: object, type: string, params?: object) => ({
  name: `t/${type} ${JSON.stringify([when, params])}`,
  phase,
  when,
  event: { type, params },
});

/** A rule that denies a tool if the conditions hold. */
export const denying = (tool: string, when: object) => rule("call", { "tool.rawName": tool, ...when }, "deny");

/** A rule that denies every call to `peek`, with a fact's value as its message. An unknown value is "?". */
export const showing = (fact: string) => rule("call", { "tool.rawName": "peek" }, "deny", { message: `[{{${fact}}}]` });

/**
 * One database and one policy, for sessions that stand for separate processes. The server `app` has the tools `pay`,
 * `get`, `send` and `peek`, which answer with their `result` argument.
 */
export async function shop(policy: object, storeOptions: object = {}) {
  const memory = new MemoryBackend();
  const hooks: { before?: (method: string, argument: any) => unknown } = {};
  const backend: StoreBackend = {
    get: async (key) => (await hooks.before?.("get", key), memory.get(key)),
    commit: async (writes) => (await hooks.before?.("commit", writes), memory.commit(writes)),
    list: (prefix) => memory.list(prefix),
    close: () => memory.close(),
  };
  const path = file(policy, "rules.json");
  const planner = await createPlanner({ rules: ["portable", path] });
  const [ran, events]: any[][] = [[], []];
  const tools = ["pay", "get", "send", "peek"].map((name) => ({ name, inputSchema: { type: "object" } }));
  const servers = {
    catalogs: { app: prepareCatalog({ tools }) },
    async call(entry, args) {
      ran.push([entry.rawName, args]);
      if (args.result?.content) return args.result;
      return { content: [{ type: "text", text: JSON.stringify(args.result ?? "Done.") }], isError: args.fails };
    },
  };
  async function session(options: any = {}) {
    const store = await openStore(backend, storeOptions);
    const session = createSession({ planner, servers, store, id: "chat", ...options });
    session.on("call", (event) => events.push(event));
    const call = (name: string, args: object = {}) => session.call({ name: `mcp__app__${name}`, arguments: args });
    return {
      session,
      call,
      admit: (name: string, args: object = {}) => session.admit({ name: `mcp__app__${name}`, arguments: args }) as any,
      runs: async (name: string, args?: object) => !(await call(name, args)).isError,
      peek: async (args?: object) => said(await call("peek", args))[0].replace(/^\[|\]$/g, ""),
    };
  }
  return {
    memory,
    hooks,
    planner,
    ran,
    events,
    open: session,
    store: await openStore(backend, storeOptions),
    ...(await session()),
    change: (next: object) => (write(path, next), planner.reload()),
    async stored(prefix = "") {
      const values: string[] = [];
      for await (const value of memory.list(prefix)) values.push(value);
      return values.join("\n");
    },
  };
}
