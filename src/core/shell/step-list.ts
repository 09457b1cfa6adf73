// Collects the steps of a script, and follows each wrapper to what the wrapper runs.
import type { ScriptBudget } from "./budget";
import { CMDLETS, OTHER_SHELLS } from "./programs";
import type { Command, Scope, ScriptStep, Unknown, WordPart } from "./script";
import { unwrap } from "./unwrap";
import { settingIn, settingsOf, type Setting } from "./variables";
import { programOf, sourceOf } from "./words";
import { wrapperNamed } from "./wrapper-options";

/** Where a part of a script runs. */
export interface Place extends Pick<Command, "scope" | "wrapper" | "pipedFrom"> {
  /** What `FILE_NAME` stands for, inside a script that `find -exec` fills in. */
  readonly fileName?: WordPart;
}

export const inside = (place: Place, kind: Scope["kind"]): Place => ({
  ...place,
  scope: { kind, parent: place.scope },
});

/** On macOS and Windows, `GIT` and `git.exe` start git. */
export const canonicalName = (program: string): string => program.toLowerCase().replace(/\.exe$/, "");

export class StepList {
  readonly steps: ScriptStep[] = [];
  unknown: Unknown | undefined;
  readonly #budget: ScriptBudget;
  readonly #readScript: (text: string, place: Place) => void;

  constructor(budget: ScriptBudget, readScript: (text: string, place: Place) => void) {
    this.#budget = budget;
    this.#readScript = readScript;
  }

  /** Only the first cause is kept. */
  markUnknown(cause: string, source?: string): void {
    this.unknown ??= { cause, source };
  }

  addAssignment(setting: Setting, { scope }: Place, isTemporary = false): void {
    this.steps.push({ kind: "assignment", scope, ...setting, isTemporary });
  }

  addCommand(words: Command["words"], redirections: Command["redirections"], place: Place): void {
    const program = programOf(words[0]!);
    const { scope, wrapper, pipedFrom } = place;
    const command: Command = { kind: "command", scope, wrapper, pipedFrom, words, program, redirections };
    this.steps.push(command);
    if (program === undefined) return this.markUnknown("a program's name is computed", sourceOf(words));
    if (OTHER_SHELLS.test(canonicalName(program)) || CMDLETS.some((cmdlet) => cmdlet.test(program)))
      return this.markUnknown("it has commands for another shell", sourceOf(words));
    for (const setting of settingsOf(command)) this.addAssignment(setting, place);
    this.#addWrapped(command, place);
  }

  #addWrapped(command: Command, place: Place): void {
    const wrapper = wrapperNamed(canonicalName(command.program!));
    if (!wrapper) return;
    const { runs, variables, cause } = unwrap(command, wrapper);
    if (cause) this.markUnknown(cause, sourceOf(command.words));
    for (const { words, script, directory, parameters, fileName } of runs) {
      const parent = place.scope;
      const own: Scope =
        wrapper.timing === "later" ? { kind: "deferred", parent } : { kind: "process", parent, directory, parameters };
      const inner: Place = { ...place, fileName, wrapper: command, scope: wrapper.timing === "inPlace" ? parent : own };
      for (const word of variables) this.addAssignment(settingIn(word), inner, true);
      if (wrapper.operands === "aliases") this.steps.push({ kind: "function", scope: parent, name: "alias" });
      this.#budget.spendWords((words?.length ?? 1) + command.redirections.length);
      this.#budget.nested(() =>
        words ? this.addCommand(words, command.redirections, inner) : this.#readScript(script!, inner),
      );
    }
  }
}
