import { sanitise } from "../../../core/tools/mcp-names";
import type { Bool } from "../logic/formula";

let count = 0;

/** A function of texts that the search for texts calls, and cannot reason about. */
export interface TextFunction {
  readonly name: string;
  apply(text: string): string;
  readonly usual: string;
  /** No result has any other characters. */
  readonly range?: string;
  /** Those that are best tried first. */
  readonly characters?: string;
  /** Arguments that are likely to give this result. */
  inverses(result: Term): Term[];
}

/** A text that is not known. */
export class Unknown {
  readonly id = count++;
  /** The comparisons and the results of functions in which this is the newest unknown. They go when it does. */
  readonly claims = new Map<string, Bool>();
  readonly results = new Map<string, Term>();

  /** @param usual What an example has for it, unless something else is needed. */
  constructor(
    readonly usual: string,
    readonly origin?: { readonly fn: TextFunction; readonly argument: Term },
  ) {}
}

export interface Slot {
  readonly unknown: Unknown;
  /** As in an MCP tool's name, each character that a name cannot have becomes `_`. */
  readonly isSanitised: boolean;
}

type Part = string | Slot;

export const sanitised = (text: string): string => text && sanitise(text);

const keyOf = (part: Part): string =>
  typeof part === "string" ? JSON.stringify(part) : `${part.isSanitised ? "~" : "$"}${part.unknown.id}`;

/** Known and unknown texts, joined. */
export class Term {
  readonly parts: readonly Part[];
  readonly slots: readonly Slot[];
  readonly key: string;
  /** Set if all of it is known. */
  readonly text: string | undefined;

  constructor(given: readonly Part[]) {
    const parts: Part[] = [];
    for (const part of given) {
      const last = parts.at(-1);
      if (typeof part === "string" && typeof last === "string") parts[parts.length - 1] = last + part;
      else if (part !== "") parts.push(part);
    }
    this.parts = parts;
    this.slots = parts.filter((part) => typeof part !== "string");
    this.key = parts.map(keyOf).join("");
    this.text = this.slots.length === 0 ? ((parts[0] as string | undefined) ?? "") : undefined;
  }

  /** Set if it is one unknown and nothing else. */
  get alone(): Unknown | undefined {
    return this.parts.length === 1 && !this.slots[0]?.isSanitised ? this.slots[0]?.unknown : undefined;
  }

  sanitised(): Term {
    return new Term(
      this.parts.map((part) => (typeof part === "string" ? sanitised(part) : { ...part, isSanitised: true })),
    );
  }

  /** With terms in place of some of its unknowns. */
  with(termOf: (unknown: Unknown) => Term | undefined): Term {
    const given = this.slots.map(({ unknown }) => termOf(unknown));
    if (!given.some(Boolean)) return this;
    return new Term(
      this.parts.flatMap((part) => {
        const other = typeof part === "string" ? undefined : given.shift();
        return !other ? [part] : ((part as Slot).isSanitised ? other.sanitised() : other).parts;
      }),
    );
  }

  read(textOf: (unknown: Unknown) => string): string {
    const read = ({ unknown, isSanitised }: Slot): string =>
      isSanitised ? sanitised(textOf(unknown)) : textOf(unknown);
    return this.parts.map((part) => (typeof part === "string" ? part : read(part))).join("");
  }
}

export function term(...parts: (string | Term | Unknown)[]): Term {
  return new Term(
    parts.flatMap((part): readonly Part[] =>
      part instanceof Term ? part.parts : [part instanceof Unknown ? { unknown: part, isSanitised: false } : part],
    ),
  );
}

export const unknownText = (usual: string): Term => term(new Unknown(usual));

export const unknownsIn = (terms: readonly Term[]): Unknown[] =>
  terms.flatMap(({ slots }) => slots.map(({ unknown }) => unknown));

export function newestIn(...terms: Term[]): Unknown {
  return unknownsIn(terms).reduce((a, b) => (a.id > b.id ? a : b));
}

/** Two terms without what both start and end with. Undefined if that shows them to differ. */
export function withoutCommonEnds(a: Term, b: Term): [Term, Term] | undefined {
  const units = ({ parts }: Term): Part[] =>
    parts.flatMap((part): Part[] => (typeof part === "string" ? [...part] : [part]));
  const [left, right] = [units(a), units(b)];
  for (let end = 0; end < 2; end++) {
    while (left.length > 0 && right.length > 0) {
      const [x, y] = [left.at(-1)!, right.at(-1)!];
      if (typeof x === "string" && typeof y === "string" && x !== y) return undefined;
      if (x !== y && keyOf(x) !== keyOf(y)) break;
      left.pop();
      right.pop();
    }
    left.reverse();
    right.reverse();
  }
  return [new Term(left), new Term(right)];
}
