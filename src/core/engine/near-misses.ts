import { distance } from "fastest-levenshtein";
import { getOrInsert } from "../../util/caches";
import { formatPath, isObject, type JsonObject } from "../../util/json";
import { abbreviate, quote } from "../../util/text";
import type { Fact, Policy } from "../policy/model";

/** The parts of a step that take any key. Elsewhere an unknown one is an error. */
const OPEN_PARTS: readonly unknown[] = ["model", "config", "attributes"];
const MOST_REPORTED = 20;
/** In a shorter key, one other letter makes another word. */
const SHORTEST_WITH_TYPO = 8;

const squeezed = (key: string): string => key.toLowerCase().replace(/[-_. ]/g, "");
const digitsOf = (key: string): string => key.replace(/\D/g, "");

/** The keys that facts read in one object of the step. */
class Keys {
  readonly known = new Map<string, Keys>();
  /** The known keys that some rule depends on, under their squeezed forms. */
  readonly read = new Map<string, string>();
  /** For a key that a fact chooses, such as a server's name. */
  any: Keys | undefined;

  meant(key: string): string | undefined {
    const typed = squeezed(key);
    if (this.read.has(typed) || typed.length < SHORTEST_WITH_TYPO) return this.read.get(typed);
    const most = typed.length < 2 * SHORTEST_WITH_TYPO ? 1 : 2;
    for (const [form, known] of this.read) {
      const isNear = Math.abs(form.length - typed.length) <= most && distance(form, typed) <= most;
      if (isNear && digitsOf(form) === digitsOf(typed)) return known;
    }
    return undefined;
  }
}

/** Finds keys of a step that no rule reads, and that look like a slip for one that a rule does. */
export class NearMisses {
  readonly #root = new Keys();

  constructor({ facts }: Policy, used: ReadonlySet<Fact>) {
    for (const fact of facts.values()) {
      for (const path of (fact.from ?? []).filter(([root]) => OPEN_PARTS.includes(root))) {
        let keys = this.#root;
        for (const key of path) {
          if (typeof key === "string" && used.has(fact)) keys.read.set(squeezed(key), key);
          keys = typeof key === "string" ? getOrInsert(keys.known, key, () => new Keys()) : (keys.any ??= new Keys());
        }
      }
    }
  }

  /** As warnings. */
  in(step: JsonObject): string[] {
    const found: string[] = [];
    const visit = (value: unknown, keys: Keys, path: readonly string[]): void => {
      if (!isObject(value) || (keys.known.size === 0 && !keys.any)) return;
      for (const key of Object.keys(value)) {
        const next = keys.known.get(key) ?? keys.any;
        const meant = next || found.length >= MOST_REPORTED ? undefined : keys.meant(key);
        if (next) visit(value[key], next, [...path, key]);
        else if (meant !== undefined && !Object.hasOwn(value, meant))
          found.push(`No rule reads ${abbreviate(formatPath([...path, key]), 200)}. Did you mean ${quote(meant)}?`);
      }
    };
    for (const [part, keys] of this.#root.known) visit(step[part], keys, [part]);
    return found.sort();
  }
}
