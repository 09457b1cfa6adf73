// What a session adds to a call and to a script, and what it leaves behind. Each has 100 tools.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import variant from "@jitl/quickjs-ng-wasmfile-release-sync";
import { newQuickJSWASMModuleFromVariant } from "quickjs-emscripten-core";
import { createPlanner, createSession } from "specplan";
import { connectServers } from "specplan/mcp";
import { createSandbox } from "specplan/sandbox";
import { catalogs } from "./catalogs.mjs";
import { BATCH, each, heapUsed, mb, prepared, repeat, report, saved, sideBySide } from "./measure.mjs";

const TOOLS = 100;
const CODE_MODE = { model: { tool_mode: "code_mode" } };

async function succeeds(session, call) {
  const result = await session.call(call);
  assert(!result.isError, result.content.at(-1)?.text);
}

export async function sessionCall(folder) {
  const { resolve } = createRequire(import.meta.url);
  const env = {
    MEMORY_FILE_PATH: saved("memory.jsonl", { type: "entity", name: "a", entityType: "b", observations: [] }),
  };
  const args = { query: "a" };
  for (const [label, program, rawName] of [
    ["the memory server", "@modelcontextprotocol/server-memory/dist/index.js", "search_nodes"],
    ["a server that only echoes", "../support/mcp-server.mjs", "one"],
  ]) {
    const servers = await connectServers({
      local: { command: process.execPath, args: [resolve(program), "plain"], env },
    });
    const mcp = prepared(catalogs(TOOLS - servers.catalogs.local.tools.length, folder));
    const session = createSession({ planner: await createPlanner({ rules: ["portable"] }), step: { mcp }, servers });
    await session.plan();
    const times = await sideBySide([
      () => repeat(BATCH, () => succeeds(session, { name: `mcp__local__${rawName}`, arguments: JSON.stringify(args) })),
      () => repeat(BATCH, () => servers.call({ server: "local", rawName }, args)),
    ]);
    report(`A call through a session, against a direct one: ${label}`, each(times), times[0] / times[1], { most: 1.5 });
    await servers.close();
  }
}

async function codeMode(folder) {
  const servers = { catalogs: prepared(catalogs(TOOLS, folder)), call: async () => ({ content: [] }) };
  return { planner: await createPlanner({ rules: ["portable"] }), step: CODE_MODE, servers, sandbox: createSandbox() };
}

export async function script(folder) {
  const options = await codeMode(folder);
  const session = createSession(options);
  await session.plan();
  const quickjs = await newQuickJSWASMModuleFromVariant(variant);
  const bare = () => {
    const vm = quickjs.newContext();
    assert.equal(
      vm.unwrapResult(vm.evalCode("1 + 1")).consume((sum) => vm.getNumber(sum)),
      2,
    );
    vm.dispose();
  };

  const times = await sideBySide(
    [
      () => repeat(BATCH, () => succeeds(session, { name: "exec", arguments: "text(1 + 1)" })),
      () => repeat(BATCH, bare),
    ],
    { rounds: 21, warmUp: 10 },
  );
  report("A warm exec of one line, against bare QuickJS with a new context", each(times), times[0] / times[1], {
    most: 3,
  });
  await options.sandbox.close();
}

export async function sessionMemory(folder) {
  const options = await codeMode(folder);
  const session = createSession(options);
  const call = { name: "exec", arguments: 'store("n", ALL_TOOLS.length); text(Object.keys(tools).length)' };
  // One signal outlives them all, as a server's does.
  const { signal } = new AbortController();
  const closed = async () => {
    const each = createSession(options);
    await each.plan();
    assert(!(await each.call(call, { signal })).isError);
    await each.close();
  };
  const measure = () => ({ heap: heapUsed(), resident: process.memoryUsage.rss() });

  for (const [label, count, job] of [
    ["10,000 scripts", 10_000, () => succeeds(session, call)],
    ["1,000 closed sessions", 1_000, closed],
  ]) {
    await repeat(2_000, job);
    const before = measure();
    await repeat(count, job);
    const after = measure();
    for (const [kind, name] of [
      ["heap", "Heap"],
      ["resident", "Resident memory"],
    ])
      report(
        `${name} after ${label}, against before`,
        `${mb(after[kind])} / ${mb(before[kind])}`,
        after[kind] / before[kind],
        { most: 1.05 },
      );
  }
  await options.sandbox.close();
}
