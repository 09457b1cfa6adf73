import { GlobSet } from "../common/glob";
import { NONE } from "../common/json";
import type { NameList } from "../policy/terms";
import type { ActiveToggles } from "../policy/toggles";
import { KillSwitch } from "../specs/kill-switch";
import type { Caller } from "../step/types";
import type { Tool } from "./tool";

/** What the core's tool facts need of the policy and the toggles. */
export class Surroundings {
  /** Who is taken to call while there is no call. */
  caller: Caller = "model";
  /** Tells one correction of hints from another. It is empty if there is none. */
  readonly hintsKey: string;
  readonly #hints: readonly GlobSet[];
  /** With what each tool got, by its index. */
  readonly #lists: Partial<Record<NameList, { globs: KillSwitch; found: (readonly string[])[] }>> = {};

  /** @param hints The globs of the tools that only read, and of those that write. */
  constructor(
    readonly prefixes: readonly string[],
    readonly toggles: ActiveToggles,
    hints: readonly (readonly string[])[],
  ) {
    this.hintsKey = hints.some((globs) => globs.length > 0) ? JSON.stringify(hints) : "";
    this.#hints = this.hintsKey === "" ? NONE : hints.map((globs) => new GlobSet(globs));
  }

  isReadOnly({ origin: { key, readOnlyHint } }: Tool): boolean {
    if (this.hintsKey === "") return readOnlyHint;
    const [reads, writes] = this.#hints.map((globs) => globs.matching(key).size > 0);
    return !writes && (reads! || readOnlyHint);
  }

  /** The entries of that toggle that name the tool. */
  entries(list: NameList, tool: Tool): readonly string[] {
    const all = this.toggles[list] ?? NONE;
    if (all.length === 0) return all;
    const { globs, found } = (this.#lists[list] ??= { globs: new KillSwitch(all), found: [] });
    return (found[tool.index] ??= globs.entriesFor(tool.named.knownNames(tool.wire, this.prefixes)));
  }
}
