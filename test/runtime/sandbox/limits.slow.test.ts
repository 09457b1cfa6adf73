// Scripts that take long to reach a limit of the sandbox, or that try to evade one.
import { run } from "../../support/processes";
import { deferred, refusal, text } from "../../support/sessions";
import { expectStopped, MEMORY, openWithLimits, TIME } from "./support";

test.each([
  ["for (;;) try { for (;;); } catch {}", TIME, /timeoutMs/],
  ["for (;;) await 1;", TIME, /timeoutMs/],
  ["for (;;) yield_control();", TIME, /timeoutMs/],
  [
    "const again = () => Promise.resolve().then(again, again); again(); await new Promise(() => {});",
    TIME,
    /timeoutMs/,
  ],
  ['/(a+)+b/.test("a".repeat(99));', TIME, /timeoutMs/],
  ["await new Promise((done) => setTimeout(done, 1e12));", TIME, /timeoutMs/],
  ["throw { toString() { for (;;); } };", TIME, /timeoutMs/],
  ["const all = []; for (;;) try { all.push(new Uint8Array(1e6)); } catch {}", MEMORY, /memoryBytes/],
  ['"x".repeat(5e7).split("");', MEMORY, /memoryBytes/],
  ['const s = "x".repeat(1e6); for (;;) tools.mcp__app__get({ s });', MEMORY, /memoryBytes/],
  ['JSON.parse("[".repeat(1e6));', {}, /call stack/],
  ["let a = []; for (let n = 0; n < 3e5; n++) a = [a]; text(a);", TIME, /failed|limit/],
  ["let p = {}; for (let n = 0; n < 2e5; n++) p = new Proxy(p, {}); p.a;", {}, /failed/],
  ["for (;;) text(1);", {}, /10000 blocks/],
  ["for (;;) setTimeout(() => {}, 1e6);", {}, /10000 timers/],
])("%s is stopped, and the next script works", expectStopped);

test("a result that is larger than the heap ends the script", async () => {
  const { exec } = await openWithLimits(MEMORY, { answer: () => text("x".repeat(3e7)) });
  expect(await exec("await tools.mcp__app__get()")).toMatchObject(refusal(/memoryBytes/));
});

test("the timeout counts waiting for a tool but not for approval, unless the script spins meanwhile", async () => {
  const approve = ({ entry }) =>
    entry.rawName === "get" ? new Promise((done) => setTimeout(done, 900, true)) : deferred();
  const answer = ({ rawName }) => (rawName === "read" ? deferred() : undefined);
  const { exec } = await openWithLimits(TIME, { toggles: { ask: ["get", "send"] }, approve, answer });
  expect(await exec("await tools.mcp__app__read()")).toMatchObject(refusal(/timeoutMs/));
  expect(await exec("await tools.mcp__app__get(); text(1)")).toEqual(text("1"));
  expect(await exec("tools.mcp__app__send(); for (;;);")).toMatchObject(refusal(/timeoutMs/));
});

test("a running script keeps the process alive, but idle threads and yielded scripts do not", async () => {
  const program = `
    const { createPlanner, createSession } = require("specplan");
    createPlanner({ rules: ["codex-0.177"] }).then(async (planner) => {
      const sandbox = require("specplan/sandbox").createSandbox({ timeoutMs: 1e9 });
      const session = createSession({ planner, sandbox, step: { model: { tool_mode: "code_mode" } } });
      for (const script of ["text(1); yield_control(); for (;;);", "await new Promise((done) => setTimeout(done, 200)); text(2)"])
        console.log((await session.call({ name: "exec", arguments: script })).content[0].text);
    });`;
  expect(await run(process.execPath, ["-e", program])).toEqual({ code: 0, stdout: "1\n2\n", stderr: "" });
});
