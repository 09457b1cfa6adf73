import { randomUUID } from "node:crypto";
import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import type { Store } from "../../runtime/store/store";
import { LIMITS } from "../../util/limits";
import { printable } from "../../util/text";
import type { Gateway } from "./gateway";
import { notifierOf, createMcpServer } from "./mcp-server";

/**
 * Serves the client that started this process. Resolves when the client disconnects or `stopped` resolves.
 *
 * @param ownStore Keeps the conversation of the calls that name none, in place of the gateway's store.
 */
export async function serveOnStdio(gateway: Gateway, stopped: Promise<unknown>, ownStore?: Store): Promise<void> {
  gateway.telemetry.recordStart();
  const unnamed = { key: `stdio/${randomUUID()}`, store: ownStore } as const;
  const clientSession = gateway.openClientSession({ tokenHash: undefined, unnamed });
  const transport = new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: LIMITS.inputBytes });
  const handle = serveStdio(
    ({ era }) => {
      const server = createMcpServer(clientSession, era, { onNamedCall: (name) => clientSession.follow(name) });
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
  clientSession.close();
  // No later process can reach the unnamed conversation, or use its approvals.
  const { store, session } = clientSession.unnamed;
  await store
    .endConversation(session.conversation.id)
    .catch((error: unknown) => gateway.telemetry.recordStoreError(error));
}
