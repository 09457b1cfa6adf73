// Exposes a client session as a `Server` of the official MCP SDK.
import { isInputRequiredResult, Server, type CallToolResult, type ProtocolEra } from "@modelcontextprotocol/server";
import { VERSION } from "../../util/version";
import { CallHandler, type CallHooks } from "./call-handler";
import type { ClientNotifier, ClientSession } from "./client-session";
import { conversationNameOf, ignoreFailure, logIdOf, nameInHeader } from "./request-context";

export type { McpRequest } from "./call-handler";

export function createMcpServer(clientSession: ClientSession, era: ProtocolEra, hooks: CallHooks = {}): Server {
  const capabilities = { tools: { listChanged: true }, logging: {} };
  const server = new Server({ name: "specplan", version: VERSION }, { capabilities });
  const calls = new CallHandler(server, era, hooks);
  server.setRequestHandler("tools/list", async (_, context) => ({
    tools: await clientSession.list(logIdOf(context), conversationNameOf(context)),
  }));
  server.setRequestHandler("tools/call", ({ params }, context) => {
    const name = conversationNameOf(context);
    if (name !== undefined && nameInHeader(context) === undefined) hooks.onNamedCall?.(name);
    return clientSession.inConversation(name, async (conversation) => {
      const result = await calls.run(conversation, { name: params.name, arguments: params.arguments }, context);
      if (isInputRequiredResult(result)) return result;
      return server.projectCallToolResult(result as CallToolResult, conversation.outputSchemaOf(params.name));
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
