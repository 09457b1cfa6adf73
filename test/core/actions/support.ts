import { actionOf } from "../../../src/core/actions/action";
import type { ActionDefinition, FileSystem } from "../../../src/core/actions/types";
import type { Workspace } from "../../../src/core/step/types";

export const WORKSPACE = { project: "/home/me/app", cwd: "/home/me/app", home: "/home/me" };
export const SHELL: ActionDefinition = { kind: "shell", script: "command", directory: "workdir" };

/** One key of an action. A list is sorted and joined with spaces, and a path is shortened to `NAME` or `~/NAME`. */
export function read(
  key: string,
  definition: ActionDefinition,
  args: Record<string, unknown>,
  workspace: Workspace = WORKSPACE,
  files?: FileSystem,
): string {
  const { project = "\0", home = "\0" } = workspace;
  const short = (path: string) => (path === project ? "." : path.replace(`${project}/`, "").replace(home, "~"));
  try {
    return [actionOf(definition, args, workspace, files)[key] as string[]].flat().map(short).sort().join(" ");
  } catch (error) {
    if (!(error instanceof Error) || !("code" in error)) throw error;
    return "unknown";
  }
}
