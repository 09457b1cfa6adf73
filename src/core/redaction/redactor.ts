// Masks parts of texts and of JSON values. docs/reference/redaction.md says what is found.
import type { RE2JS } from "re2js";
import { getOrInsert } from "../../util/caches";
import { SpecplanError } from "../../util/errors";
import { NONE } from "../../util/json";
import { programOf } from "../../util/regex";
import { toJson } from "../../util/to-json";
import type { RedactionKind } from "../policy/terms";
import { fieldFinder, findSecretAssignments } from "./finders/assignments";
import { findCards } from "./finders/cards";
import { Copies } from "./finders/copies";
import { findAuthorizations, findUrlPasswords } from "./finders/credentials";
import { findEmails } from "./finders/emails";
import { PatternSearch } from "./finders/pattern";
import { findPrivateKeys } from "./finders/private-keys";
import { findTokens } from "./finders/tokens";
import { maskedValue } from "./json-value";
import { edited, type Finder } from "./masks";
import { NamedValues } from "./named-values";
import { TextScanner, type Targets } from "./text-scanner";

/** The parameters of one `redact` event. */
export interface Redaction {
  readonly kinds?: readonly RedactionKind[];
  readonly pattern?: string;
  readonly fields?: readonly string[];
}

const FINDERS: Readonly<Record<RedactionKind, readonly Finder[]>> = {
  secret: [findTokens, findPrivateKeys, findUrlPasswords, findAuthorizations, findSecretAssignments],
  email: [findEmails],
  card: [findCards],
};

const JSON_NUMBER = /^\s*(-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)\s*$/;

/** A search keeps the automaton that it has built, for as long as its pattern stays compiled. */
const searches = new WeakMap<RE2JS, PatternSearch>();

function patternFinder(pattern: string): Finder {
  const program = programOf(pattern);
  if (typeof program === "string")
    throw new SpecplanError("invalid_policy", `The pattern of a redaction is not valid: ${program}.`);
  const search = getOrInsert(searches, program, () => new PatternSearch(program));
  return (text, edits) => search.find(text, edits);
}

function copyFinders(masks: ReadonlyMap<string, string>): Finder[] {
  if (masks.size === 0) return [];
  const copies = new Copies(masks);
  return [(text, edits) => copies.find(text, edits)];
}

/** A short value or a plain word may be equal to another key's value by chance. */
const isDistinctive = (value: string): boolean => value.length >= 6 && !/^[a-z_]+$/.test(value);

export class Redactor {
  #targets: Targets;
  /** The finders of the values that have a key's name before them. */
  readonly #byName: readonly Finder[];
  /** The finders for a whole text, outside its JSON. */
  #proseFinders: readonly Finder[];

  /** @throws SpecplanError if a pattern is not valid. */
  constructor(redactions: readonly Redaction[]) {
    const kinds = new Set(redactions.flatMap((each) => each.kinds ?? NONE));
    const fields = new Set(redactions.flatMap((each) => each.fields ?? NONE).map((field) => field.toLowerCase()));
    const patterns = [...new Set(redactions.flatMap((each) => each.pattern ?? NONE))].map(patternFinder);
    const named = [...fields].filter((field) => field !== "");
    const byField = named.length > 0 ? [fieldFinder(named)] : [];
    const byKind = Object.entries(FINDERS).flatMap(([kind, each]) => (kinds.has(kind as RedactionKind) ? each : NONE));
    const [findsSecrets, findsCards] = [kinds.has("secret"), kinds.has("card")];
    const finders = (this.#proseFinders = [...byField, ...byKind, ...patterns]);
    const numberFinders = findsCards ? [findCards, ...patterns] : patterns;
    this.#targets = { finders, numberFinders, fields, findsSecrets, findsCards };
    this.#byName = findsSecrets ? [findSecretAssignments, ...byField] : byField;
  }

  /** A text that is JSON stays JSON. */
  text(text: string): string {
    const scanner = new TextScanner(this.#targets);
    const number = JSON_NUMBER.exec(text)?.[1];
    if (number === undefined) return edited(text, scanner.string(text, this.#proseFinders));
    const mask = scanner.number(number) ?? scanner.string(number, this.#proseFinders)[0]?.mask;
    return mask ? text.replace(number, `"${mask}"`) : text;
  }

  /** Returns the same object if nothing in it is masked. */
  json<T>(value: T): T {
    return maskedValue(value, new TextScanner(this.#targets)) as T;
  }

  #adding(everywhere: readonly Finder[], inProse: readonly Finder[]): Redactor {
    const { finders, numberFinders } = this.#targets;
    const redactor = new Redactor([]);
    redactor.#targets = {
      ...this.#targets,
      finders: [...finders, ...everywhere],
      numberFinders: [...numberFinders, ...everywhere],
    };
    redactor.#proseFinders = [...this.#proseFinders, ...everywhere, ...inProse];
    return redactor;
  }

  /** A redactor that also replaces each string that is a key of the map. */
  withReplacements(replacements: ReadonlyMap<string, string>): Redactor {
    const replace: Finder = (text, edits) => {
      const mask = replacements.get(text);
      if (mask) edits.push({ start: 0, end: text.length, mask });
    };
    return replacements.size > 0 ? this.#adding([replace], NONE) : this;
  }

  /** A redactor that also masks the copies of each value that is masked, in the data or the texts, for its key's name. */
  withCopiesFrom(data: unknown, texts: readonly string[]): Redactor {
    if (this.#byName.length === 0) return this;
    const values = new NamedValues(new TextScanner({ ...this.#targets, finders: NONE }));
    try {
      values.addData(data);
    } catch {
      // A getter threw.
      values.addData(toJson(data));
    }
    for (const text of texts) values.addText(text, this.#byName);
    if (values.masks.size === 0) return this;

    const [distinctive, others] = [new Map<string, string>(), new Map<string, string>()];
    for (const [value, mask] of values.masks) (isDistinctive(value) ? distinctive : others).set(value, mask);
    return this.#adding(copyFinders(distinctive), copyFinders(others));
  }
}
