import attempt from "lodash/attempt";
import isError from "lodash/isError";
import memoize from "lodash/memoize";
import type { Revisions } from "../../authoring/toggles/journal";
import { printable } from "../../common/text";
import type { Policy } from "../../policy/model";
import { Sources } from "../../policy/sources";
import { releaseOf } from "../../policy/store";
import { mergeToggles, togglesRevision, type Toggles } from "../../policy/toggles";
import { diagnoseToggles, togglesProblems, usableToggles } from "../../policy/toggles/checks";
import { note } from "../output";

/** The service's toggles files, one of which is worked on. */
export class Files {
  /** What the others hold. Undefined where one cannot be read. */
  readonly #others: Map<string, unknown>;

  constructor(
    private readonly names: readonly string[],
    readonly file: string,
    readonly policy: Policy | undefined,
  ) {
    const read = (file: string): unknown => {
      const document = attempt(() => new Sources().read(file, file, false));
      const [problem] = isError(document) ? [document] : diagnoseToggles(document, policy);
      if (problem) note(printable(`warning: ${file} does not load. ${problem.message}`));
      return isError(document) ? undefined : document.value;
    };
    this.#others = new Map(names.flatMap((file) => (file === this.file ? [] : [[file, read(file)]])));
  }

  #all(own: unknown): unknown[] {
    return this.names.map((file) => (file === this.file ? own : this.#others.get(file)));
  }

  parts(own: unknown): Toggles[] {
    return this.#all(own).map(usableToggles);
  }

  readonly revisionsOf = memoize((own: unknown): Revisions => {
    const areValid = (policy?: Policy): boolean =>
      this.#all(own).every((each) => !togglesProblems(each, policy).length);
    if (!areValid()) return {};
    const revision =
      this.policy && areValid(this.policy) ? releaseOf(this.policy, this.parts(own)).revision : undefined;
    return { togglesRevision: togglesRevision(mergeToggles(this.parts(own))), revision };
  });
}
