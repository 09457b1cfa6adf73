import { messageOf } from "../../util/errors";
import { isObject } from "../../util/json";
import { abbreviate, printable } from "../../util/text";

const MAX_SHOWN_LENGTH = 300;

/** Why a server has failed. Both texts may quote the server, and are not yet cut to size, so they can be redacted. */
export interface ServerFailure {
  readonly reason: string;
  /** The last lines of the server's stderr. */
  readonly output: string;
}

export function failureOf(error: unknown, output: string): ServerFailure {
  const cause = isObject(error) && isObject(error.cause) ? messageOf(error.cause) : "";
  return { reason: messageOf(error) + (messageOf(error).includes(cause) ? "" : ` (${cause})`), output };
}

/** One short line. */
export function describeFailure({ reason, output }: ServerFailure): string {
  const lastOutput = output.slice(-MAX_SHOWN_LENGTH).trim().replace(/\s+/g, " ");
  return printable(abbreviate(reason, MAX_SHOWN_LENGTH) + (lastOutput && ` Its last output: ${lastOutput}`));
}
