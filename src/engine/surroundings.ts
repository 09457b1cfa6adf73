import { GlobSet } from "../common/glob";
import { NONE } from "../common/json";
import type { NameList } from "../policy/terms";
import type { ActiveToggles } from "../policy/toggles";
import { KillSwitch } from "../specs/kill-switch";
import type { Caller } from "../step/types";
import type { Tool } from "./tool";

/** What the core's tool facts need of the policy and the toggles. A step that gets a kept result uses none of it. */
export class Surroundings {
  /** Who is taken to call while there is no call. */
  caller: Caller = "model";
  #hintsKey: string | undefined;
  #hintGlobs: readonly GlobSet[] | undefined;
  /** With what each tool got, by its index. */
  readonly #lists: Partial<Record<NameList, { globs: KillSwitch; found: (readonly string[])[] }>> = {};

  /** @param hints The globs of the tools that only read, and of those that write. */
  constructor(
    readonly prefixes: readonly string[],
    readonly toggles: ActiveToggles,
    private readonly hints: readonly (readonly string[])[],
  ) {}

  /** Tells one correction of hints from another. It is empty if there is none. */
  get hintsKey(): string {
    return (this.#hintsKey ??= this.hints.some((globs) => globs.length > 0) ? JSON.stringify(this.hints) : "");
  }

  isReadOnly({ origin: { key, readOnlyHint } }: Tool): boolean {
    if (this.hintsKey === "") return readOnlyHint;
    this.#hintGlobs ??= this.hints.map((globs) => new GlobSet(globs));
    const [reads, writes] = this.#hintGlobs.map((globs) => globs.matching(key).size > 0);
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
