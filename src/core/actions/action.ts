// Works out a call's action from the tool's `setAction`, the arguments and the workspace.
import attempt from "lodash/attempt";
import once from "lodash/once";
import { LimitExceededError, SpecplanError } from "../../util/errors";
import { own, toArray, type JsonObject } from "../../util/json";
import { foldCase, quote } from "../../util/text";
import { readScript } from "../shell/read-script";
import type { Workspace } from "../step/types";
import { Findings, type PathUse } from "./findings";
import { isGlob } from "./globs";
import { hostsOfAddress, hostsOfUrl, isUrl, pathOfUrl } from "./hosts";
import { filesInPatch } from "./patch";
import { addScript } from "./script-findings";
import { PARAMETER_ROLES, type ActionDefinition, type ActionKey, type FileSystem, type ParameterRole } from "./types";
import { literal, type WordValue } from "./values";

type List = keyof Findings["lists"];

/** The parameters that each list depends on. */
const SOURCES: Readonly<Record<List, readonly ParameterRole[]>> = {
  paths: PARAMETER_ROLES,
  reads: PARAMETER_ROLES,
  writes: ["script", "directory", "writes", "patch"],
  mayWrite: PARAMETER_ROLES,
  deletes: ["script", "directory"],
  hosts: ["script", "urls"],
};

const guessesNames = ({ kind }: ActionDefinition): boolean => kind === "mcp" || kind === "other";

/** The parameters that the definition reads in one letter case only. A name that is guessed is read in every case. */
export const parametersIn = (definition: ActionDefinition): string[] =>
  guessesNames(definition) ? [] : PARAMETER_ROLES.flatMap((role) => toArray(definition[role]));

/** True if the key has the same value in every call, because the definition names no parameter that it depends on. */
export function isFixed(key: ActionKey, definition: ActionDefinition): boolean {
  const roles = key === "kind" ? [] : key === "command" ? (["script"] as const) : SOURCES[key];
  return roles.every((role) => toArray(definition[role]).length === 0);
}

function unknown(what: string): never {
  throw new SpecplanError("invalid_call", `The call's ${quote(what)} cannot be known.`);
}

class ActionReader {
  /** True if the names of the parameters are only guesses, so that a value of another sort is no mistake. */
  readonly #isLenient: boolean;
  readonly #findings = once(() => attempt(() => this.#find()));

  constructor(
    private readonly definition: ActionDefinition,
    private readonly args: JsonObject,
    private readonly workspace: Workspace,
    private readonly files: FileSystem | undefined,
  ) {
    this.#isLenient = guessesNames(definition);
  }

  command(): string {
    if (!this.#isValid("script")) unknown("command");
    const [{ interpreter }, [script = ""]] = [this.definition, this.#texts("script")];
    return interpreter && script ? `${interpreter} '${script.replaceAll("'", "'\\''")}'` : script;
  }

  list(name: List): string[] {
    if (isFixed(name, this.definition)) return [];
    if (!SOURCES[name].every((role) => this.#isValid(role))) unknown(name);
    const findings = this.#findings();
    if (!(findings instanceof Findings)) throw findings;
    return [...findings.lists[name]].map((item) => item ?? unknown(name));
  }

  #values(role: ParameterRole): unknown[] {
    const names = toArray(this.definition[role]);
    const folded = new Set(names.map(foldCase));
    const keys = this.#isLenient ? Object.keys(this.args).filter((key) => folded.has(foldCase(key))) : names;
    const values = keys.map((key) => own(this.args, key));
    return (role === "script" ? values : values.flat()).filter((value) => value !== undefined && value !== null);
  }

  #texts(role: ParameterRole): string[] {
    return this.#values(role).filter((value) => typeof value === "string");
  }

  #isValid(role: ParameterRole): boolean {
    const [values, texts] = [this.#values(role), this.#texts(role)];
    if (role === "script") return values.length <= 1 && texts.length === values.length;
    return this.#isLenient || texts.length === values.length;
  }

  #find(): Findings {
    const findings = new Findings(this.workspace, this.files);
    const cwd = [literal(this.workspace.cwd ?? ".")];
    const directories = this.#texts("directory").flatMap((path) => findings.locate(literal(path), cwd));
    const folders = directories.length > 0 ? directories : cwd;
    const use = this.definition.kind === "read" || this.definition.kind === "fetch" ? "read" : "named";
    for (const text of this.#texts("paths")) this.#addPath(text, use, folders, findings);
    for (const text of this.#texts("writes")) this.#addPath(text, "replaced", folders, findings);
    for (const path of this.#texts("patch").flatMap(filesInPatch)) findings.addPath(path, folders, "written");
    for (const text of this.#texts("urls")) {
      const isAddress = this.definition.kind === "fetch" && /^\S+$/.test(text) && !text.includes("://");
      findings.addHosts(isAddress ? hostsOfAddress(text) : hostsOfUrl(text));
      for (const url of text.match(/\bfile:\/\S*/gi) ?? []) this.#addPath(url, "read", folders, findings);
    }
    if (this.#isValid("script") && this.command() !== "") this.#addScript(folders, findings);
    return findings;
  }

  #addScript(folders: readonly WordValue[], findings: Findings): void {
    const script = readScript(this.command());
    try {
      addScript(script, folders, findings);
    } catch (error) {
      // An unknown script gives only some of its paths in any case, and `runs` catches that script.
      if (!script.unknown || !(error instanceof LimitExceededError)) throw error;
      findings.lists.deletes.add(undefined);
      findings.addHosts([undefined]);
    }
  }

  #addPath(text: string, use: PathUse, folders: readonly WordValue[], findings: Findings): void {
    // Some tools trim a path, and some take a `file:` URL.
    for (const path of new Set([text, text.trim(), pathOfUrl(text) ?? ""])) {
      if (path === "" || (isUrl(path) && !path.includes("..") && (this.#isLenient || /^file:/i.test(path)))) continue;
      if (this.#isLenient) findings.addWord(literal(path), folders, use);
      else findings.addPath(path, folders, use);
      if (this.definition.kind === "read" && isGlob(path))
        findings.addWord({ pattern: path, isComplete: true }, folders, use);
    }
  }
}

/**
 * The value of the path root `action`. Each key is computed when it is read. To read a key whose value is unknown
 * throws a SpecplanError.
 */
export function actionOf(
  definition: ActionDefinition,
  args: JsonObject,
  workspace: Workspace,
  files: FileSystem | undefined,
): JsonObject {
  const reader = new ActionReader(definition, args, workspace, files);
  return {
    kind: definition.kind,
    get command(): string {
      return reader.command();
    },
    get paths(): string[] {
      return reader.list("paths");
    },
    get reads(): string[] {
      return reader.list("reads");
    },
    get writes(): string[] {
      return reader.list("writes");
    },
    get mayWrite(): string[] {
      return reader.list("mayWrite");
    },
    get deletes(): string[] {
      return reader.list("deletes");
    },
    get hosts(): string[] {
      return reader.list("hosts");
    },
  };
}
