import { randomUUID } from "node:crypto";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Store } from "../../../runtime/store/store";
import { waitAtMost } from "../../../util/io/abort";
import { printable } from "../../../util/text";
import type { Gateway } from "../gateway";
import { notifierOf, createMcpServer } from "../mcp-server";
import { subscribeFor } from "./listen-request";
import { StdioClient } from "./stdio-client";
import { RefusedMessageError, StdioTransport } from "./stdio-transport";

/** How long the end of a connection waits for the store. */
const CLEAN_UP_MS = 2_000;
/** How long a client that has closed its end may go on reading, unless a signal stops the gateway. */
const LAST_READ_MS = 8_000;

/** The message of any other error may quote what the client sent. */
const describeError = (error: Error): string =>
  error instanceof RefusedMessageError ? error.message : printable(error.name);

/**
 * Serves the client that started this process. Resolves when the client disconnects or `stopped` resolves.
 *
 * @param ownStore Keeps the conversation of the calls that name none, in place of the gateway's store.
 */
export async function serveOnStdio(gateway: Gateway, stopped: Promise<unknown>, ownStore?: Store): Promise<void> {
  gateway.telemetry.recordStart();
  const unnamed = { key: `stdio/${randomUUID()}`, store: ownStore } as const;
  const clientSession = gateway.openClientSession({ tokenHash: undefined, unnamed });
  const client = new StdioClient(gateway, clientSession);
  const transport = new StdioTransport(process.stdin, process.stdout, (request) =>
    subscribeFor(request, clientSession.subscriptions),
  );
  const handle = serveStdio(
    ({ era }) => {
      const server = createMcpServer(clientSession, era, { onNamedCall: (name) => clientSession.follow(name) });
      clientSession.notifier = notifierOf(server, era);
      client.server = server;
      return server;
    },
    { transport, onerror: (error) => gateway.telemetry.log.warn({ error: describeError(error) }, "bad message") },
  );
  client.listenOn(transport);
  const { onclose } = transport;
  const disconnected = new Promise<void>((resolve) => (transport.onclose = () => resolve(onclose?.())));
  await Promise.race([disconnected, stopped]);
  await handle.close();
  clientSession.close();
  await waitAtMost(Promise.race([transport.flush(), stopped]), LAST_READ_MS);
  // No later process can reach the unnamed conversation, or use its approvals.
  const { store, session } = clientSession.unnamed;
  const ended = store.endConversation(session.conversation.id);
  await waitAtMost(
    ended.catch((error: unknown) => gateway.telemetry.recordStoreError(error)),
    CLEAN_UP_MS,
  );
}
