// Runs a request that is a call to the policy: `tools/call`, `resources/read` or `prompts/get`.
import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type InputRequiredResult,
  type ProtocolEra,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { ToolResult } from "../../providers/types";
import { CLIENT_APPROVAL_MS } from "../../runtime/store/approvals";
import type { JsonObject } from "../../util/json";
import { isApproval, supportsElicitation, type AskUser } from "./approval";
import { ApprovalRound } from "./approval-rounds";
import type { CallTarget, ClientConversation } from "./client-conversation";
import { clientCallOf } from "./request-context";

export type McpRequest = ServerContext["mcpReq"];

/** What a transport adds to the handling of calls. */
export interface CallHooks {
  /** Called when a call has named its conversation in `_meta`. */
  onNamedCall?(name: string): void;
  /** Runs a call of a client before revision 2026-07-28. By default, the SDK's own request asks the client's user. */
  runLegacyCall?(request: McpRequest, run: (ask: AskUser) => Promise<ToolResult>): Promise<ToolResult>;
}

function askThroughSdk(request: McpRequest): AskUser {
  return async (params, signal) =>
    isApproval(await request.send({ method: "elicitation/create", params }, { signal, timeout: CLIENT_APPROVAL_MS }));
}

export class CallHandler {
  constructor(
    private readonly server: Server,
    private readonly era: ProtocolEra,
    private readonly hooks: CallHooks,
  ) {}

  run(
    conversation: ClientConversation,
    target: CallTarget,
    context: ServerContext,
  ): Promise<ToolResult | InputRequiredResult> {
    const request = context.mcpReq;
    const call = clientCallOf(target, context);
    const declared = (request.envelope as JsonObject | undefined)?.[CLIENT_CAPABILITIES_META_KEY];
    const canElicit = supportsElicitation(
      this.era === "modern" ? (declared as ClientCapabilities) : this.server.getClientCapabilities(),
    );
    if (this.era === "modern")
      return new ApprovalRound(conversation, call, canElicit ? "client" : undefined).handle(request);
    const run = (ask: AskUser): Promise<ToolResult> => conversation.call(call, { ask: canElicit ? ask : undefined });
    return this.hooks.runLegacyCall?.(request, run) ?? run(askThroughSdk(request));
  }
}
