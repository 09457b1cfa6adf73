import { userInfo } from "node:os";
import attempt from "lodash/attempt";
import isError from "lodash/isError";

/** The name of the person who runs this process, to record who made a change or a decision. */
export function currentUser(): string {
  // In a container, the process may run under a user id that has no account.
  const account = attempt(() => userInfo().username);
  return process.env.SPECPLAN_USER || process.env.SUDO_USER || (isError(account) ? "unknown" : account);
}
