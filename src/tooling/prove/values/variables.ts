import { getOrInsert } from "../../../util/caches";
import { variable, type Bool, type Formula, type Sort } from "../logic/formula";
import { stringVariable, type StringTerm } from "../strings/terms";
import { PredicateProbe, ListVariable } from "./lists";

/**
 * Something that the formula does not follow. While its variable is false, things go as they do for a tool that is
 * alone and ordinary. While it is true they may go any way, which keeps a proof sound.
 */
export class Approximation {
  /** @param fact The derived fact that tools which are not followed may have set. */
  constructor(
    readonly reason: string,
    readonly fact?: string,
  ) {}
}

/** The unknowns of one question. Two policies that ask under the same name get the same one. */
export class VariablePool {
  readonly probe = new PredicateProbe();
  readonly #known = new Map<string, unknown>();

  shared<T>(name: string, make: () => T): T {
    return getOrInsert(this.#known, name, make) as T;
  }

  variable(name: string, sort: Sort = "boolean"): Formula {
    return this.shared(`${sort} ${name}`, () => variable(sort));
  }

  approximation(name: string, reason: string, fact?: string): Bool {
    return this.shared(`approximation ${name}`, () => variable("boolean", new Approximation(reason, fact)));
  }

  text(name: string, usual: string): StringTerm {
    return this.shared(`text ${name}`, () => stringVariable(usual));
  }

  list(name: string, usual = "item"): ListVariable {
    return this.shared(`list ${name}`, () => new ListVariable(this.probe, usual));
  }
}
