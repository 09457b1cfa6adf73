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
  type SwitchKind,
} from "../../../core/policy/toggles";
import { openSwitches } from "../../../core/policy/toggles/checks";
import { own, type JsonObject } from "../../../util/json";
import { BOOLEAN, closed, STRINGS } from "../../../util/validate";
import { and, any, type Bool } from "../logic/formula";
import type { Solution } from "../solution";
import { term } from "../strings/terms";
import { ABSENT, choose, constant, isSet, orElse, type SymbolicJson } from "../values/json";
import { symbolicDocument, type JsonVariable, type JsonVariableOptions } from "../values/json-variable";
import { joined, onlyIf, type SymbolicList } from "../values/lists";
import type { SymbolicScopes } from "./scopes";

/** A schema of all the toggles that the policy would accept. */
function schemaOf({ policy }: PolicySnapshot): JsonObject {
  const section = (kind: SwitchKind, schema: (name: string) => JsonObject): JsonObject =>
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

/** The toggles of a snapshot. Given `jsonOptions`, arbitrary further toggles lie on top of them. */
export class SymbolicToggles {
  readonly #more: JsonVariable | undefined;
  readonly #scoped: readonly { readonly entry: ScopedToggles; readonly applies: Bool }[];

  constructor(
    private readonly snapshot: PolicySnapshot,
    scopes: SymbolicScopes,
    jsonOptions: JsonVariableOptions | undefined,
  ) {
    this.#scoped = (snapshot.toggles.scoped ?? []).map((entry) => ({ entry, applies: scopes.applies(entry) }));
    this.#more = jsonOptions && symbolicDocument(schemaOf(snapshot), jsonOptions);
  }

  #get(kind: SwitchKind, name: string): SymbolicJson {
    const given = this.#scoped.reduce(
      (below, { entry, applies }) => {
        const value = own<unknown>(entry[kind] ?? {}, name);
        return value === undefined ? below : choose(applies, constant(value), below);
      },
      constant(own<unknown>(this.snapshot.toggles[kind], name)),
    );
    return this.#more ? orElse(this.#more.at(term(kind)).at(term(name)), given) : given;
  }

  isOn({ name, enabled }: Rule): Bool {
    return orElse(this.#get("rules", name), constant(enabled)).bool();
  }

  /** The value that the toggles give a feature or a pack's value. It is absent where they do not set it. */
  value(fact: Fact): SymbolicJson {
    return fact.feature !== undefined || fact.origin === "value" ? this.#get(...switchOf(fact)) : ABSENT;
  }

  /** The names of one kind that the toggles set. */
  names(kind: SwitchKind): SymbolicList {
    const names = switchNames(this.snapshot.policy, kind);
    return (test) => any(names.map((name) => and(test(term(name)), isSet(this.#get(kind, name)))));
  }

  entries(list: NameList): SymbolicList {
    const more = this.#more?.at(term(list)) ?? ABSENT;
    return joined(
      constant(this.snapshot.toggles[list]).items,
      ...this.#scoped.map(({ entry, applies }) => onlyIf(applies, constant(entry[list]).items)),
      onlyIf(more.is("array"), more.items),
    );
  }

  concretize(solution: Solution): ActiveToggles {
    return mergeToggles([this.snapshot.toggles, this.#more?.concretize(solution) ?? {}]);
  }
}
