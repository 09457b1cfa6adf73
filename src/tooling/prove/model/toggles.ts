import { own, type JsonObject } from "../../../util/json";
import { BOOLEAN, closed, STRINGS } from "../../../util/validate";
import { TOGGLES_SCHEMA } from "../../../core/policy/file-schemas";
import type { Fact, Rule } from "../../../core/policy/model";
import type { PolicySnapshot } from "../../../core/policy/snapshot";
import { VALUE_PREFIX, type NameList } from "../../../core/policy/terms";
import {
  mergeToggles,
  switchNames,
  switchOf,
  type ActiveToggles,
  type ScopedToggles,
  type Switch,
} from "../../../core/policy/toggles";
import { openSwitches } from "../../../core/policy/toggles/checks";
import { and, any, type Bool } from "../logic/formula";
import type { Solution } from "../solution";
import { term } from "../texts/terms";
import { document, type Cell, type Setting } from "../values/cell";
import { ABSENT, choose, constant, isSet, orElse, type Json } from "../values/json";
import { joined, onlyIf, type List } from "../values/lists";
import type { Scopes } from "./scopes";

/** All the toggles that the policy would take. */
function schemaOf({ policy }: PolicySnapshot): JsonObject {
  const section = (kind: Switch, schema: (name: string) => JsonObject): JsonObject =>
    closed(Object.fromEntries(openSwitches(policy, kind).map((name) => [name, schema(name)])));
  const ofValue = (name: string): JsonObject => {
    const { type, enum: allowed, default: usual } = policy.facts.get(VALUE_PREFIX + name)!;
    const choices = allowed && { enum: [...allowed, ...(type === "string" ? [usual] : [])] };
    return type === "string[]" ? { ...STRINGS, items: { type: "string", ...choices } } : { type, ...choices };
  };
  return closed({
    ...(TOGGLES_SCHEMA.properties as JsonObject),
    features: section("features", () => BOOLEAN),
    rules: section("rules", () => BOOLEAN),
    values: section("values", ofValue),
  });
}

/** The toggles of a release, and if asked for, any others above them. */
export class Switches {
  readonly #more: Cell | undefined;
  readonly #scoped: readonly { readonly entry: ScopedToggles; readonly applies: Bool }[];

  constructor(
    private readonly release: PolicySnapshot,
    scopes: Scopes,
    setting: Setting | undefined,
  ) {
    this.#scoped = (release.toggles.scoped ?? []).map((entry) => ({ entry, applies: scopes.applies(entry) }));
    this.#more = setting && document(schemaOf(release), setting);
  }

  #get(kind: Switch, name: string): Json {
    const given = this.#scoped.reduce(
      (below, { entry, applies }) => {
        const value = own<unknown>(entry[kind] ?? {}, name);
        return value === undefined ? below : choose(applies, constant(value), below);
      },
      constant(own<unknown>(this.release.toggles[kind], name)),
    );
    return this.#more ? orElse(this.#more.at(term(kind)).at(term(name)), given) : given;
  }

  isOn({ name, enabled }: Rule): Bool {
    return orElse(this.#get("rules", name), constant(enabled)).truth();
  }

  /** What they make of a feature or a value, where they set it. */
  value(fact: Fact): Json {
    return fact.feature !== undefined || fact.origin === "value" ? this.#get(...switchOf(fact)) : ABSENT;
  }

  /** The names that they set. */
  names(kind: Switch): List {
    const names = switchNames(this.release.policy, kind);
    return (test) => any(names.map((name) => and(test(term(name)), isSet(this.#get(kind, name)))));
  }

  entries(list: NameList): List {
    const more = this.#more?.at(term(list)) ?? ABSENT;
    return joined(
      constant(this.release.toggles[list]).items,
      ...this.#scoped.map(({ entry, applies }) => onlyIf(applies, constant(entry[list]).items)),
      onlyIf(more.is("array"), more.items),
    );
  }

  write(solution: Solution): ActiveToggles {
    return mergeToggles([this.release.toggles, this.#more?.write(solution) ?? {}]);
  }
}
