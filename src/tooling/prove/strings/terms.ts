import { sanitise } from "../../../core/tools/mcp-names";
import type { Bool } from "../logic/formula";

let count = 0;

/** A function of texts that the search for texts calls, and cannot reason about. */
export interface StringFunction {
  readonly name: string;
  apply(text: string): string;
  readonly preferred: string;
  /** No result has any other characters. */
  readonly range?: string;
  /** Those that are best tried first. */
  readonly characters?: string;
  /** Arguments that are likely to give this result. */
  inverses(result: StringTerm): StringTerm[];
}

/** A text that is not known. */
export class StringVariable {
  readonly id = count++;
  /** The comparisons and the results of functions in which this is the newest unknown. They go when it does. */
  readonly claims = new Map<string, Bool>();
  readonly results = new Map<string, StringTerm>();

  /** @param usual What an example has for it, unless something else is needed. */
  constructor(
    readonly preferred: string,
    readonly origin?: { readonly fn: StringFunction; readonly argument: StringTerm },
  ) {}
}

export interface Occurrence {
  readonly unknown: StringVariable;
  /** As in an MCP tool's name, each character that a name cannot have becomes `_`. */
  readonly isSanitised: boolean;
}

type TermPart = string | Occurrence;

export const sanitised = (text: string): string => text && sanitise(text);

const keyOf = (part: TermPart): string =>
  typeof part === "string" ? JSON.stringify(part) : `${part.isSanitised ? "~" : "$"}${part.unknown.id}`;

/** Known and unknown texts, joined. */
export class StringTerm {
  readonly parts: readonly TermPart[];
  readonly occurrences: readonly Occurrence[];
  readonly key: string;
  /** Set if all of it is known. */
  readonly text: string | undefined;

  constructor(given: readonly TermPart[]) {
    const parts: TermPart[] = [];
    for (const part of given) {
      const last = parts.at(-1);
      if (typeof part === "string" && typeof last === "string") parts[parts.length - 1] = last + part;
      else if (part !== "") parts.push(part);
    }
    this.parts = parts;
    this.occurrences = parts.filter((part) => typeof part !== "string");
    this.key = parts.map(keyOf).join("");
    this.text = this.occurrences.length === 0 ? ((parts[0] as string | undefined) ?? "") : undefined;
  }

  /** Set if it is one unknown and nothing else. */
  get soleVariable(): StringVariable | undefined {
    return this.parts.length === 1 && !this.occurrences[0]?.isSanitised ? this.occurrences[0]?.unknown : undefined;
  }

  sanitised(): StringTerm {
    return new StringTerm(
      this.parts.map((part) => (typeof part === "string" ? sanitised(part) : { ...part, isSanitised: true })),
    );
  }

  /** With terms in place of some of its unknowns. */
  with(termOf: (unknown: StringVariable) => StringTerm | undefined): StringTerm {
    const given = this.occurrences.map(({ unknown }) => termOf(unknown));
    if (!given.some(Boolean)) return this;
    return new StringTerm(
      this.parts.flatMap((part) => {
        const other = typeof part === "string" ? undefined : given.shift();
        return !other ? [part] : ((part as Occurrence).isSanitised ? other.sanitised() : other).parts;
      }),
    );
  }

  read(textOf: (unknown: StringVariable) => string): string {
    const read = ({ unknown, isSanitised }: Occurrence): string =>
      isSanitised ? sanitised(textOf(unknown)) : textOf(unknown);
    return this.parts.map((part) => (typeof part === "string" ? part : read(part))).join("");
  }
}

export function term(...parts: (string | StringTerm | StringVariable)[]): StringTerm {
  return new StringTerm(
    parts.flatMap((part): readonly TermPart[] =>
      part instanceof StringTerm
        ? part.parts
        : [part instanceof StringVariable ? { unknown: part, isSanitised: false } : part],
    ),
  );
}

export const stringVariable = (preferred: string): StringTerm => term(new StringVariable(preferred));

export const variablesIn = (terms: readonly StringTerm[]): StringVariable[] =>
  terms.flatMap(({ occurrences }) => occurrences.map(({ unknown }) => unknown));

export function newestIn(...terms: StringTerm[]): StringVariable {
  return variablesIn(terms).reduce((a, b) => (a.id > b.id ? a : b));
}

/** Two terms without what both start and end with. Undefined if that shows them to differ. */
export function withoutCommonEnds(a: StringTerm, b: StringTerm): [StringTerm, StringTerm] | undefined {
  const units = ({ parts }: StringTerm): TermPart[] =>
    parts.flatMap((part): TermPart[] => (typeof part === "string" ? [...part] : [part]));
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
  return [new StringTerm(left), new StringTerm(right)];
}
