import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { LIMITS } from "../../util/limits";
import { printable } from "../../util/text";
import type { Gateway } from "./gateway";
import { notifierOf, createMcpServer } from "./mcp-server";

/** Serves the client that started this process. Resolves when the client disconnects or `stopped` resolves. */
export async function serveOnStdio(gateway: Gateway, stopped: Promise<unknown>): Promise<void> {
  gateway.telemetry.recordStart();
  const clientSession = gateway.openClientSession(undefined);
  const transport = new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: LIMITS.inputBytes });
  const handle = serveStdio(
    ({ era }) => {
      const server = createMcpServer(clientSession, era);
      clientSession.notifier = notifierOf(server, era);
      return server;
    },
    // Only the error's name is logged, since its message may quote what the client sent.
    { transport, onerror: ({ name }) => gateway.telemetry.log.warn({ error: printable(name) }, "bad message") },
  );
  const { onclose } = transport;
  const disconnected = new Promise<void>((resolve) => (transport.onclose = () => resolve(onclose?.())));
  await Promise.race([disconnected, stopped]);
  await handle.close();
}
