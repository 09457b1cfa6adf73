// Conversations that share a sandbox, and scripts that wait for approval.
import { until } from "../../support/files";
import { deferred, refusal, said, text } from "../../support/sessions";
import { openWithLimits, TIME } from "./support";

const SEND = 'await tools.mcp__app__send(); text("sent")';

/** `send` needs approval, which the test gives through `approvals`. `read` returns when the test settles `reads`. */
async function openAsking(limits: object) {
  const [approvals, reads]: ReturnType<typeof deferred<unknown>>[][] = [[], []];
  const pending = (list: typeof reads) => list[list.push(deferred<unknown>()) - 1];
  const opened = await openWithLimits(limits, {
    toggles: { ask: ["send"] },
    approve: () => pending(approvals),
    answer: ({ rawName }) => (rawName === "read" ? pending(reads) : undefined),
  });
  return { ...opened, approvals, reads };
}

test("scripts that wait for approval leave their slot to others, and finish once they are approved", async () => {
  const { exec, another, approvals } = await openAsking({ maxScripts: 1 });
  const other = await another();
  const waiting = [exec(SEND), exec(SEND), other.exec(SEND)];
  await until(() => approvals.length === 3);
  expect([await exec("text(1)"), await other.exec("text(2)")]).toEqual([text("1"), text("2")]);
  for (const approval of approvals) approval.settle(true);
  expect(await Promise.all(waiting)).toEqual([text("sent"), text("sent"), text("sent")]);
});

test.each([
  ["a busy loop", "tools.mcp__app__get(); for (;;);"],
  ["a long timer", "tools.mcp__app__get(); await new Promise((done) => setTimeout(done, 1e9));"],
  ["a slow tool", "await tools.mcp__app__read();"],
])("a conversation cannot take every slot with %s", async (_, script) => {
  const { exec, another, ran } = await openAsking({ maxScripts: 2 });
  for (let n = 0; n < 4; n++) void exec(script);
  await until(() => ran.length > 0);
  expect([await (await another()).exec("text(1)"), ran.length]).toEqual([text("1"), 1]);
});

test("a requester cannot take every slot with many conversations", async () => {
  const { sandbox } = await openWithLimits({ maxScripts: 2 });
  const started: string[] = [];
  const run = (requester: string, conversation: string, source: string) =>
    sandbox.run(
      { requester, conversation, source, tools: [], directTools: [], wording: {}, store: new Map(), canYield: true },
      { signal: new AbortController().signal, start: () => started.push(conversation) },
    );
  for (const conversation of ["a1", "a2", "a3"]) void run("a", conversation, "await new Promise(() => {})");
  await until(() => started.length > 0);
  expect([await run("b", "b1", "1"), started]).toMatchObject([{ status: "completed" }, ["a1", "b1"]]);
});

test("past the limit on waiting scripts, a call is refused and nobody is asked", async () => {
  const { exec, another, approvals, ran } = await openAsking({ maxWaitingScripts: 2 });
  const [second, third, controller] = [await another(), await another(), new AbortController()];
  const tooMany = refusal(/did not run, because too many scripts are already waiting for approval/);
  const first = exec(SEND, controller.signal);
  await until(() => approvals.length === 1);
  expect(await exec(SEND)).toMatchObject(tooMany);
  void second.exec(SEND);
  await until(() => approvals.length === 2);
  expect([await third.exec(SEND), approvals.length, ran, third.ran]).toMatchObject([tooMany, 2, [], []]);

  controller.abort();
  expect(await first).toMatchObject(refusal(/stopped/));
  const retried = third.exec(SEND);
  await until(() => approvals.length === 3);
  approvals[2].settle(true);
  expect(await retried).toEqual(text("sent"));
});

test("an approved call runs at once, and its script continues when a slot is free", async () => {
  const { exec, another, approvals, reads, ran } = await openAsking({ maxScripts: 1 });
  const waiting = exec("await tools.mcp__app__send(); await tools.mcp__app__get(); text(1)");
  await until(() => approvals.length === 1);
  const other = await another();
  const running = other.exec("await tools.mcp__app__read(); await tools.mcp__app__read(); text(2)");
  await until(() => reads.length === 1);
  approvals[0].settle(true);
  await until(() => ran.length === 1);
  reads[0].settle(text(""));
  await until(() => reads.length === 2);
  expect(ran).toHaveLength(1);
  reads[1].settle(text(""));
  expect([await waiting, await running]).toEqual([text("1"), text("2")]);
});

test("a script's timers and other calls go on while it waits for approval", async () => {
  const { exec, approvals, reads } = await openAsking({ maxScripts: 1 });
  const result = exec(`
    const [read, sent] = [tools.mcp__app__read(), tools.mcp__app__send()];
    await read;
    const cleared = await new Promise((done) => {
      setTimeout(() => (clearTimeout(later), setTimeout(() => done("cleared"), 5)), 5);
      const later = setTimeout(() => done("fired"), 5);
    });
    text(cleared);`);
  await until(() => approvals.length === 1);
  expect(await exec("text(1)")).toEqual(text("1"));
  reads[0].settle(text(""));
  expect(said(await result)).toEqual(["cleared", expect.stringContaining("mcp__app__send")]);
});

test.each([
  "for (;;);",
  '/(a+)+b/.test("a".repeat(99));',
  'await new Promise((done) => setTimeout(done, 50)); const s = "x".repeat(1e7); for (;;) s.indexOf("y");',
])("a script that computes while it waits for approval reaches its timeout: %s", async (script) => {
  const { exec } = await openAsking(TIME);
  expect(await exec(`tools.mcp__app__send(); ${script}`)).toMatchObject(refusal(/timeoutMs/));
});

test("closing the sandbox ends the scripts that wait, run and are queued", async () => {
  const { exec, sandbox, approvals, reads } = await openAsking({ maxScripts: 1 });
  const results = [exec(SEND), exec("await tools.mcp__app__read()"), exec("text(1)")];
  await until(() => approvals.length === 1 && reads.length === 1);
  await sandbox.close();
  expect(await Promise.all(results)).toMatchObject([refusal(/stopped/), refusal(/stopped/), refusal(/is closed/)]);
});
