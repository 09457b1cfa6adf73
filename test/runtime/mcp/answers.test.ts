// What the transports make of an answer that is not quite what the specification asks for.
import { TransportError } from "../../../src/runtime/mcp/transport/delivery";
import { EventReader } from "../../../src/runtime/mcp/transport/event-reader";
import { serialize } from "../../../src/runtime/mcp/transport/messages";
import { until } from "../../support/files";
import { answerTo, EVENTS, httpWire, JSON_TYPE, stdioWire } from "../../support/wires";

const said = ({ say }) => say.replaceAll("~", "");

/** Each server repeats the `say` parameter. The event stream stays open, so that only the answer can end a request. */
const WIRES = {
  stdio: () => stdioWire(),
  "a JSON body": () => httpWire((response, { params }) => response.writeHead(200, JSON_TYPE).end(said(params))),
  "an event": () =>
    httpWire((response, { params }) => response.writeHead(200, EVENTS).write(`data: ${said(params)}\n`)),
};

describe.each(Object.keys(WIRES))("on %s", (name) => {
  let wire: Awaited<ReturnType<typeof stdioWire>>;
  beforeAll(async () => (wire = await WIRES[name]()));
  const answered = (text: string) => wire.ask(7, { say: `${text}\n` });
  // The server gets the word in pieces, since a line that may only quote an argument is ignored.
  const printed = (text: string) => wire.ask(7, { say: `${text.replaceAll("jsonrpc", "json~rpc")}\n` });

  test.each([
    '{"jsonrpc":"2.0","id":7,"result":{"a":1},"error":null}',
    '{"jsonrpc":"2.0","id":"7","result":{"a":1}}',
    '{"jsonrpc":"2.0","id":7,"result":{"a":1,"_meta":null}}',
    '{"jsonrpc":"2.0","id":7,"method":null,"result":{"a":1},"took":3}',
    '{"id":7,"result":{"a":1}}',
    '[{"jsonrpc":"2.0","id":7,"result":{"a":1}}]',
    '\uFEFF{"jsonrpc":"2.0","id":7,"result":{"a":1}}\r',
    'copying {1 of 2}... "{"jsonrpc":"2.0","id":7,"result":{"a":1}}',
    '{"result":{"a":1},"jsonrpc":"2.0","id":7}done',
  ])("%j gives its result", async (text) => {
    expect(await printed(text)).toEqual({ jsonrpc: "2.0", id: 7, result: { a: 1 } });
  });

  test.each([
    ['{"jsonrpc":"2.0","id":7,"error":"No."}', -32603],
    ['{"jsonrpc":"2.0","id":7,"result":null,"error":{"code":"5","message":"No."}}', 5],
    ['{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"No."}}', -32700],
  ])("%s gives its error", async (text, code) => {
    expect(await answered(text)).toEqual({ jsonrpc: "2.0", id: 7, error: { code, message: "No." } });
  });

  test.each([
    '{"jsonrpc":"2.0","id":7}',
    '{"jsonrpc":"2.0","id":7,"result":"private"}',
    '{"jsonrpc": "2.0", "id": 7, "result": {"private": NaN}}',
    '{"result":{"id":8,"private":NaN},"jsonrpc":"2.0","id":7}',
    '{"jsonrpc":"2.0","result":{"id":8,"private":NaN},"id":7}',
    '{"jsonrpc":"2.0","id":7,"result":{"private":"cut sh',
  ])("%s fails its request, and is not quoted", async (text) => {
    const error = await printed(text);
    expect(error).toBeInstanceOf(TransportError);
    expect(error.message).toMatch(/^The server's answer could not be read/);
    expect(error.message).not.toContain("private");
  });

  test("a large integer keeps its digits", async () => {
    const text = '{"jsonrpc":"2.0","id":7,"result":{"n":12345678901234567891}}';
    expect(serialize(await answered(text))).toBe(text);
  });
});

describe("a stdio server's log on stdout ends no request", () => {
  test.each([
    ["a JSON record", '{"level":50,"id":7,"error":"slow disk"}'],
    ["an argument", `arguments: ${answerTo(7, { forged: true })}`],
    ["the request", 'got {"json~rpc":"2.0","id":7,"method":"tools/call","params":{}}'],
    ["the client's answer", 'got {"json~rpc":"2.0","id":7,"result":{}}'],
  ])("with %s", async (_, line) => {
    const { ask, send, heard } = await stdioWire();
    await send({ id: 7, result: {} });
    await ask(7, { say: `${line}\n{"id":7,"result":{"real":true}}\n` });
    expect(heard).toEqual([{ jsonrpc: "2.0", id: 7, result: { real: true } }]);
  });
});

test("progress has numbers and no nulls", async () => {
  const { ask, heard } = await stdioWire();
  const params = '{"progressToken":7,"progress":0.12345678901234567891,"total":null}';
  void ask(7, { say: `{"method":"notifications/progress","params":${params}}\n` });
  await until(() => heard.length > 0);
  expect(heard[0].params).toEqual({ progressToken: 7, progress: Number("0.12345678901234567891") });
});

test.each(["\n", "\r\n", "\r"])("events with the line break %j are read wherever a chunk ends", (end) => {
  const lines = [
    "\uFEFFid: 1",
    "data: é",
    "data:b",
    "",
    ": hi",
    "event: other",
    "data: c",
    "",
    "retry: 5",
    "data: d",
    "",
  ];
  const bytes = Buffer.from(lines.join(end) + end);
  for (let size = 1; size <= bytes.length; size++) {
    const [position, events] = [{}, [] as unknown[]];
    const reader = new EventReader(
      position,
      (data) => events.push(data),
      (error) => events.push(error),
    );
    for (let at = 0; at < bytes.length; at += size) reader.read(bytes.subarray(at, at + size));
    expect([events, position]).toEqual([["é\nb", "d"], { lastEventId: "1", retryMs: 5 }]);
  }
});
