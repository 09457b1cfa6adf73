import { getOrInsert } from "../../../util/caches";
import { GlobSet } from "../../../util/glob";
import { NONE } from "../../../util/json";
import type { NameList } from "../../policy/terms";
import type { ActiveToggles } from "../../policy/toggles";
import type { Caller } from "../../step/types";
import { KillSwitch } from "../../tools/kill-switch";
import type { ServerNames } from "../../tools/names/separators";
import { PossibleNames, type NamedTool } from "../../tools/names/spellings";
import type { OfferBatch, OfferedTool } from "../tools/offered-tool";

interface ToggleList {
  readonly globs: KillSwitch;
  /** The entries that match each tool, by the index of the tool. */
  readonly found: (readonly string[])[];
}

/** What the core's tool facts need from the policy and the toggles. Each part is computed on first use. */
export class ToolFactContext {
  /** The caller that is assumed while call rules are partially evaluated. */
  caller: Caller = "model";
  #hintsKey: string | undefined;
  #hintGlobs: readonly GlobSet[] | undefined;
  readonly #lists: Partial<Record<NameList, ToggleList>> = {};
  #peers: Map<OfferBatch["tools"], PossibleNames[]> | undefined;

  /** @param hints The hint corrections: the globs of the tools that only read, and of the tools that write. */
  constructor(
    readonly prefixes: readonly string[],
    readonly toggles: ActiveToggles,
    private readonly hints: readonly (readonly string[])[],
    private readonly servers: ServerNames,
  ) {}

  /** A cache key for the hint corrections. The key is empty if there are none. */
  get hintsKey(): string {
    return (this.#hintsKey ??= this.hints.some((globs) => globs.length > 0) ? JSON.stringify(this.hints) : "");
  }

  isReadOnly({ origin: { key, readOnlyHint } }: OfferedTool): boolean {
    if (this.hintsKey === "") return readOnlyHint;
    this.#hintGlobs ??= this.hints.map((globs) => new GlobSet(globs));
    const [reads, writes] = this.#hintGlobs.map((globs) => globs.matching(key).size > 0);
    return !writes && (reads! || readOnlyHint);
  }

  /** The entries of the `deny` or `ask` toggle that match the tool. */
  entries(list: NameList, tool: OfferedTool): readonly string[] {
    if (!this.toggles[list]?.length) return NONE;
    const { globs, found } = this.#list(list);
    const known = ({ named, wire }: OfferedTool): PossibleNames => named.knownNames(wire, this.prefixes);
    const { tools } = tool.batch;
    const peers = (): PossibleNames[] =>
      getOrInsert(
        (this.#peers ??= new Map<OfferBatch["tools"], PossibleNames[]>()),
        tools,
        () => tools?.map(known) ?? [],
      );
    return (found[tool.index] ??= globs.entriesFor(known(tool), peers));
  }

  /** Whether the `deny` or `ask` toggle would match a tool that the plan does not have. */
  wouldName(list: NameList, tool: NamedTool): boolean {
    return this.#list(list).globs.entriesFor(new PossibleNames(tool, this.prefixes)).length > 0;
  }

  #list(list: NameList): ToggleList {
    return (this.#lists[list] ??= { globs: new KillSwitch(this.toggles[list] ?? NONE, this.servers), found: [] });
  }
}
