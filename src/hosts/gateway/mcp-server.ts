// Exposes a client session as a `Server` of the official MCP SDK.
import {
  CLIENT_CAPABILITIES_META_KEY,
  isInputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type CallToolResult,
  type ClientCapabilities,
  type ProtocolEra,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { ToolResult } from "../../providers/types";
import { CLIENT_APPROVAL_MS } from "../../runtime/store/approvals";
import { messageOf } from "../../util/errors";
import type { JsonObject } from "../../util/json";
import { VERSION } from "../../util/version";
import { REQUEST_ID_HEADER, requestIdOf } from "../http/request-id";
import { isApproval, supportsElicitation, type AskUser } from "./approval";
import { ApprovalRound } from "./approval-rounds";
import type { ClientCall } from "./client-conversation";
import type { ClientNotifier, ClientSession } from "./client-session";
import { CONVERSATION_HEADER, readConversationHeader, readConversationName } from "./conversation-names";

/** The keys of `_meta` in which Claude Code and Codex send the id that the model gave a call. */
const CALL_ID_KEYS = ["claudecode/toolUseId", "callId"];
const MAX_CALL_ID_LENGTH = 256;

export type McpRequest = ServerContext["mcpReq"];

/** What a transport adds to the handling of calls. */
export interface CallHooks {
  /** Called when a call has named its conversation in `_meta`. */
  onNamedCall?(name: string): void;
  /** Runs a call of a client before revision 2026-07-28. By default, the SDK's own request asks the client's user. */
  runLegacyCall?(request: McpRequest, run: (ask: AskUser) => Promise<ToolResult>): Promise<ToolResult>;
}

/** Sending a notification fails if the client has disconnected, which is not an error. */
const ignoreFailure = (notification: Promise<void>): void => void notification.catch(() => undefined);

/** The request's id for the log. On stdio there are no headers, so the JSON-RPC id is used. */
const idOf = ({ http, mcpReq }: ServerContext): string =>
  requestIdOf(http?.req?.headers.get(REQUEST_ID_HEADER) ?? String(mcpReq.id));

const nameInHeader = ({ http }: ServerContext): string | undefined =>
  readConversationHeader(http?.req?.headers.get(CONVERSATION_HEADER));

function conversationNameOf(context: ServerContext): string | undefined {
  try {
    return nameInHeader(context) ?? readConversationName(context.mcpReq._meta?.sessionId);
  } catch (error) {
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, messageOf(error));
  }
}

const isCallId = (value: unknown): value is string =>
  typeof value === "string" && value !== "" && value.length <= MAX_CALL_ID_LENGTH;

function clientCallOf(name: string, args: JsonObject | undefined, context: ServerContext): ClientCall {
  const request = context.mcpReq;
  const progressToken = request._meta?.progressToken;
  const onProgress: ClientCall["onProgress"] = (progress) =>
    ignoreFailure(request.notify({ method: "notifications/progress", params: { ...progress, progressToken } }));
  return {
    name,
    arguments: args,
    id: CALL_ID_KEYS.map((key) => request._meta?.[key]).find(isCallId),
    requestId: idOf(context),
    signal: request.signal,
    onProgress: progressToken === undefined ? undefined : onProgress,
    log: ({ level, data, logger }) => ignoreFailure(request.log(level, data, logger)),
  };
}

function askThroughSdk(request: McpRequest): AskUser {
  return async (params, signal) =>
    isApproval(await request.send({ method: "elicitation/create", params }, { signal, timeout: CLIENT_APPROVAL_MS }));
}

export function createMcpServer(clientSession: ClientSession, era: ProtocolEra, hooks: CallHooks = {}): Server {
  const capabilities = { tools: { listChanged: true }, logging: {} };
  const server = new Server({ name: "specplan", version: VERSION }, { capabilities });
  server.setRequestHandler("tools/list", async (_, context) => ({
    tools: await clientSession.list(idOf(context), conversationNameOf(context)),
  }));
  server.setRequestHandler("tools/call", ({ params }, context) => {
    const request = context.mcpReq;
    const call = clientCallOf(params.name, params.arguments, context);
    const name = conversationNameOf(context);
    if (name !== undefined && nameInHeader(context) === undefined) hooks.onNamedCall?.(name);
    const declared = (request.envelope as JsonObject | undefined)?.[CLIENT_CAPABILITIES_META_KEY];
    const canElicit = supportsElicitation(
      era === "modern" ? (declared as ClientCapabilities) : server.getClientCapabilities(),
    );
    return clientSession.inConversation(name, async (conversation) => {
      const run = (ask: AskUser): Promise<ToolResult> => conversation.call(call, { ask: canElicit ? ask : undefined });
      const result = await (era === "modern"
        ? new ApprovalRound(conversation, call, canElicit ? "client" : undefined).handle(request)
        : (hooks.runLegacyCall?.(request, run) ?? run(askThroughSdk(request))));
      if (isInputRequiredResult(result)) return result;
      return server.projectCallToolResult(result as CallToolResult, conversation.outputSchemaOf(call.name));
    });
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
