// The folders and files that rules compare a call's paths with.
import { homedir } from "node:os";
import { resolve } from "node:path";
import { PathResolver } from "../../core/actions/path-resolver";
import type { Workspace } from "../../core/step/types";
import { LOCAL_FILES } from "../../runtime/session/local-files";

export const realPath = (path: string): string => new PathResolver({}, LOCAL_FILES).resolve(resolve(path))[0]!;

/** @param given The `workspace` of the step's file, which may protect more paths. */
export function workspaceOf(own: Required<Omit<Workspace, "home">>, given: Workspace = {}): Workspace {
  const resolver = new PathResolver({}, LOCAL_FILES);
  // To replace a link changes what its name leads to, so the link is protected as well as its target.
  const withLinks = (paths: readonly string[], more: readonly string[] = []): string[] => [
    ...new Set([...paths, ...more].flatMap((path) => resolver.resolve(resolve(path)))),
  ];
  return {
    project: own.project,
    cwd: realPath(own.cwd),
    home: realPath(homedir()),
    policyPaths: withLinks(own.policyPaths, given.policyPaths),
    statePaths: withLinks(own.statePaths, given.statePaths),
  };
}
