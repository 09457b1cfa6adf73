// Which requests to a stdio server count as delivered.
import { NotDeliveredError } from "../../../src/runtime/mcp/transport/delivery";
import { until } from "../../support/files";
import { answerTo, onEachLine, stdioWire } from "../../support/wires";

const LARGE = { text: "x".repeat(4_000_000) };

/** A server that reads nothing until it gets SIGUSR2, and then reports each line. */
async function stalled() {
  const report = onEachLine('console.log(JSON.stringify({ method: "got", params: { id: m.id ?? m.method } }))');
  const wire = await stdioWire(`
    const timer = setInterval(() => {}, 1000);
    process.on("SIGUSR2", () => { clearInterval(timer); ${report} });
    console.log('{"method":"ready"}');`);
  await until(() => wire.heard.shift());
  return { ...wire, wake: () => process.kill(wire.transport.pid!, "SIGUSR2") };
}

test("a cancelled request that is still queued is never written, and neither is its cancellation", async () => {
  const { ask, cancel, heard, unsent, wake } = await stalled();
  for (const id of [1, 2, 3]) void ask(id, LARGE);
  await Promise.all([cancel(1), cancel(2)]);
  wake();
  await until(() => heard.length === 3);
  expect([unsent, heard.map(({ params }) => params.id)]).toEqual([[2], [1, 3, "notifications/cancelled"]]);
});

test("the queue is bounded, and its requests are not delivered if the server dies", async () => {
  const { ask, transport } = await stalled();
  const calls = Array.from({ length: 20 }, (_, id) => ask(id, LARGE));
  expect(await calls[19]).toMatchObject({ reason: "busy" });
  process.kill(transport.pid!, "SIGKILL");
  expect(await calls[1]).toMatchObject({ reason: "unreachable" });
  await until(() => transport.ending);
  expect(transport.ending).toContain("SIGKILL");
  expect(await ask(20)).toBeInstanceOf(NotDeliveredError);
});

test("a request to a server that has closed its input is not delivered", async () => {
  const script = `require("fs").closeSync(0); console.log('{"method":"ready"}'); setInterval(() => {}, 1000)`;
  const { ask, heard, transport } = await stdioWire(script);
  await until(() => heard.length > 0);
  expect(await ask(1)).toMatchObject({ reason: "unreachable" });
  await until(() => transport.ending);
  expect(transport.ending).toContain("closed its input");
  process.kill(transport.pid!);
});

test("a last answer needs no line break", async () => {
  const { ask } = await stdioWire(onEachLine(`process.stdout.write('${answerTo(1)}', () => process.exit())`));
  expect(await ask(1)).toMatchObject({ result: {} });
});
