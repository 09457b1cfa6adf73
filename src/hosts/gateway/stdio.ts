import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { LIMITS } from "../../util/limits";
import { printable } from "../../util/text";
import type { Gateway } from "./gateway";
import { outletOf, serverFor } from "./protocol";

/** Serves the one client that has started this process. It resolves once that has gone, or `stopped` does. */
export async function serveOnStdio(gateway: Gateway, stopped: Promise<unknown>): Promise<void> {
  gateway.telemetry.started();
  const seat = gateway.seat(undefined);
  const transport = new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: LIMITS.inputBytes });
  const handle = serveStdio(
    ({ era }) => {
      const server = serverFor(seat, era);
      seat.outlet = outletOf(server, era);
      return server;
    },
    // An error's message may quote the client's.
    { transport, onerror: ({ name }) => gateway.telemetry.log.warn({ error: printable(name) }, "bad message") },
  );
  const { onclose } = transport;
  const gone = new Promise<void>((resolve) => (transport.onclose = () => resolve(onclose?.())));
  await Promise.race([gone, stopped]);
  await handle.close();
}
