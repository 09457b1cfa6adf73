// Runs a request that is a call to the policy: `tools/call`, `resources/read` or `prompts/get`.
import {
  CLIENT_CAPABILITIES_META_KEY,
  type ProtocolEra,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import noop from "lodash/noop";
import type { ToolResult } from "../../providers/types";
import type { JsonObject } from "../../util/json";
import { approvalThrough } from "./asking/approval";
import { ApprovalRound } from "./asking/approval-rounds";
import { canElicit, takesQuestions } from "./asking/client-capabilities";
import { passQuestionErrorOn } from "./asking/question-errors";
import type { RoundResult } from "./asking/remote-rounds";
import { parseState, redeemState } from "./asking/request-state";
import type { AskClient, ClientChannel } from "./asking/respondent";
import { resumeCall, ResumableCall } from "./asking/resumable-call";
import { askThroughSdk, completionOf } from "./asking/sdk-requests";
import type { CallTarget, ClientCall, ClientCallOptions, ClientConversation } from "./client-conversation";
import type { ClientSession } from "./client-session";
import { clientCallOf, conversationNameOf, ignoreFailure } from "./request-context";

export type McpRequest = ServerContext["mcpReq"];

/** What a transport adds to the handling of calls. */
export interface CallHooks {
  /** Called when a call has named its conversation in `_meta`. */
  onNamedCall?(name: string): void;
  /** Runs a call of a client before revision 2026-07-28. By default, the SDK's own requests ask the client. */
  runLegacyCall?(request: McpRequest, run: (ask: AskClient) => Promise<ToolResult>): Promise<ToolResult>;
}

const cannotAsk: AskClient = () => Promise.reject(new Error("The client takes no questions."));

async function runCall(
  conversation: ClientConversation,
  call: ClientCall,
  { ask, channel, onCall, onSend }: ClientCallOptions,
): Promise<ToolResult> {
  let server = "";
  const result = await conversation.call(call, {
    ask,
    channel,
    onSend,
    onCall: (event) => {
      if (event.caller === "model" && event.verdict.decision !== "deny") server = event.verdict.entry.server;
      onCall?.(event);
    },
  });
  if (result.isError) await passQuestionErrorOn(result, { server, channel }, conversation, call.signal);
  return result;
}

/** The stream of an open request is the surest way to its client. A client need not have any other. */
function completionNotifier(server: Server, relatedRequestId: McpRequest["id"]): ClientChannel["notifyComplete"] {
  return (elicitationId) => {
    const completion = completionOf(elicitationId);
    ignoreFailure(server.notification(completion, { relatedRequestId }).catch(() => server.notification(completion)));
  };
}

export class CallHandler {
  constructor(
    private readonly server: Server,
    private readonly client: ClientSession,
    private readonly era: ProtocolEra,
    private readonly hooks: CallHooks,
  ) {}

  run(conversation: ClientConversation, target: CallTarget, context: ServerContext): Promise<RoundResult> {
    const call = clientCallOf(target, context);
    return this.era === "modern"
      ? this.#runRound(conversation, call, context)
      : this.#runLegacy(conversation, call, context.mcpReq);
  }

  /** The request stays open while the gateway sends requests of its own. */
  #runLegacy(conversation: ClientConversation, call: ClientCall, request: McpRequest): Promise<ToolResult> {
    const capabilities = this.server.getClientCapabilities() ?? {};
    const notifyComplete = completionNotifier(this.server, request.id);
    const run = (ask: AskClient): Promise<ToolResult> =>
      runCall(conversation, call, {
        ask: canElicit(capabilities) ? approvalThrough(ask) : undefined,
        channel: { owner: this.client, era: this.era, capabilities, ask, notifyComplete },
      });
    return this.hooks.runLegacyCall?.(request, run) ?? run(askThroughSdk(this.server));
  }

  /** The request starts a call, or brings the answers that an earlier response has asked for. */
  async #runRound(conversation: ClientConversation, call: ClientCall, context: ServerContext): Promise<RoundResult> {
    const request = context.mcpReq;
    const answers = request.inputResponses ?? {};
    const text = request.requestState<string>();
    const state = text === undefined ? undefined : parseState(text);
    if (state && "waitingCall" in state) {
      await redeemState(conversation, call, text!);
      return resumeCall(conversation, state.waitingCall, answers, call);
    }

    const capabilities = ((request.envelope as JsonObject | undefined)?.[CLIENT_CAPABILITIES_META_KEY] ??
      {}) as JsonObject;
    // Over HTTP this revision has no sessions, and one token may serve several people, each in a conversation.
    const owner = context.http ? conversation : this.client;
    const run = (running: ClientCall, ask: AskClient): Promise<RoundResult> => {
      const channel = { owner, era: this.era, capabilities, ask };
      const approver = canElicit(capabilities) ? "client" : undefined;
      const round = new ApprovalRound(conversation, call, (listeners) =>
        runCall(conversation, running, { ask: approver, channel, ...listeners }),
      );
      return state ? round.resume(text!, state, answers) : round.start();
    };
    if (!takesQuestions(capabilities)) return run(call, cannotAsk);
    const waiting = new ResumableCall(
      conversation,
      call,
      new Map(state ? [] : Object.entries(answers)),
      (until) => void this.client.inConversation(conversationNameOf(context), () => until).catch(noop),
    );
    const start = (): Promise<RoundResult> => run(waiting.call, waiting.ask);
    const { onlyClient } = conversation.gateway.questions;
    if (!onlyClient || !capabilities.roots) return waiting.start(start());
    return waiting.start(onlyClient.giveServersRoots(waiting.ask, waiting.call.signal).then(start));
  }
}
