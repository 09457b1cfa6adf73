// Decides what to mask in a text. The text's JSON is masked token by token, and the finders search the rest as prose.
import { NONE } from "../../util/json";
import { CLUES, cluesIn } from "./clues";
import { addEscaped, unescaped } from "./escapes";
import { mayBeRoundedCard } from "./finders/cards";
import { maskJsonText } from "./json-text";
import { CARD_MASK, MASK, merged, outsideMasks, type Edit, type Finder, type Span } from "./masks";
import type { KeyInfo, Scanner } from "./members";
import { secretNameOf } from "./secret-names";

/** JSON inside a string doubles its backslashes, so real data has few levels. A text with more is masked whole. */
const MAX_LEVELS = 12;
const MAX_REMEMBERED_KEYS = 4_096;
const PAIR_PARTS = new Map<string, KeyInfo["pairPart"]>([
  ["name", "name"],
  ["key", "name"],
  ["value", "value"],
]);

export interface Search {
  readonly find: Finder;
  /** If set, only a text with one of these clues is searched. */
  readonly clues: number | undefined;
}

/** What a scanner looks for. */
export interface Targets {
  readonly searches: readonly Search[];
  /** In lower case. */
  readonly fields: ReadonlySet<string>;
  readonly findsSecrets: boolean;
  readonly findsCards: boolean;
  /** The finders that can match in a number. */
  readonly numberFinders: readonly Finder[];
}

/** The parts of a text that are outside the regions, and not blank. */
function gapsOf(text: string, regions: readonly Span[]): Span[] {
  const gaps: Span[] = [];
  for (let index = 0; index <= regions.length; index++) {
    const [start, end] = [regions[index - 1]?.end ?? 0, regions[index]?.start ?? text.length];
    if (text.slice(start, end).trim() !== "") gaps.push({ start, end });
  }
  return gaps;
}

/** Adds the edits that start in prose. Of one that starts in JSON, it adds only the part that runs on into prose. */
function addProseEdits(found: Edit[], regions: readonly Span[], edits: Edit[]): void {
  let index = 0;
  for (const edit of found.sort((a, b) => a.start - b.start)) {
    while (index < regions.length && regions[index]!.end <= edit.start) index++;
    const region = regions[index];
    if (!region || edit.start <= region.start) edits.push(edit);
    else if (edit.end > region.end) edits.push({ start: region.end, end: edit.end, mask: edit.mask });
  }
}

export class TextScanner implements Scanner {
  readonly findsSecrets: boolean;
  /** Most keys come many times. */
  readonly #keys = new Map<string, KeyInfo>();
  #level = 0;

  constructor(private readonly targets: Targets) {
    this.findsSecrets = targets.findsSecrets;
  }

  key(key: string): KeyInfo {
    let info = this.#keys.get(key);
    if (info) return info;
    const lower = key.toLowerCase();
    const edits = this.string(key);
    const looksMasked = key.includes("[redacted");
    info = {
      isField: this.targets.fields.has(lower),
      secret: this.findsSecrets ? secretNameOf(key) : undefined,
      pairPart: this.findsSecrets ? PAIR_PARTS.get(lower) : undefined,
      looksMasked,
      edits,
    };
    if (this.#keys.size < MAX_REMEMBERED_KEYS) this.#keys.set(key, info);
    return info;
  }

  number(written: string): string | undefined {
    const { numberFinders } = this.targets;
    const edits: Edit[] = [];
    for (let index = 0; index < numberFinders.length; index++) numberFinders[index]!(written, edits);
    if (edits.length > 0) return edits[0]!.mask;
    return this.targets.findsCards && mayBeRoundedCard(written) ? CARD_MASK : undefined;
  }

  /** @param searches What to search the text's prose for. */
  string(text: string, searches = this.targets.searches): readonly Edit[] {
    const clues = cluesIn(text);
    if ((clues & CLUES.jsonOrEscape) === 0) return merged(this.#inProse(text, searches, clues));
    if (this.#level >= MAX_LEVELS) return text === MASK ? NONE : [{ start: 0, end: text.length, mask: MASK }];
    this.#level++;
    try {
      return merged(this.#inMixed(text, searches, clues));
    } finally {
      this.#level--;
    }
  }

  #inProse(text: string, searches: readonly Search[], found: number): Edit[] {
    const edits: Edit[] = [];
    for (let index = 0; index < searches.length; index++) {
      const search = searches[index]!;
      if (search.clues === undefined || search.clues & found) search.find(text, edits);
    }
    return found & CLUES.jsonOrEscape ? outsideMasks(text, edits) : edits;
  }

  #inMixed(text: string, searches: readonly Search[], clues: number): Edit[] {
    const edits: Edit[] = [];
    const regions = maskJsonText(text, this, edits);
    const gaps = gapsOf(text, regions);
    // The search covers the JSON too, because a match may start in prose and include some JSON.
    if (gaps.length > 0) addProseEdits(this.#inProse(text, searches, clues), regions, edits);
    // Prose has escapes if it is a log line, a piece of JSON, or source code.
    for (const { start, end } of gaps) {
      const written = text.slice(start, end);
      const plain = written.includes("\\") ? unescaped(written) : written;
      if (plain.length < written.length) addEscaped(written, start, this.string(plain, searches), edits);
    }
    return edits;
  }
}
