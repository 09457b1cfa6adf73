import { resolve } from "node:path";
import type { Policy } from "../../../core/policy/model";
import { snapshotOf, type PolicySnapshot } from "../../../core/policy/snapshot";
import { mergeToggles, type Toggles } from "../../../core/policy/toggles";
import { acceptToggles, diagnoseToggles, salvageLists } from "../../../core/policy/toggles/checks";
import type { Diagnostic } from "../../../util/diagnostics";
import { InvalidPolicyError, LimitExceededError, messageOf, UnreadableError } from "../../../util/errors";
import { unreadable } from "../../../util/io/files";
import { deepFreeze, isObject } from "../../../util/json";
import type { LayerSpec } from "./layers";
import { loadPolicy } from "./load";
import { lossProblem, madeAt } from "./recreated-toggles";
import { PolicyFiles } from "./sources";
import { jsonFilesIn, packFolders, unlistedFiles } from "./unlisted";

/** Files may change while they are read, as in a ConfigMap swap. If they did, they are read again. */
const MAX_READ_ATTEMPTS = 3;

export interface ReloadError {
  readonly code: "invalid_policy";
  readonly message: string;
  /** What could not be loaded, and so keeps its last good version. */
  readonly failed: readonly ("rules" | "toggles")[];
  readonly diagnostics: readonly Diagnostic[];
}

type LoadErrors = Readonly<Record<"rules" | "toggles", readonly Diagnostic[]>>;

function errorOf(errors: LoadErrors): ReloadError | null {
  const failed = (["rules", "toggles"] as const).filter((part) => errors[part].length > 0);
  const { message, diagnostics } = new InvalidPolicyError([...errors.rules, ...errors.toggles]);
  return failed.length > 0 ? deepFreeze({ code: "invalid_policy", message, failed, diagnostics }) : null;
}

function diagnosticsOf(error: unknown, file: string): readonly Diagnostic[] {
  if (error instanceof InvalidPolicyError) return error.diagnostics;
  if (error instanceof UnreadableError) return [error.diagnostic];
  if (error instanceof LimitExceededError) return [unreadable(file, error.message).diagnostic];
  // The file system can fail between two calls, as when a folder is removed while it is read.
  if (isObject(error) && "syscall" in error) return [unreadable(file, messageOf(error)).diagnostic];
  throw error;
}

/** Holds the policy snapshot in force, and replaces it when the files change. */
export class PolicyStore {
  snapshot: PolicySnapshot;
  /** Null while the files are valid. */
  lastError: ReloadError | null = null;
  /** The warnings about the rules in force. */
  warnings: readonly Diagnostic[] = [];
  readonly #cwd = process.cwd();
  /** The journal's `madeAt` for each toggles file, from when the file was last valid. */
  readonly #made = new Map<string, unknown>();
  #sources = new PolicyFiles();

  /**
   * @param loaded The snapshot to start with. If it is given, no file is read.
   * @throws InvalidPolicyError, LimitExceededError. At the start there is nothing good to fall back on.
   */
  constructor(
    private readonly stack: readonly LayerSpec[],
    private readonly toggles: readonly (string | Toggles)[],
    loaded?: PolicySnapshot,
  ) {
    this.snapshot = loaded ?? this.#readAll();
  }

  #readAll(): PolicySnapshot {
    const policy = this.#readRules();
    const errors: Diagnostic[] = [];
    const parts = this.toggles.map((source) =>
      typeof source === "string"
        ? this.#readToggles(source, policy, {}, errors)
        : acceptToggles(source, policy, "toggles"),
    );
    if (errors.length > 0) throw new InvalidPolicyError(errors);
    return snapshotOf(policy, parts);
  }

  /** The content of the files that have changed since they were read, or an empty string if none has. */
  changes(): string {
    return this.#sources.changes();
  }

  reload(): void {
    for (let attempt = 1; ; attempt++) {
      this.#sources = new PolicyFiles();
      const { snapshot, errors } = this.#read();
      if (attempt < MAX_READ_ATTEMPTS && this.changes() !== "") continue;
      this.snapshot = snapshot;
      this.lastError = errorOf(errors);
      return;
    }
  }

  #readRules(): Policy {
    const policy = loadPolicy(this.stack, { sources: this.#sources, cwd: this.#cwd });
    for (const folder of packFolders(policy, this.#cwd)) this.#sources.watch(folder, (at) => jsonFilesIn(at).join("/"));
    this.warnings = unlistedFiles(policy, this.#cwd);
    return policy;
  }

  /** Toggles are read separately from rules, so that the kill switch works while a rule file is broken. */
  #read(): { snapshot: PolicySnapshot; errors: LoadErrors } {
    let { policy } = this.snapshot;
    let rules: readonly Diagnostic[] = [];
    try {
      policy = this.#readRules();
    } catch (error) {
      rules = diagnosticsOf(error, this.stack.findLast((spec) => typeof spec === "string") ?? "rules");
    }
    const toggles: Diagnostic[] = [];
    const parts = this.toggles.map((source, index) => {
      const lastGood = this.snapshot.parts[index]!;
      if (typeof source === "string") return this.#readToggles(source, policy, lastGood, toggles);
      try {
        acceptToggles(lastGood, policy, "toggles");
      } catch (error) {
        toggles.push(...diagnosticsOf(error, "toggles"));
      }
      return lastGood;
    });
    return { snapshot: snapshotOf(policy, parts), errors: { rules, toggles } };
  }

  /** An invalid file changes nothing, except that its new `deny` and `ask` entries apply. */
  #readToggles(file: string, policy: Policy, lastGood: Toggles, errors: Diagnostic[]): Toggles {
    try {
      const path = resolve(this.#cwd, file);
      const document = this.#sources.read(path, file);
      const [toggles, made] = [document.value as Toggles, madeAt(path)];
      const isRecreated = made !== undefined && made !== this.#made.get(path);
      const diagnostics = diagnoseToggles(document, policy);
      const loss = isRecreated && diagnostics.length === 0 && lossProblem(lastGood, toggles, Date.now());
      if (loss) diagnostics.push(document.diagnose(loss));
      errors.push(...diagnostics);
      if (diagnostics.length > 0) return mergeToggles([lastGood, salvageLists(toggles)]);
      this.#made.set(path, made);
      return toggles;
    } catch (error) {
      errors.push(...diagnosticsOf(error, file));
      return lastGood;
    }
  }
}
