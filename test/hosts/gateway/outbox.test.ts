// What waits for a client that reads slowly, or not at all.
import { Writable } from "node:stream";
import { Backlog, MAX_UNSENT_BYTES, Outbox } from "../../../src/hosts/gateway/wire/outbox";
import { MIB } from "../../../src/util/limits";

const notification = (kind: string, params = {}) =>
  `${JSON.stringify({ jsonrpc: "2.0", method: `notifications/${kind}`, params })}\n`;
const response = (bytes: number) => `{"result":"${"x".repeat(bytes)}"}\n`;

/** An outbox whose reader takes nothing until `readAll` is called. */
function unread(backlog = new Backlog(), canLoseReader = true) {
  const chunks: Buffer[] = [];
  let resume: (() => void) | undefined;
  const sink = new Writable({ write: (chunk, _, done) => void (chunks.push(chunk), (resume = done)) });
  const readAll = async () => {
    while (resume) {
      const done = resume;
      resume = undefined;
      done();
      await new Promise((next) => process.nextTick(next));
    }
    return Buffer.concat(chunks).toString();
  };
  return { outbox: new Outbox(sink, backlog, canLoseReader), sink, backlog, readAll };
}

const pass = (ms: number) => jest.spyOn(performance, "now").mockReturnValue(performance.now() + ms);
afterEach(() => jest.restoreAllMocks());

test("a reader that is behind gets every message whole and in order, and then the end", async () => {
  const { outbox, sink, backlog, readAll } = unread();
  const messages = [`${"é😀".repeat(100_000)}\n`, notification("progress"), notification("progress"), response(1)];
  for (const message of messages) outbox.send(message);
  outbox.keepAlive(": not needed\n");
  outbox.end();
  expect(sink.writableEnded).toBe(false);
  expect([await readAll(), sink.writableEnded, backlog.bytes]).toEqual([messages.join(""), true, 0]);
});

test.each(["progress", "message"])("a flood of %s is dropped, and a change is reported once", async (kind) => {
  const { outbox, backlog, readAll } = unread();
  for (let count = 0; count < 1_000; count++) outbox.send(notification(kind, { count, text: "x".repeat(20_000) }));
  const changes = ["a", "b"].map((uri) => notification("resources/updated", { uri }));
  for (const message of [...changes, ...changes, response(1)]) expect(outbox.send(message)).toBe(true);
  expect(backlog.bytes).toBeLessThan(9 * MIB);
  expect((await readAll()).endsWith(`x"}}\n${changes.join("")}${response(1)}`)).toBe(true);
});

test("one stream that is behind does not cost the caller's other streams their progress", async () => {
  const stalled = unread();
  stalled.outbox.send(response(10 * MIB));
  const { outbox, readAll } = unread(stalled.backlog);
  outbox.send(notification("progress"));
  expect(await readAll()).toBe(notification("progress"));
});

test("above a caller's limit a large message is refused, unless a stream that has stalled can be closed", () => {
  const large = response(MAX_UNSENT_BYTES * 0.6);
  const first = unread();
  const second = unread(first.backlog);
  expect([first.outbox.send(large), second.outbox.send(large), first.sink.destroyed]).toEqual([true, false, false]);
  pass(6_000);
  expect([second.outbox.send(large), first.sink.destroyed]).toEqual([true, true]);
  expect(first.backlog.bytes).toBeLessThan(large.length + MIB);
});

test("a client's only stream is kept while it stalls, and takes a limited number of short messages", () => {
  const { outbox, sink } = unread(new Backlog(), false);
  outbox.send(response(MAX_UNSENT_BYTES));
  pass(6_000);
  let accepted = 0;
  while (outbox.send(response(1_000))) accepted++;
  expect([outbox.send(response(MIB)), sink.destroyed]).toEqual([false, false]);
  expect(accepted).toBeGreaterThan(1_000);
  expect(accepted).toBeLessThan(10_000);
});
