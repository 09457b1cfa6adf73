// A request with answers may reach another replica than the one where its call waits. The store then passes the answers
// one way, and the call's next outcome the other way.
import { ProtocolError, ProtocolErrorCode, type InputRequiredResult } from "@modelcontextprotocol/server";
import noop from "lodash/noop";
import type { ToolResult } from "../../../providers/types";
import type { Database } from "../../../runtime/store/database";
import { messageOf } from "../../../util/errors";
import { untilAborted } from "../../../util/io/abort";
import type { JsonObject } from "../../../util/json";
import type { ClientCall } from "../client-conversation";
import { repeat } from "../repeat";
import { Mailbox } from "./mailbox";

const HEARTBEAT_MS = 1_000;
/** After this long with no heartbeat, the replica that has the call counts as stopped. */
const SILENCE_MS = 8_000;
const CALL_LOST =
  "The gateway process that ran this call no longer has it. The call had started, and was not repeated.";

export type RoundResult = ToolResult | InputRequiredResult;

/** One request of a call. Progress and log messages do not reach a request on another replica. */
export type Round = Pick<ClientCall, "signal"> & Partial<Pick<ClientCall, "onProgress" | "log">>;

type RoundReply =
  | { readonly result: RoundResult }
  | { readonly error: { readonly code: number; readonly message: string; readonly data?: unknown } };

interface RoundMailboxes {
  readonly answers: Mailbox<JsonObject>;
  readonly reply: Mailbox<RoundReply>;
  readonly heartbeat: Mailbox<true>;
  readonly cancel: Mailbox<true>;
}

function mailboxesOf(database: Database, id: string): RoundMailboxes {
  const mailbox = <T>(topic: string): Mailbox<T> => new Mailbox<T>(database, "round", id, topic);
  return {
    answers: mailbox("answers"),
    reply: mailbox("reply"),
    heartbeat: mailbox("heartbeat"),
    cancel: mailbox("cancel"),
  };
}

function replyOfError(error: unknown): RoundReply {
  const { code = ProtocolErrorCode.InternalError, data } = error instanceof ProtocolError ? error : {};
  return { error: { code, message: messageOf(error), data } };
}

async function serveRemoteRound(
  { reply, heartbeat, cancel }: RoundMailboxes,
  serve: (round: Round) => Promise<RoundResult>,
): Promise<void> {
  const controller = new AbortController();
  const stops = [
    cancel.receive(() => controller.abort(), HEARTBEAT_MS),
    repeat(HEARTBEAT_MS, () => heartbeat.post(true)),
  ];
  const outcome = await serve({ signal: controller.signal }).then((result) => ({ result }), replyOfError);
  // If the store fails, the heartbeats end too, and the other replica reports the loss.
  if (!controller.signal.aborted) await reply.post(outcome).catch(noop);
  for (const stop of stops) stop();
}

/** On the replica where the call waits: takes the answers from any replica, until the returned function is called. */
export function acceptRemoteRound(
  database: Database,
  id: string,
  resume: (answers: JsonObject, round: Round) => Promise<RoundResult>,
): () => void {
  const mailboxes = mailboxesOf(database, id);
  return mailboxes.answers.receive((answers) => void serveRemoteRound(mailboxes, (round) => resume(answers, round)));
}

/** On any other replica: passes the answers on, and resolves to the response. */
export async function resumeRemotely(
  database: Database,
  id: string,
  given: JsonObject,
  { signal }: Round,
): Promise<RoundResult> {
  const { answers, reply, heartbeat, cancel } = mailboxesOf(database, id);
  await answers.post(given);
  let settle!: (reply: RoundReply | undefined) => void;
  const replied = new Promise<RoundReply | undefined>((resolve) => (settle = resolve));
  const silence = setTimeout(() => settle(undefined), SILENCE_MS);
  const stops = [reply.receive(settle), heartbeat.receive(() => silence.refresh(), HEARTBEAT_MS)];
  const outcome = await untilAborted(replied, signal).catch(() => undefined);
  clearTimeout(silence);
  for (const stop of stops) stop();
  if (!outcome) {
    await cancel.post(true).catch(noop);
    throw new ProtocolError(ProtocolErrorCode.InternalError, CALL_LOST);
  }
  if ("result" in outcome) return outcome.result;
  throw new ProtocolError(outcome.error.code, outcome.error.message, outcome.error.data);
}
