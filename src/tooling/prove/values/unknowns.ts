import { getOrInsert } from "../../../util/caches";
import { variable, type Bool, type Formula, type Sort } from "../logic/formula";
import { unknownText, type Term } from "../texts/terms";
import { Probe, UnknownList } from "./lists";

/**
 * Something that the formula does not follow. While its variable is false, things go as they do for a tool that is
 * alone and ordinary. While it is true they may go any way, which keeps a proof sound.
 */
export class Doubt {
  /** @param fact The derived fact that tools which are not followed may have set. */
  constructor(
    readonly reason: string,
    readonly fact?: string,
  ) {}
}

/** The unknowns of one question. Two policies that ask under the same name get the same one. */
export class Unknowns {
  readonly probe = new Probe();
  readonly #known = new Map<string, unknown>();

  shared<T>(name: string, make: () => T): T {
    return getOrInsert(this.#known, name, make) as T;
  }

  variable(name: string, sort: Sort = "truth"): Formula {
    return this.shared(`${sort} ${name}`, () => variable(sort));
  }

  doubt(name: string, reason: string, fact?: string): Bool {
    return this.shared(`doubt ${name}`, () => variable("truth", new Doubt(reason, fact)));
  }

  text(name: string, usual: string): Term {
    return this.shared(`text ${name}`, () => unknownText(usual));
  }

  list(name: string, usual = "item"): UnknownList {
    return this.shared(`list ${name}`, () => new UnknownList(this.probe, usual));
  }
}
