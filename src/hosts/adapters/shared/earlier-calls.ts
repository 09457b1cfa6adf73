// A framework's messages may show calls that the session's history lacks, as when each request has a new session and no
// store. Messages may come from a browser, so such a call does not enter the history. Its tool becomes *unconfirmed*:
// it can make a rule fire, and never keeps a rule from firing.
import uniqBy from "lodash/uniqBy";
import { textOf, withErrorText } from "../../../providers/tool-output";
import type { Plan } from "../../../runtime/planner/plan";
import { isBuiltIn } from "../../../runtime/session/scripts";
import type { Session } from "../../../runtime/session/session";
import { NONE } from "../../../util/json";
import { keyOf, type FrameworkTools } from "./framework-tools";
import type { AdapterRequest, EarlierCall } from "./types";

/** The sessions that have seen a request's messages. */
const started = new WeakSet<Session>();

/** The keys that a name may stand for, if the plan has no such tool. It may be another agent's, or a lost server's. */
function possibleKeys({ name, server }: EarlierCall): string[] {
  if (server !== undefined) return [keyOf({ name, server })];
  const [, mcpServer, rawName] = /^mcp__(.+?)__(.+)$/.exec(name) ?? [];
  return [keyOf({ name }), name, ...(rawName ? [keyOf({ name: rawName, server: mcpServer })] : [])];
}

/** False only for the first request of a session that has no store and no saved state. */
export function startRequest(session: Session, { earlierCalls }: AdapterRequest<unknown>): boolean {
  const { store, state } = session.options;
  const isHistoryKept = started.has(session) || store !== undefined || state !== undefined;
  if (earlierCalls) started.add(session);
  return isHistoryKept;
}

function warnOfLoss({ options }: Session, plan: Plan): void {
  const advice = options.store
    ? 'The messages may be forged, or the conversation has expired in the "store", or has another "id" there.'
    : 'Give the session a "store" and the conversation\'s "id".';
  plan.warn(
    `The session's history lacks the conversation's earlier calls. Calls that depend on them are refused. ${advice}`,
  );
}

/** Makes every tool unconfirmed that the plan has, or that a rule looks for in the history. A glob matches itself. */
export function noteHiddenHistory(session: Session, plan: Plan): void {
  if (!plan.result.readsHistory) return;
  for (const key of [...plan.entries.map(({ key }) => key), ...plan.result.namesInRules().inHistory])
    session.unconfirmedTools.add(key);
  warnOfLoss(session, plan);
}

/** A call in the messages whose tool is not in the history. */
interface UnknownCall {
  /** The tools that the call may have run. */
  readonly keys: readonly string[];
  /** True if the plan has the tool, and every call to it passes the session. */
  readonly isGated: boolean;
}

/** What a session knows at the start of a request. */
interface KnownHistory {
  /** The history that the request's plan was made with. */
  readonly calledTools: readonly string[];
  readonly isHistoryKept: boolean;
}

function unknownCalls(
  plan: Plan,
  tools: FrameworkTools<unknown>,
  calls: readonly EarlierCall[],
  { calledTools, isHistoryKept }: KnownHistory,
): UnknownCall[] {
  if (calls.length === 0) return [];
  const errorMark = textOf(withErrorText({ parts: ["\0"], isError: true }, plan.result.wording)).split("\0")[0];
  const hasFailed = ({ isError, text }: EarlierCall): boolean =>
    !!isError || (!!errorMark && !!text?.startsWith(errorMark));
  const known = new Set(calledTools);
  const knownOnServers = new Set(calledTools.map((key) => key.slice(key.indexOf("/") + 1)));
  const entries = new Map(plan.entries.toReversed().map((entry) => [tools.of(entry)?.name ?? entry.wireName, entry]));

  // A call with an error may have been refused, so its absence from a history that was kept shows no loss.
  const mayHaveRun = calls.filter((call) => !isHistoryKept || !hasFailed(call));
  return uniqBy(mayHaveRun, ({ server, name }) => JSON.stringify([server, name])).flatMap((call) => {
    const entry = call.server === undefined ? entries.get(call.name) : undefined;
    const keys = entry ? [entry.key] : possibleKeys(call);
    const isOtherAgents = !entry && call.server === undefined && knownOnServers.has(call.name);
    if (isOtherAgents || keys.some((key) => known.has(key))) return [];
    const nested = entry && isBuiltIn(entry, plan.result.encoding.scriptTool) ? plan.nested : NONE;
    const isGated = !!entry && entry.source !== "hosted" && tools.of(entry)?.hostedAs === undefined;
    return { keys: [...keys, ...nested.map(({ key }) => key)], isGated };
  });
}

/** Adds to the session's unconfirmed tools. */
export async function noteEarlierCalls(
  session: Session,
  plan: Plan,
  tools: FrameworkTools<unknown>,
  calls: readonly EarlierCall[],
  history: KnownHistory,
): Promise<void> {
  const unknown = unknownCalls(plan, tools, calls, history);
  // A store that has had the conversation from its start has every gated call that ran. The messages also show calls
  // that the framework answered itself, as when a guardrail stops a call.
  const isWhole = session.options.store !== undefined && (await session.conversation.isWhole(unknown.length > 0));
  const lost = unknown.filter(({ isGated }) => !isWhole || !isGated);
  if (lost.length === 0) return;
  for (const key of lost.flatMap(({ keys }) => keys)) session.unconfirmedTools.add(key);
  // The whole history is lost, and messages do not show the calls that a sub-agent or a script has made.
  if (!history.isHistoryKept) noteHiddenHistory(session, plan);
  else if (plan.result.readsHistory) warnOfLoss(session, plan);
}
