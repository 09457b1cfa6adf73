// Works out a call's action from the tool's `setAction`, the arguments and the workspace.
import once from "lodash/once";
import { SpecplanError } from "../../util/errors";
import { own, toArray, type JsonObject } from "../../util/json";
import { quote } from "../../util/text";
import type { Workspace } from "../step/types";
import { inFolder, PathResolver } from "./path-resolver";
import { PARAMETER_ROLES, type ActionDefinition, type FileSystem, type ParameterRole } from "./types";

/** The parameters of the tool that the definition reads. */
export const parametersIn = (definition: ActionDefinition): string[] =>
  PARAMETER_ROLES.flatMap((role) => toArray(definition[role]));

function unknown(why: string): never {
  throw new SpecplanError("invalid_call", why);
}

/**
 * The value of the path root `action`. Each key is computed when it is first read. To read a key whose value is unknown
 * throws a SpecplanError.
 */
export function actionOf(
  definition: ActionDefinition,
  args: JsonObject,
  workspace: Workspace,
  files: FileSystem | undefined,
): JsonObject {
  const { kind, interpreter } = definition;
  const textsOf = (role: ParameterRole): string[] =>
    toArray(definition[role]).flatMap((name) =>
      toArray(own(args, name) ?? []).flatMap((item) =>
        typeof item === "string"
          ? item
          : kind === "mcp" || kind === "other"
            ? []
            : unknown(`${quote(name)} is not text.`),
      ),
    );
  const resolver = once(() => new PathResolver(workspace, files));
  const pathsOf = (role: ParameterRole): string[] =>
    textsOf(role).flatMap((path) =>
      resolver().resolve(
        inFolder(
          inFolder(workspace.cwd ?? "", textsOf("directory")[0] ?? "."),
          path.replace(/^~(?=\/|$)/, () => workspace.home ?? "~"),
        ),
      ),
    );
  return {
    kind,
    get command(): string {
      const script = textsOf("script").join("\n");
      return interpreter ? `${interpreter} '${script.replaceAll("'", "'\\''")}'` : script;
    },
    get paths(): string[] {
      return [...new Set([...pathsOf("paths"), ...pathsOf("writes")])];
    },
    get writes(): string[] {
      return pathsOf("writes");
    },
    deletes: [],
    hosts: [],
  };
}
