import { kept } from "../common/caches";
import { SpecplanError } from "../common/errors";
import { isObject } from "../common/json";
import { didYouMean, suggest } from "../common/suggest";
import { quote } from "../common/text";
import { PLAIN_NAMESPACE } from "../specs/names";
import { unavailability } from "./describe";
import type { Entry } from "./entries";
import type { View } from "./view";

export const CALLERS = ["model", "code", "host"] as const;
export type Caller = (typeof CALLERS)[number];

export interface Call {
  readonly name: string;
  readonly namespace?: string | null;
  /** `model` (the default), `code` inside Code Mode, or the `host` itself, which reaches whatever is registered. */
  readonly caller?: Caller;
}

export type RefusalCode = "unknown" | "not_loaded" | "wrong_surface" | "denied";

/** A refusal's message is fit to hand to the model. */
export type Resolution =
  | { readonly ok: true; readonly entry: Entry }
  | { readonly ok: false; readonly code: RefusalCode; readonly message: string };

const spelt = (namespace: string | null | undefined, name: string): string =>
  namespace && namespace !== PLAIN_NAMESPACE ? `${namespace}.${name}` : name;
const onWire = (entry: Entry): string => spelt(entry.wireNamespace, entry.wireName);
const refuse = (code: RefusalCode, message: string): Resolution => ({ ok: false, code, message });

/** The name under which this caller can reach the tool, now or after a search. */
function nameFor(entry: Entry, caller: Caller): string | undefined {
  if (!entry.registered) return undefined;
  if (caller === "code") return entry.nestedAs ?? undefined;
  return caller === "host" || entry.listed || entry.searchable ? onWire(entry) : undefined;
}

type Index = Map<string, Entry[]>;

/** The call gate. It knows refused tools too, so that a call to one is never taken for a call to a namesake. */
export class Gate {
  readonly #wire: Index = new Map();
  readonly #nested: Index = new Map();
  #aliases: Index | undefined;

  constructor(private readonly view: View) {
    for (const entry of view.entries) {
      kept(this.#wire, onWire(entry), () => []).push(entry);
      if (entry.nestedAs !== null) this.#nested.set(entry.nestedAs, [entry]);
    }
  }

  resolve(call: Call): Resolution {
    const { name, namespace, caller = "model" } = isObject(call) ? call : ({} as Call);
    if (typeof name !== "string" || typeof (namespace ?? "") !== "string" || !CALLERS.includes(caller)) {
      throw new SpecplanError(
        "invalid_call",
        `A call has a "name", and may have a "namespace" and a "caller" (${CALLERS.join(", ")}).`,
      );
    }
    const asked = spelt(namespace, name);
    const exact = (caller === "code" ? this.#nested.get(asked) : undefined) ?? this.#wire.get(asked);
    const candidates = exact ?? this.#aliasIndex().get(asked) ?? [];
    if (candidates.length === 0) return this.#unknown(asked, caller);
    if (!exact && new Set(candidates.map((entry) => entry.id)).size > 1) {
      const choices = candidates.flatMap((entry) => nameFor(entry, caller) ?? []).slice(0, 8);
      if (choices.length > 0)
        return refuse("unknown", `${quote(asked)} is ambiguous. Use a full name: ${choices.map(quote).join(", ")}.`);
    }
    const entry =
      candidates.find((each) => each.registered) ?? candidates.find((each) => each.listed) ?? candidates[0]!;
    return this.#admit(entry, asked, caller);
  }

  #aliasIndex(): Index {
    if (this.#aliases) return this.#aliases;
    const index: Index = (this.#aliases = new Map<string, Entry[]>());
    this.view.tools.forEach((tool, at) => {
      const entry = this.view.entries[at]!;
      const owners = [entry.namespace, ...(entry.server ? [entry.server] : [])];
      const joined = owners.flatMap((owner) =>
        [".", "__", "_", "/", ":"].flatMap((mark) => [owner + mark + entry.name, owner + mark + entry.rawName]),
      );
      const prefixed = [`${PLAIN_NAMESPACE}.${onWire(entry)}`, `tools.${tool.identity.names.identifier}`];
      for (const alias of new Set([...tool.aliases, ...joined, ...prefixed])) kept(index, alias, () => []).push(entry);
    });
    return index;
  }

  #unknown(asked: string, caller: Caller): Resolution {
    const plainly = (text: string): string => text.replace(/[^A-Za-z0-9]+/g, "_");
    const down = this.view.unavailable.find(({ name }) => `_${plainly(asked)}`.includes(`_${plainly(name)}_`));
    if (down)
      return refuse(
        "unknown",
        `${quote(asked)} cannot be called. The server ${quote(down.name)} ${unavailability(down)}.`,
      );
    const reachable = new Map(
      this.view.entries.flatMap((entry) => {
        const name = nameFor(entry, caller);
        return name === undefined ? [] : [[entry.name, name] as const, [name, name] as const];
      }),
    );
    const near = suggest(asked, reachable.keys());
    return refuse("unknown", `There is no tool ${quote(asked)}.${didYouMean(near && reachable.get(near))}`);
  }

  #admit(entry: Entry, asked: string, caller: Caller): Resolution {
    const name = quote(asked);
    if (entry.listed && !entry.registered)
      return refuse("wrong_surface", `${name} is run by the provider, and cannot be called as a function.`);
    if (!entry.registered) return refuse("denied", `${name} is not available. Do not call it again.`);
    if (caller === "host") return { ok: true, entry };
    if (caller === "code") {
      if (entry.nestedAs !== null) return { ok: true, entry };
      return refuse("wrong_surface", `${name} cannot be called from code.${entry.listed ? " Call it directly." : ""}`);
    }
    // Where loaded tools are listed, one that found no room in the request is not loaded after all.
    if (entry.listed || (entry.loaded && this.view.encoding.maxListed === undefined)) return { ok: true, entry };
    const search = entry.searchable
      ? this.view.entries.find(({ kind, listed }) => kind === "search" && listed)
      : undefined;
    if (search)
      return refuse(
        "not_loaded",
        `${name} is not loaded yet. Call ${search.wireName} with the query ${quote(onWire(entry))}, then call it again.`,
      );
    return refuse(
      "wrong_surface",
      `${name} cannot be called directly.${entry.nestedAs === null ? "" : ` Call it from code, as tools.${entry.nestedAs}.`}`,
    );
  }
}
