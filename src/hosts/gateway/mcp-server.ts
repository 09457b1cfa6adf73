// Exposes a client session as a `Server` of the official MCP SDK.
import {
  CLIENT_CAPABILITIES_META_KEY,
  Server,
  type CallToolResult,
  type ClientCapabilities,
  type ProtocolEra,
  type RequestId,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { ToolResult } from "../../providers/types";
import { getOrInsert } from "../../util/caches";
import type { JsonObject } from "../../util/json";
import { VERSION } from "../../util/version";
import { REQUEST_ID_HEADER, requestIdOf } from "../http/request-id";
import { askDuringRequest, supportsElicitation, cannotAsk, SuspendedCalls, type ActiveCall } from "./approval";
import type { CallChannel, ClientNotifier, ClientSession } from "./client-session";

const suspendedCalls = new WeakMap<ClientSession, SuspendedCalls>();

/** Sending a notification fails if the client has disconnected, which is not an error. */
const ignoreFailure = (notification: Promise<void> | undefined): void => void notification?.catch(() => undefined);

/** The request's id for the log. On stdio there are no headers, so the JSON-RPC id is used. */
const idOf = ({ http, mcpReq }: ServerContext): string =>
  requestIdOf(http?.req?.headers.get(REQUEST_ID_HEADER) ?? String(mcpReq.id));

function channelOf(requestId: string, activeCall: ActiveCall, canElicit: boolean): CallChannel {
  const progressToken = (): unknown => activeCall.request?._meta?.progressToken;
  const onProgress: CallChannel["onProgress"] = (progress) => {
    const params = { ...progress, progressToken: progressToken() };
    if (params.progressToken !== undefined)
      ignoreFailure(activeCall.request!.notify({ method: "notifications/progress", params }));
  };
  return {
    requestId,
    signal: activeCall.signal,
    onProgress: progressToken() === undefined ? undefined : onProgress,
    log: ({ level, data, logger }) => ignoreFailure(activeCall.request?.log(level, data, logger)),
    ask: canElicit ? (prompt) => activeCall.ask(prompt) : cannotAsk,
  };
}

/** @param onCancel Called when the client has cancelled a call. Such a call gets no response. */
export function createMcpServer(
  clientSession: ClientSession,
  era: ProtocolEra,
  onCancel?: (id: RequestId) => void,
): Server {
  const capabilities = { tools: { listChanged: true }, logging: {} };
  const server = new Server({ name: "specplan", version: VERSION }, { capabilities });
  server.setRequestHandler("tools/list", async (_, context) => ({ tools: await clientSession.list(idOf(context)) }));
  server.setRequestHandler("tools/call", async ({ params: { name, arguments: args } }, context) => {
    const request = context.mcpReq;
    const declared = (request.envelope as JsonObject | undefined)?.[CLIENT_CAPABILITIES_META_KEY];
    const canElicit = supportsElicitation(
      era === "modern" ? (declared as ClientCapabilities) : server.getClientCapabilities(),
    );
    const start = async (activeCall: ActiveCall): Promise<ToolResult> => {
      const result = await clientSession.call(name, args, channelOf(idOf(context), activeCall, canElicit));
      return server.projectCallToolResult(result as CallToolResult, clientSession.outputSchemaOf(name));
    };
    if (era === "modern")
      return getOrInsert(suspendedCalls, clientSession, () => new SuspendedCalls()).handle(
        request,
        [name, args],
        start,
      ) as Promise<CallToolResult>;
    const result = await start({ request, signal: request.signal, ask: (prompt) => askDuringRequest(request, prompt) });
    if (request.signal.aborted) onCancel?.(request.id);
    return result as CallToolResult;
  });
  return server;
}

/** Creates the notifier for a `Server` that lives as long as its connection, and not just for one request. */
export function notifierOf(server: Server, era: ProtocolEra): ClientNotifier {
  return {
    listChanged: () => ignoreFailure(server.sendToolListChanged()),
    log: (message) =>
      era === "legacy" && ignoreFailure(server.sendLoggingMessage(message, server.transport?.sessionId)),
  };
}
