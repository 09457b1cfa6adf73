// Since revision 2026-07-28, a question ends the request, and the client repeats the request with the user's answer and
// the `requestState` that it was given. The store keeps only a hash of each state, until the state is used. So a state
// counts once, unaltered, and only for the conversation and the request that it was made for.
import { randomUUID } from "node:crypto";
import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import attempt from "lodash/attempt";
import type { ContentBlock } from "../../../providers/types";
import { CLIENT_APPROVAL_MS } from "../../../runtime/store/approvals";
import { RecordType, type RecordRef } from "../../../runtime/store/records";
import { parseWithMarks, restoreNumbers } from "../../../util/exact-numbers";
import { canonicalJson } from "../../../util/sorted-keys";
import { BOOLEAN, closed, OBJECT, STRING, validator } from "../../../util/validate";
import type { ClientCall, ClientConversation } from "../client-conversation";

/** A call that the client's user is asked about. */
export interface AskedCall {
  readonly approvalId: string;
  /** The name that the model or its script called. */
  readonly name: string;
  /** What the model is told if the user declines. */
  readonly refusal: string;
}

/** The state of a request whose calls wait for approval in the store. */
export interface ApprovalState {
  readonly asked: readonly AskedCall[];
  /** The output of the script that made the calls. Undefined if the request's own call needs approval. */
  readonly output?: readonly ContentBlock[];
  /** True if the request can run again from the start, once every call is approved. */
  readonly canRepeat: boolean;
}

/** The state of a request whose call has started, and waits in some process for the answers to a server's questions. */
interface QuestionState {
  readonly waitingCall: string;
}

/** The kind of a state says what its answers are for, so an answer to a server never counts as an approval. */
export type RequestState = ApprovalState | QuestionState;

const UNUSED_STATES = new RecordType<Record<never, never>>("request-state", {});
const ASKED_CALL = { approvalId: STRING, name: STRING, refusal: STRING };
const validateQuestionState = validator(closed({ nonce: STRING, waitingCall: STRING }, ["waitingCall"]));
const validateApprovalState = validator(
  closed(
    {
      nonce: STRING,
      asked: { type: "array", items: closed(ASKED_CALL, Object.keys(ASKED_CALL)), minItems: 1 },
      output: { type: "array", items: OBJECT },
      canRepeat: BOOLEAN,
    },
    ["asked", "canRepeat"],
  ),
);

const noSuchCall = (): Error =>
  new ProtocolError(ProtocolErrorCode.InvalidParams, "No such call is waiting for an answer. It may have expired.");

function refOf({ session }: ClientConversation, call: ClientCall, text: string): RecordRef<Record<never, never>> {
  const request = restoreNumbers(canonicalJson([call.name, call.arguments ?? {}]));
  return UNUSED_STATES.ref("a request that waits for approval", session.conversation.id, request, text);
}

/** Resolves to the text that the client must send back. */
export async function issueState(
  conversation: ClientConversation,
  call: ClientCall,
  state: RequestState,
): Promise<string> {
  const text = restoreNumbers(JSON.stringify({ nonce: randomUUID(), ...state }));
  const ref = refOf(conversation, call, text);
  await conversation.store.database.transact(ref.key, (transaction) =>
    Promise.resolve(transaction.set(ref, {}, CLIENT_APPROVAL_MS)),
  );
  return text;
}

/** The result is the client's claim, until `redeemState` has accepted the text. */
export function parseState(text: string): RequestState {
  const state = attempt(() => parseWithMarks(text) as RequestState);
  if (state instanceof Error) throw noSuchCall();
  if (validateQuestionState(state).length > 0 && validateApprovalState(state).length > 0) throw noSuchCall();
  return state;
}

/** Uses a state up. Rejects if the state was not issued for this request, has expired, or has been used. */
export function redeemState(conversation: ClientConversation, call: ClientCall, text: string): Promise<void> {
  const ref = refOf(conversation, call, text);
  return conversation.store.database.transact(ref.key, async (transaction) => {
    if (!(await transaction.has(ref))) throw noSuchCall();
    transaction.delete(ref);
  });
}
