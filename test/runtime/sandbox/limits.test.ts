import { until } from "../../support/files";
import { run } from "../../support/processes";
import { createSandbox, later, open, refusal, said, text } from "../../support/sessions";

const sandboxes: any[] = [];
afterEach(() => Promise.all(sandboxes.splice(0).map((sandbox) => sandbox.close())));

async function under(limits: object, options: object = {}) {
  const sandbox = createSandbox(limits);
  sandboxes.push(sandbox);
  const another = () => open({ sandbox, step: { model: { tool_mode: "code_mode" } }, ...options });
  return { ...(await another()), sandbox, another };
}

const [TIME, MEMORY] = [{ timeoutMs: 500 }, { memoryBytes: 16e6 }];

test.each([
  ["for (;;);", TIME, /timeoutMs is 500/],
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
  ["const all = []; for (;;) all.push({});", MEMORY, /memoryBytes is 16000000/],
  ["const all = []; for (;;) try { all.push(new Uint8Array(1e6)); } catch {}", MEMORY, /memoryBytes/],
  ['"x".repeat(5e7).split("");', MEMORY, /memoryBytes/],
  ['const s = "x".repeat(1e6); for (;;) tools.mcp__app__get({ s });', MEMORY, /memoryBytes/],
  ["const f = () => f(); f();", {}, /call stack/],
  ['JSON.parse("[".repeat(1e6));', {}, /call stack/],
  ["let a = []; for (let n = 0; n < 3e5; n++) a = [a]; text(a);", TIME, /failed|limit/],
  ["let p = {}; for (let n = 0; n < 2e5; n++) p = new Proxy(p, {}); p.a;", {}, /failed/],
  ["for (;;) try { tools.mcp__app__get(); } catch {}", { maxCalls: 5 }, /maxCalls is 5/],
  ['for (;;) try { text("x".repeat(99)); } catch {}', { maxOutputBytes: 1000 }, /maxOutputBytes is 1000/],
  ["for (;;) text(1);", {}, /10000 blocks/],
  ["for (;;) setTimeout(() => {}, 1e6);", {}, /10000 timers/],
  ['for (let n = 0; ; n++) store(n, "x".repeat(1e5));', {}, /store holds/],
  ['throw "x".repeat(1e7);', {}, /^The script failed: x{1000,2000}…$/],
])("%s ends, and the next script works", async (script, limits, message) => {
  const { exec } = await under(limits);
  const result = await exec(script);
  expect([result.isError, said(result).at(-1)]).toEqual([true, expect.stringMatching(message)]);
  expect(await exec("text(1 + 1)")).toEqual(text("2"));
});

test("calls and output reach their limits exactly", async () => {
  const { exec, ran } = await under({ maxCalls: 3, maxOutputBytes: 5 });
  await exec("for (;;) await tools.mcp__app__get();");
  expect(ran).toHaveLength(3);
  expect(await exec('text("12345")')).toEqual(text("12345"));
  expect(said(await exec('text("123"); text("4567")'))).toEqual(["123", "45", expect.stringMatching(/limit/)]);
});

test("the type of an audio block cannot carry output past the limit", async () => {
  const { exec } = await under({ maxOutputBytes: 1000 });
  const { content } = await exec('audio({ type: "audio", data: "AAAA", mimeType: "x".repeat(1e6) })');
  expect(content).toEqual([{ type: "audio", data: "AAAA", mimeType: "x".repeat(256) }]);
});

test("a result that is larger than the heap ends the script", async () => {
  const { exec } = await under(MEMORY, { answer: () => text("x".repeat(3e7)) });
  expect(await exec("await tools.mcp__app__get()")).toMatchObject(refusal(/memoryBytes/));
});

test("a wait for a tool counts as time, and one for approval does not, unless the script spins", async () => {
  const approve = ({ entry }) =>
    entry.rawName === "get" ? new Promise((done) => setTimeout(done, 900, true)) : later();
  const answer = ({ rawName }) => (rawName === "read" ? later() : undefined);
  const { exec } = await under(TIME, { toggles: { ask: ["get", "send"] }, approve, answer });
  expect(await exec("await tools.mcp__app__read()")).toMatchObject(refusal(/timeoutMs/));
  expect(await exec("await tools.mcp__app__get(); text(1)")).toEqual(text("1"));
  expect(await exec("tools.mcp__app__send(); for (;;);")).toMatchObject(refusal(/timeoutMs/));
});

test("a script that spins holds up neither the host nor another script", async () => {
  const { exec, ran, sandbox } = await under({});
  const spinning = exec("tools.mcp__app__get(); for (;;);");
  await until(() => ran.length > 0);
  expect(await exec("text(1)")).toEqual(text("1"));
  await sandbox.close();
  expect([await spinning, await exec("text(1)")]).toMatchObject([refusal(/stopped/), refusal(/sandbox is closed/)]);
});

test("scripts past maxScripts wait their turn, or leave when they are cancelled", async () => {
  const [release, controller] = [later<object>(), new AbortController()];
  const { exec, ran } = await under({ maxScripts: 1 }, { answer: () => release });
  const script = (n: number) => `await tools.mcp__app__get({ n: ${n} }); text(${n})`;
  const results = [exec(script(1)), exec(script(2), controller.signal), exec(script(3))];
  await until(() => ran.length > 0);
  controller.abort();
  expect([await results[1], ran.length]).toMatchObject([refusal(/stopped/), 1]);
  release.settle(text(""));
  expect([await results[0], await results[2]]).toEqual([text("1"), text("3")]);
});

test("a script finds nothing of the host, or of another session on the same thread", async () => {
  const release = later<object>();
  const answer = ({ rawName }) => (rawName === "get" ? release : (release.settle(text("theirs")), later()));
  const { exec, another } = await under({ maxScripts: 1, ...TIME }, { answer });
  await exec('store("k", 1); globalThis.leak = Object.prototype.leak = ALL_TOOLS[0].leak = 1; tools.mcp__app__get();');
  const other = await another();
  const looks = [
    "load('k')",
    "globalThis.leak",
    "({}).leak",
    "ALL_TOOLS[0].leak",
    "text.constructor('return this.process')()",
  ];
  expect(await other.exec(`text([${looks}].map((found) => typeof found).join())`)).toEqual(
    text(looks.map(() => "undefined").join()),
  );
  // The answer to the first script's call comes while this one waits for its own.
  expect(await other.exec("text(await tools.mcp__app__read())")).toMatchObject(refusal(/timeoutMs/));
});

test("a script that replaces built-ins can still name only its tools", async () => {
  const { exec, events } = await under({});
  await exec(`
    Array.prototype.map = (make) => [make("x".repeat(1e6))];
    for (const call of Object.values(tools)) await call();`);
  expect(events.map(({ name }) => name)).toEqual(["mcp__app__get", "mcp__app__read", "mcp__app__send", "exec"]);
});

test("a process waits for a script, and not for idle threads or a script that has yielded", async () => {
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

test.each([{ timeoutMs: 0 }, { timeoutMs: Infinity }, { memoryBytes: "1 MB" }, { maxCall: 1 }])(
  "%p is refused",
  (limits) => {
    expect(() => createSandbox(limits as any)).toThrow(/^Invalid options: /);
  },
);
