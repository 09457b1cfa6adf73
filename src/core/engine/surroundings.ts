import { getOrInsert } from "../../util/caches";
import { GlobSet } from "../../util/glob";
import { NONE } from "../../util/json";
import type { NameList } from "../policy/terms";
import type { ActiveToggles } from "../policy/toggles";
import { KillSwitch } from "../tools/kill-switch";
import type { Servers } from "../tools/separators";
import { KnownNames, type Named } from "../tools/spellings";
import type { Caller } from "../step/types";
import type { Batch, Tool } from "./tool";

interface Listed {
  readonly globs: KillSwitch;
  /** What each tool got, by its index. */
  readonly found: (readonly string[])[];
}

/** What the core's tool facts need of the policy and the toggles. A step that gets a kept result uses none of it. */
export class Surroundings {
  /** Who is taken to call while there is no call. */
  caller: Caller = "model";
  #hintsKey: string | undefined;
  #hintGlobs: readonly GlobSet[] | undefined;
  readonly #lists: Partial<Record<NameList, Listed>> = {};
  #peers: Map<Batch["tools"], KnownNames[]> | undefined;

  /** @param hints The globs of the tools that only read, and of those that write. */
  constructor(
    readonly prefixes: readonly string[],
    readonly toggles: ActiveToggles,
    private readonly hints: readonly (readonly string[])[],
    private readonly servers: Servers,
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
    if (!this.toggles[list]?.length) return NONE;
    const { globs, found } = this.#list(list);
    const known = ({ named, wire }: Tool): KnownNames => named.knownNames(wire, this.prefixes);
    const { tools } = tool.batch;
    const peers = (): KnownNames[] =>
      getOrInsert((this.#peers ??= new Map<Batch["tools"], KnownNames[]>()), tools, () => tools?.map(known) ?? []);
    return (found[tool.index] ??= globs.entriesFor(known(tool), peers));
  }

  /** Whether that toggle would name a tool that the plan does not have. */
  wouldName(list: NameList, tool: Named): boolean {
    return this.#list(list).globs.entriesFor(new KnownNames(tool, this.prefixes)).length > 0;
  }

  #list(list: NameList): Listed {
    return (this.#lists[list] ??= { globs: new KillSwitch(this.toggles[list] ?? NONE, this.servers), found: [] });
  }
}
