import { resolve } from "node:path";
import type { Diagnostic } from "../../../util/diagnostics";
import { InvalidPolicyError, LimitExceededError, messageOf, UnreadableError } from "../../../util/errors";
import { unreadable } from "../../../util/io/files";
import { deepFreeze, isObject } from "../../../util/json";
import type { LayerSpec } from "./layers";
import { loadPolicy } from "./load";
import type { Policy } from "../../../core/policy/model";
import { snapshotOf, type PolicySnapshot } from "../../../core/policy/snapshot";
import { Sources } from "./sources";
import { mergeToggles, type Toggles } from "../../../core/policy/toggles";
import { acceptToggles, diagnoseToggles, salvageLists } from "../../../core/policy/toggles/checks";
import { lossProblem, madeAt } from "./recreated-toggles";
import { jsonFilesIn, packFolders, unlistedFiles } from "./unlisted";

/** Files may change while they are read, as in a ConfigMap swap. A reading that saw a change is done again. */
const MOST_READINGS = 3;

export interface ReloadError {
  readonly code: "invalid_policy";
  readonly message: string;
  /** What could not be loaded, and so keeps its last good version. */
  readonly failed: readonly ("rules" | "toggles")[];
  readonly diagnostics: readonly Diagnostic[];
}

type Faults = Readonly<Record<"rules" | "toggles", readonly Diagnostic[]>>;

function errorOf(faults: Faults): ReloadError | null {
  const failed = (["rules", "toggles"] as const).filter((part) => faults[part].length > 0);
  const { message, diagnostics } = new InvalidPolicyError([...faults.rules, ...faults.toggles]);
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

/** Holds the release in force, and replaces it when the files change. */
export class PolicyStore {
  snapshot: PolicySnapshot;
  /** Null while the files are good. */
  lastError: ReloadError | null = null;
  /** Of the rules in force. */
  warnings: readonly Diagnostic[] = [];
  readonly #cwd = process.cwd();
  /** The `madeAt` that each toggles file had when it was last good. */
  readonly #made = new Map<string, unknown>();
  #sources = new Sources();

  /** @throws InvalidPolicyError, LimitExceededError. At the start there is nothing good to fall back on. */
  constructor(
    private readonly stack: readonly LayerSpec[],
    private readonly toggles: readonly (string | Toggles)[],
  ) {
    const policy = this.#readRules();
    const faults: Diagnostic[] = [];
    const parts = toggles.map((source) =>
      typeof source === "string"
        ? this.#readToggles(source, policy, {}, faults)
        : acceptToggles(source, policy, "toggles"),
    );
    if (faults.length > 0) throw new InvalidPolicyError(faults);
    this.snapshot = snapshotOf(policy, parts);
  }

  /** What the changed files hold now. It is empty if none has changed since the last reading. */
  changes(): string {
    return this.#sources.changes();
  }

  reload(): void {
    for (let reading = 1; ; reading++) {
      this.#sources = new Sources();
      const { release, faults } = this.#read();
      if (reading < MOST_READINGS && this.changes() !== "") continue;
      this.snapshot = release;
      this.lastError = errorOf(faults);
      return;
    }
  }

  #readRules(): Policy {
    const policy = loadPolicy(this.stack, { sources: this.#sources, cwd: this.#cwd });
    for (const folder of packFolders(policy, this.#cwd)) this.#sources.watch(folder, (at) => jsonFilesIn(at).join("/"));
    this.warnings = unlistedFiles(policy, this.#cwd);
    return policy;
  }

  /** Toggles are read apart from rules, so that the kill switch works while a rule file is broken. */
  #read(): { release: PolicySnapshot; faults: Faults } {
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
    return { release: snapshotOf(policy, parts), faults: { rules, toggles } };
  }

  /** A bad file changes nothing, except that its new `deny` and `ask` entries apply. */
  #readToggles(file: string, policy: Policy, lastGood: Toggles, faults: Diagnostic[]): Toggles {
    try {
      const path = resolve(this.#cwd, file);
      const document = this.#sources.read(path, file);
      const [toggles, made] = [document.value as Toggles, madeAt(path)];
      const isRemade = made !== undefined && made !== this.#made.get(path);
      const diagnostics = diagnoseToggles(document, policy);
      const loss = isRemade && diagnostics.length === 0 && lossProblem(lastGood, toggles, Date.now());
      if (loss) diagnostics.push(document.diagnose(loss));
      faults.push(...diagnostics);
      if (diagnostics.length > 0) return mergeToggles([lastGood, salvageLists(toggles)]);
      this.#made.set(path, made);
      return toggles;
    } catch (error) {
      faults.push(...diagnosticsOf(error, file));
      return lastGood;
    }
  }
}
