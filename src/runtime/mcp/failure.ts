// Says why a server has failed. The text goes to the log, to `explain` and to the models of all callers.
import { ProtocolError, SdkError, SdkErrorCode } from "@modelcontextprotocol/client";
import { messageOf } from "../../util/errors";
import { isObject } from "../../util/json";
import { abbreviate, printable } from "../../util/text";
import { ServerError } from "./server-error";

const MAX_SHOWN_LENGTH = 300;

/** Why a server has failed. Both texts may quote the server, and are not yet cut to size, so they can be redacted. */
export interface ServerFailure {
  readonly reason: string;
  /** The last lines of the server's stderr. */
  readonly output: string;
}

/** The failure of a server that has had no call, in the server's own words. */
export function quotedFailure(error: unknown, output: string, mask: (text: string) => string): ServerFailure {
  const cause = isObject(error) && isObject(error.cause) ? messageOf(error.cause) : "";
  const reason = messageOf(error) + (messageOf(error).includes(cause) ? "" : ` (${cause})`);
  return { reason: mask(reason), output: mask(output) };
}

/** The failure of a server that has had a call. Whatever such a server says may quote the call's arguments. */
export function unquotedFailure(error: unknown, mask: (text: string) => string): ServerFailure {
  return { reason: mask(unquotedReason(error)), output: "" };
}

/** The client's and the transports' own errors quote nothing, but the SDK's errors may. */
function unquotedReason(error: unknown): string {
  if (error instanceof ServerError || error instanceof ProtocolError)
    return `The server answered with the JSON-RPC error ${error.code}.`;
  if (!(error instanceof SdkError)) return messageOf(error);
  if (error.cause instanceof Error) return unquotedReason(error.cause);
  if (error.code === SdkErrorCode.ConnectionClosed) return "The connection closed.";
  const status = isObject(error.data) ? error.data.status : undefined;
  return typeof status === "number"
    ? `The server answered with the HTTP status ${status}.`
    : `The client could not connect (${error.code}).`;
}

/** One short line. */
export function describeFailure({ reason, output }: ServerFailure): string {
  const lastOutput = output.slice(-MAX_SHOWN_LENGTH).trim().replace(/\s+/g, " ");
  return printable(abbreviate(reason, MAX_SHOWN_LENGTH) + (lastOutput && ` Its last output: ${lastOutput}`));
}
