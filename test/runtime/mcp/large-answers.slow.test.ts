// An answer that is too large fails its own request, and frees its connection.
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { gzipSync } from "node:zlib";
import { until } from "../../support/files";
import { answerTo, EVENTS, httpWire, JSON_TYPE, onEachLine, stdioWire } from "../../support/wires";

const MEBIBYTE = Buffer.alloc(2 ** 20, "x");

function* endless(start: string, part: Buffer) {
  yield start;
  for (;;) yield part;
}

const endlessWire = (status: number, headers: object, start: string, part: Buffer) =>
  httpWire((response, { id }) =>
    id === 99
      ? response.end(answerTo(id, { text: MEBIBYTE.toString() }))
      : pipeline(Readable.from(endless(start, part)), response.writeHead(status, { ...headers })).catch(() => null),
  );

test.each([
  ["JSON body", 200, JSON_TYPE, "{", MEBIBYTE, "128 MiB"],
  ["line of an event", 200, EVENTS, "data: ", MEBIBYTE, "128 MiB"],
  ["event", 200, EVENTS, "id: 1\n\n", Buffer.from(`data: ${MEBIBYTE}\n`), "128 MiB"],
  ["compressed body", 200, { "content-encoding": "gzip" }, "", gzipSync(MEBIBYTE), "128 MiB"],
  ["error body", 500, {}, "", MEBIBYTE, "HTTP 500"],
])("an endless %s", async (_, status, headers, start, part, message) => {
  const { ask, seen } = await endlessWire(status, headers, start, part);
  expect((await ask(1)).message).toContain(message);
  await until(() => !seen[0].isOpen);
  expect(await ask(99)).toHaveProperty("result");
});

test("endless answers share one limit, and the largest fails first", async () => {
  const { ask } = await endlessWire(200, EVENTS, "data: ", MEBIBYTE);
  const calls = [1, 2, 3, 4, 5, 6].map((id) => ask(id));
  expect((await Promise.race(calls)).message).toContain("256 MiB together");
  expect(await ask(99)).toHaveProperty("result");
  for (const error of await Promise.all(calls)) expect(error.message).toContain("over the limit");
});

test("an answer with too many values is not parsed", async () => {
  const body = `{"jsonrpc":"2.0","id":1,"result":{"a":[${"{},".repeat(3_000_000)}{}]}}`;
  const { ask } = await httpWire((response) => response.end(body));
  expect((await ask(1)).message).toContain("5,000,000 values");
});

test("an endless line on stdio ends the server", async () => {
  const write = 'const part = Buffer.alloc(2 ** 20, "x"), more = () => process.stdout.write(part, more); more()';
  const { ask, transport } = await stdioWire(onEachLine(write));
  void ask(1);
  await until(() => transport.ending);
  expect(transport.ending).toContain("128 MiB");
});
