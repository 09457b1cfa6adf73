// Rejects a key that differs only in letter case from a parameter, or from a key that a rule reads. Some servers ignore
// case, so `{ "Path": "/etc" }` would otherwise get past a rule on `arguments.path`.
import { getOrInsert } from "../../util/caches";
import type { JsonObject } from "../../util/json";
import { foldCase, quote } from "../../util/text";
import type { ArgumentPath } from "../engine";
import { say, type Wording } from "../policy/wording";
import { InvalidArgumentsError } from "./arguments";

/** Checks the keys of one object. It has a child for each nested object that rules read. */
export class KeyCaseCheck {
  readonly #namesByFoldedName = new Map<string, Set<string>>();
  /** The child under `null` applies to every item. */
  readonly #children = new Map<string | null, KeyCaseCheck>();
  readonly #parameters: ReadonlySet<string>;

  /** @param paths The paths into the object that rules read, such as `["options", "force"]`. */
  constructor(parameters: readonly string[] = [], paths: readonly ArgumentPath[] = []) {
    this.#parameters = new Set(parameters);
    for (const path of [...parameters.map((name) => [name]), ...paths]) this.#add(path);
  }

  #add([name, ...rest]: ArgumentPath): void {
    if (name === undefined) return;
    if (name !== null) getOrInsert(this.#namesByFoldedName, foldCase(name), () => new Set()).add(name);
    if (rest.length > 0) getOrInsert(this.#children, name, () => new KeyCaseCheck()).#add(rest);
  }

  /** @throws InvalidArgumentsError */
  check(value: unknown, wording: Wording): void {
    if (typeof value !== "object" || value === null) return;
    for (const key of Object.keys(value)) {
      for (const name of this.#namesByFoldedName.get(foldCase(key)) ?? []) {
        // A tool that declares both `path` and `Path` can tell the two apart.
        if (name !== key && !(this.#parameters.has(name) && this.#parameters.has(key)))
          throw new InvalidArgumentsError(say(wording.wrongCase, { key: quote(key), name: quote(name) }));
      }
      this.#children.get(key)?.check((value as JsonObject)[key], wording);
      this.#children.get(null)?.check((value as JsonObject)[key], wording);
    }
  }
}
