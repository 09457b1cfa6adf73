import { getOrInsert } from "../../util/caches";
import { SpecplanError } from "../../util/errors";
import { isObject } from "../../util/json";
import { suggest } from "../../util/suggest";
import { quote } from "../../util/text";
import type { PlanResult } from "../engine";
import { unavailability } from "./describe";
import type { Reason } from "../policy/terms";
import { say } from "../policy/wording";
import { loosely, mayMean } from "../tools/separators";
import { spellingsOf, spelt } from "../tools/spellings";
import { CALLERS, type Caller } from "../step/types";
import type { Entry } from "./entries";

export interface Call {
  readonly name: string;
  readonly namespace?: string | null;
  /** `model` (the default), `code` inside Code Mode, or the `host` itself, which reaches whatever is registered. */
  readonly caller?: Caller;
  /** A searchable tool counts as loaded. @internal */
  readonly asLoaded?: boolean;
}

export const GATE_CODES = ["unknown", "not_loaded", "wrong_surface", "denied"] as const;
type GateCode = (typeof GATE_CODES)[number];
export type RefusalCode = GateCode | "needs_authorize";

/** A refusal's message is fit to hand to the model. */
export type Resolution =
  | { readonly ok: true; readonly entry: Entry }
  | { readonly ok: false; readonly code: RefusalCode; readonly message: string };

/** What the gate makes of a call's name and caller. */
export type Passage =
  | { readonly ok: true; readonly entry: Entry; readonly index: number }
  | { readonly ok: false; readonly code: GateCode; readonly message: string; readonly reason?: Reason };

const onWire = (entry: Entry): string => spelt(entry.wireNamespace, entry.wireName);

function refuse(code: GateCode, message: string, advice?: string | false): Passage {
  return { ok: false, code, message: advice ? `${message} ${advice}` : message };
}

/** The name under which this caller can reach the tool, now or after a search. */
function nameFor(entry: Entry, caller: Caller): string | undefined {
  if (!entry.registered) return undefined;
  if (caller === "code") return entry.nestedAs ?? undefined;
  return caller === "host" || entry.listed || entry.searchable ? onWire(entry) : undefined;
}

/** @throws SpecplanError */
export function checkCall(call: Call): void {
  const { name, namespace, caller = "model" } = isObject(call) ? call : ({} as Call);
  if (typeof name !== "string" || typeof (namespace ?? "") !== "string" || !CALLERS.includes(caller)) {
    throw new SpecplanError(
      "invalid_call",
      `A call has a "name", and may have a "namespace" and a "caller" (${CALLERS.join(", ")}).`,
    );
  }
}

type Index = Map<string, Entry[]>;

/** The call gate. It knows refused tools too, so that a call to one is never taken for a call to a namesake. */
export class Gate {
  readonly #wire: Index = new Map();
  readonly #nested: Index = new Map();
  readonly #places = new Map<Entry, number>();
  #spellings: Index | undefined;
  #looseSpellings: Index | undefined;

