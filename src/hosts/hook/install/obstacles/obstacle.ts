import get from "lodash/get";
import type { HookEntry } from "../entries";
import type { Settings } from "../settings";

export interface HookProblem {
  readonly message: string;
  /** What the user can do about it. */
  readonly remedy: string;
}

/** A settings file that has specplan's hook. */
export interface Installation {
  readonly settings: Settings;
  readonly entries: readonly HookEntry[];
}

/**
 * Says why a client that is started in `project` would skip an installed hook.
 *
 * @param stack All of the client's settings. A later file outranks an earlier one.
 */
export type FindObstacles = (installation: Installation, stack: readonly Settings[], project: string) => HookProblem[];

/** The file that decides a setting, if the setting's value is `value`. */
export function decidedAs(stack: readonly Settings[], key: string, value: unknown): Settings | undefined {
  const deciding = stack.findLast((settings) => get(settings.value, key) !== undefined);
  return deciding && get(deciding.value, key) === value ? deciding : undefined;
}

export const turnedOff = ({ path }: Settings, key: string, value: unknown): HookProblem => ({
  message: `${key} is ${String(value)} in ${path}, so no hook runs.`,
  remedy: "Remove that setting.",
});

export const managedOnly = ({ path }: Settings, key: string): HookProblem => ({
  message: `${key} in ${path} turns off the hooks of users and projects.`,
  remedy: "Ask the administrator to install the hook with --managed.",
});
