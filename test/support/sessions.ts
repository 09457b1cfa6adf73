import { createPlanner, createSession, prepareCatalog, type ToolResult } from "../../src";
import { file, write } from "./files";
import { server, taking, tool } from "./plans";

// The sandbox's worker thread cannot load TypeScript, so the tests use the built files.
export { createSandbox } from "../../dist/runtime/sandbox";

export const text = (words: string) => ({ content: [{ type: "text" as const, text: words }] });
/** The text of each block of a result. */
export const said = ({ content }: ToolResult) => content.map((block) => block.text ?? `<${block.type}>`);
export const refusal = (pattern: RegExp) => ({ isError: true, content: [{ text: expect.stringMatching(pattern) }] });

/** A promise that the test resolves by calling its `settle`. */
export function deferred<T = void>() {
  let settle!: (value: T) => void;
  return Object.assign(new Promise<T>((resolve) => (settle = resolve)), { settle });
}

const APP = server(taking("get", { owner: { type: "string" } }), tool("read"), tool("send"));

/** A session on `portable` with one server, `app`, whose tools answer with their `result` argument or their arguments. */
export async function open({ rules = [], facts = {}, toggles = {}, answer, ...options }: any = {}) {
  const path = file(toggles, "toggles.json");
  const planner = await createPlanner({ rules: ["portable", { facts, rules }], toggles: path });
  const [ran, events]: any[][] = [[], []];
  const servers = {
    catalogs: { app: prepareCatalog(APP) } as any,
    async call(entry, args, context) {
      ran.push([entry.key, args]);
      return answer?.(entry, args, context) ?? args.result ?? text(JSON.stringify(args));
    },
  };
  const session = createSession({ planner, servers, ...options }).on("call", (event) => events.push(event));
  await session.plan();
  return {
    planner,
    servers,
    session,
    ran,
    events,
    call: (name: string, args?: unknown, signal?: AbortSignal) =>
      session.call({ name: `mcp__app__${name}`, arguments: args }, { signal }),
    exec: (code: string, signal?: AbortSignal) => session.call({ name: "exec", arguments: { code } }, { signal }),
    wait: (args: object) => session.call({ name: "wait", arguments: args }),
    async toggle(next: object) {
      write(path, next);
      await planner.reload();
    },
  };
}