  constructor(
    private readonly result: PlanResult,
    private readonly entries: readonly Entry[],
  ) {
    for (const entry of entries) {
      this.#places.set(entry, this.#places.size);
      getOrInsert(this.#wire, onWire(entry), () => []).push(entry);
      if (entry.nestedAs !== null) this.#nested.set(entry.nestedAs, [entry]);
    }
  }

  pass(call: Call): Passage {
    checkCall(call);
    const { name, namespace, caller = "model" } = call;
    const asked = spelt(namespace, name);
    const exact = (caller === "code" ? this.#nested.get(asked) : undefined) ?? this.#wire.get(asked);
    const candidates = exact ?? this.#otherwiseSpelt(asked);
    if (candidates.length === 0) return this.#unknown(asked, caller);
    if (!exact && new Set(candidates.map((entry) => entry.id)).size > 1) {
      const choices = candidates.flatMap((entry) => nameFor(entry, caller) ?? []).slice(0, 8);
      // To call it ambiguous with one choice would tell of a tool that the caller may not know of.
      if (choices.length === 1) return this.#noSuchTool(asked, choices[0]);
      if (choices.length > 1)
        return refuse(
          "unknown",
          say(this.result.wording.ambiguous, { name: quote(asked), choices: choices.map(quote).join(", ") }),
        );
    }
    const entry =
      candidates.find((each) => each.registered) ?? candidates.find((each) => each.listed) ?? candidates[0]!;
    return this.#admit(entry, asked, call);
  }

  /** The tools that go by this name, or else by one that differs only in its separators. */
  #otherwiseSpelt(asked: string): Entry[] {
    const found = (this.#spellings ??= this.#index((name) => name)).get(asked);
    if (found) return found;
    const servers = new Set(this.result.servers.map(({ name }) => name));
    const alike = (this.#looseSpellings ??= this.#index(loosely)).get(loosely(asked)) ?? [];
    return alike.filter(({ server }) => mayMean(asked, server, servers));
  }

  #index(form: (spelling: string) => string): Index {
    const index: Index = new Map();
    this.result.tools.forEach((tool, at) => {
      const { plain, headed } = spellingsOf(tool);
      for (const spelling of new Set([...plain, ...headed].map(form)))
        getOrInsert(index, spelling, () => []).push(this.entries[at]!);
    });
    return index;
  }

  #unknown(asked: string, caller: Caller): Passage {
    const { wording, unavailable } = this.result;
    const name = quote(asked);
    const plainly = (text: string): string => text.replace(/[^A-Za-z0-9]+/g, "_");
    const plain = `_${plainly(asked)}`;
    const down = unavailable.find((server) => plain.includes(`_${plainly(server.name)}_`));
    if (down)
      return refuse(
        "unknown",
        say(wording.serverDown, { name, server: quote(down.name), state: unavailability(down, this.result) }),
      );
    const reachable = new Map(
      this.entries.flatMap((entry) => {
        const full = nameFor(entry, caller);
        return full === undefined ? [] : [[entry.name, full] as const, [full, full] as const];
      }),
    );
    const near = suggest(asked, reachable.keys());
    return this.#noSuchTool(asked, near && reachable.get(near));
  }

  #noSuchTool(asked: string, meant: string | undefined): Passage {
    const { unknownTool, suggestion } = this.result.wording;
    return refuse(
      "unknown",
      say(unknownTool, { name: quote(asked) }),
      meant && say(suggestion, { name: quote(meant) }),
    );
  }

  #admit(entry: Entry, asked: string, { caller = "model", asLoaded }: Call): Passage {
    const { wording, encoding } = this.result;
    const name = quote(asked);
    const passed = { ok: true, entry, index: this.#places.get(entry)! } as const;
    if (entry.listed && !entry.registered) return refuse("wrong_surface", say(wording.hosted, { name }));
    if (!entry.registered)
      return { ok: false, code: "denied", message: say(wording.denied, { name }), reason: entry.reason };
    if (caller === "host") return passed;
    if (caller === "code") {
      if (entry.nestedAs !== null) return passed;
      return refuse("wrong_surface", say(wording.notFromCode, { name }), entry.listed && wording.useDirect);
    }
    // Where loaded tools are listed, one that found no room in the request is not loaded after all.
    if (entry.listed || (entry.loaded && encoding.maxListed === undefined)) return passed;
    const search = entry.searchable ? this.entries.find(({ kind, listed }) => kind === "search" && listed) : undefined;
    if (search && asLoaded) return passed;
    if (search)
      return refuse(
        "not_loaded",
        say(wording.notLoaded, { name, search: search.wireName, query: quote(onWire(entry)) }),
      );
    const identifier = entry.nestedAs;
    return refuse(
      "wrong_surface",
      say(wording.notDirect, { name }),
      identifier !== null && say(wording.useCode, { identifier }),
    );
  }
}
