// A seat as a server of the official SDK.
import {
  CLIENT_CAPABILITIES_META_KEY,
  Server,
  type CallToolResult,
  type ClientCapabilities,
  type ProtocolEra,
  type RequestId,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { getOrInsert } from "../../util/caches";
import type { JsonObject } from "../../util/json";
import { VERSION } from "../../util/version";
import type { ToolResult } from "../../providers/types";
import { REQUEST_ID, requestIdOf } from "../http/listen";
import { askWithin, canAsk, nobody, WaitingCalls, type Rounds } from "./approval";
import type { Exchange, Outlet, Seat } from "./client-session";

const waiting = new WeakMap<Seat, WaitingCalls>();

/** The client may have gone. */
const send = (notice: Promise<void> | undefined): void => void notice?.catch(() => undefined);

/** On stdio a request has no header, and its answer carries its JSON-RPC id. */
const idOf = ({ http, mcpReq }: ServerContext): string =>
  requestIdOf(http?.req?.headers.get(REQUEST_ID) ?? String(mcpReq.id));

function exchangeOf(requestId: string, rounds: Rounds, mayAsk: boolean): Exchange {
  const tokenOf = (): unknown => rounds.request?._meta?.progressToken;
  const onProgress: Exchange["onProgress"] = (progress) => {
    const params = { ...progress, progressToken: tokenOf() };
    if (params.progressToken !== undefined) send(rounds.request!.notify({ method: "notifications/progress", params }));
  };
  return {
    requestId,
    signal: rounds.signal,
    onProgress: tokenOf() === undefined ? undefined : onProgress,
    log: ({ level, data, logger }) => send(rounds.request?.log(level, data, logger)),
    ask: mayAsk ? (question) => rounds.ask(question) : nobody,
  };
}

/** @param onCancel Hears of a call that the client has cancelled, and that so gets no answer. */
export function serverFor(seat: Seat, era: ProtocolEra, onCancel?: (id: RequestId) => void): Server {
  const capabilities = { tools: { listChanged: true }, logging: {} };
  const server = new Server({ name: "specplan", version: VERSION }, { capabilities });
  server.setRequestHandler("tools/list", async (_, context) => ({ tools: await seat.list(idOf(context)) }));
  server.setRequestHandler("tools/call", async ({ params: { name, arguments: args } }, context) => {
    const request = context.mcpReq;
    const declared = (request.envelope as JsonObject | undefined)?.[CLIENT_CAPABILITIES_META_KEY];
    const mayAsk = canAsk(era === "modern" ? (declared as ClientCapabilities) : server.getClientCapabilities());
    const start = async (rounds: Rounds): Promise<ToolResult> => {
      const result = await seat.call(name, args, exchangeOf(idOf(context), rounds, mayAsk));
      return server.projectCallToolResult(result as CallToolResult, seat.outputSchemaOf(name));
    };
    if (era === "modern")
      return getOrInsert(waiting, seat, () => new WaitingCalls()).answer(
        request,
        [name, args],
        start,
      ) as Promise<CallToolResult>;
    const result = await start({ request, signal: request.signal, ask: (question) => askWithin(request, question) });
    if (request.signal.aborted) onCancel?.(request.id);
    return result as CallToolResult;
  });
  return server;
}

/** For a server that outlasts its requests. */
export function outletOf(server: Server, era: ProtocolEra): Outlet {
  return {
    listChanged: () => send(server.sendToolListChanged()),
    log: (message) => era === "legacy" && send(server.sendLoggingMessage(message, server.transport?.sessionId)),
  };
}
