// The sandbox's limits and isolation. limits.slow.test.ts has more ways to exceed each limit.
import { until } from "../../support/files";
import { createSandbox, deferred, refusal, said, text } from "../../support/sessions";
import { expectStopped, MEMORY, openWithLimits, TIME } from "./support";

test.each([
  ["for (;;);", TIME, /timeoutMs is 500/],
  ["const all = []; for (;;) all.push({});", MEMORY, /memoryBytes is 16000000/],
  ["const f = () => f(); f();", {}, /call stack/],
  ["for (;;) try { tools.mcp__app__get(); } catch {}", { maxCalls: 5 }, /maxCalls is 5/],
  ['for (;;) try { text("x".repeat(99)); } catch {}', { maxOutputBytes: 1000 }, /maxOutputBytes is 1000/],
  ['for (let n = 0; ; n++) store(n, "x".repeat(1e5));', {}, /store holds/],
  ['throw "x".repeat(1e7);', {}, /^The script failed: x{1000,2000}…$/],
])("%s is stopped, and the next script works", expectStopped);

test("calls and output reach their limits exactly", async () => {
  const { exec, ran } = await openWithLimits({ maxCalls: 3, maxOutputBytes: 5 });
  await exec("for (;;) await tools.mcp__app__get();");
  expect(ran).toHaveLength(3);
  expect(await exec('text("12345")')).toEqual(text("12345"));
  expect(said(await exec('text("123"); text("4567")'))).toEqual(["123", "45", expect.stringMatching(/limit/)]);
});

test("the MIME type of an audio block cannot carry output past the limit", async () => {
  const { exec } = await openWithLimits({ maxOutputBytes: 1000 });
  const { content } = await exec('audio({ type: "audio", data: "AAAA", mimeType: "x".repeat(1e6) })');
  expect(content).toEqual([{ type: "audio", data: "AAAA", mimeType: "x".repeat(256) }]);
});

test("a script that spins blocks neither the host nor another script", async () => {
  const { exec, ran, sandbox } = await openWithLimits({});
  const spinning = exec("tools.mcp__app__get(); for (;;);");
  await until(() => ran.length > 0);
  expect(await exec("text(1)")).toEqual(text("1"));
  await sandbox.close();
  expect([await spinning, await exec("text(1)")]).toMatchObject([refusal(/stopped/), refusal(/sandbox is closed/)]);
});

test("scripts past maxScripts are queued, and leave the queue when they are cancelled", async () => {
  const [toolResult, controller] = [deferred<object>(), new AbortController()];
  const { exec, ran } = await openWithLimits({ maxScripts: 1 }, { answer: () => toolResult });
  const script = (n: number) => `await tools.mcp__app__get({ n: ${n} }); text(${n})`;
  const results = [exec(script(1)), exec(script(2), controller.signal), exec(script(3))];
  await until(() => ran.length > 0);
  controller.abort();
  expect([await results[1], ran.length]).toMatchObject([refusal(/stopped/), 1]);
  toolResult.settle(text(""));
  expect([await results[0], await results[2]]).toEqual([text("1"), text("3")]);
});

test("a script sees no data from the host, or from another session on the same thread", async () => {
  const toolResult = deferred<object>();
  const answer = ({ rawName }) => (rawName === "get" ? toolResult : (toolResult.settle(text("theirs")), deferred()));
  const { exec, another } = await openWithLimits({ maxScripts: 1, ...TIME }, { answer });
  await exec('store("k", 1); globalThis.leak = Object.prototype.leak = ALL_TOOLS[0].leak = 1; tools.mcp__app__get();');
  const other = await another();
  const probes = [
    "load('k')",
    "globalThis.leak",
    "({}).leak",
    "ALL_TOOLS[0].leak",
    "text.constructor('return this.process')()",
  ];
  expect(await other.exec(`text([${probes}].map((found) => typeof found).join())`)).toEqual(
    text(probes.map(() => "undefined").join()),
  );
  // The answer to the first script's call comes while this one waits for its own.
  expect(await other.exec("text(await tools.mcp__app__read())")).toMatchObject(refusal(/timeoutMs/));
});

test("a script that replaces built-ins can still call only its own tools", async () => {
  const { exec, events } = await openWithLimits({});
  await exec(`
    Array.prototype.map = (make) => [make("x".repeat(1e6))];
    for (const call of Object.values(tools)) await call();`);
  expect(events.map(({ name }) => name)).toEqual(["mcp__app__get", "mcp__app__read", "mcp__app__send", "exec"]);
});

test.each([{ timeoutMs: 0 }, { timeoutMs: Infinity }, { memoryBytes: "1 MB" }, { maxCall: 1 }])(
  "the options %p are refused",
  (limits) => {
    expect(() => createSandbox(limits as any)).toThrow(/^Invalid options: /);
  },
);
