import attempt from "lodash/attempt";
import isError from "lodash/isError";
import memoize from "lodash/memoize";
import type { Policy } from "../../core/policy/model";
import { snapshotOf } from "../../core/policy/snapshot";
import { mergeToggles, togglesRevision, type Toggles } from "../../core/policy/toggles";
import { diagnoseToggles, togglesProblems, usableToggles } from "../../core/policy/toggles/checks";
import { PolicyFiles } from "../../runtime/planner/load/sources";
import type { JournalRevisions } from "../../tooling/operate/journal";
import { printable } from "../../util/text";
import { note } from "../output";

/**
 * The toggles files that a service reads. `file` is the one being shown or edited. The methods take its content as
 * `edited`, and combine that with the content of the other files.
 */
export class TogglesFiles {
  /** The content of each other file, or undefined if the file cannot be read. */
  readonly #others: Map<string, unknown>;

  constructor(
    private readonly names: readonly string[],
    readonly file: string,
    readonly policy: Policy | undefined,
  ) {
    const read = (file: string): unknown => {
      const document = attempt(() => new PolicyFiles().read(file, file, false));
      const [problem] = isError(document) ? [document] : diagnoseToggles(document, policy);
      if (problem) note(printable(`warning: ${file} does not load. ${problem.message}`));
      return isError(document) ? undefined : document.value;
    };
    this.#others = new Map(names.flatMap((file) => (file === this.file ? [] : [[file, read(file)]])));
  }

  #all(edited: unknown): unknown[] {
    return this.names.map((file) => (file === this.file ? edited : this.#others.get(file)));
  }

  parts(edited: unknown): Toggles[] {
    return this.#all(edited).map(usableToggles);
  }

  readonly revisionsOf = memoize((edited: unknown): JournalRevisions => {
    const areValid = (policy?: Policy): boolean =>
      this.#all(edited).every((each) => !togglesProblems(each, policy).length);
    if (!areValid()) return {};
    const revision =
      this.policy && areValid(this.policy) ? snapshotOf(this.policy, this.parts(edited)).revision : undefined;
    return { togglesRevision: togglesRevision(mergeToggles(this.parts(edited))), revision };
  });
}
