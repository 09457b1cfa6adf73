// Decides what to mask in a text. The text's JSON is masked token by token, and the finders search the rest as prose.
import { NONE } from "../../util/json";
import { addEscaped, unescaped } from "./escapes";
import { mayBeRoundedCard } from "./finders/cards";
import { maskJsonText } from "./json-text";
import { CARD_MASK, MASK, merged, outsideMasks, type Edit, type Finder, type Span } from "./masks";
import type { KeyInfo, Scanner } from "./members";
import { secretNameOf } from "./secret-names";

/** JSON inside a string doubles its backslashes, so real data has few levels. A text with more is masked whole. */
const MAX_LEVELS = 12;
const MAX_REMEMBERED_KEYS = 4_096;
const MAY_HOLD_JSON = /["[\\]/;
const PAIR_PARTS = new Map<string, KeyInfo["pairPart"]>([
  ["name", "name"],
  ["key", "name"],
  ["value", "value"],
]);

/** What a scanner looks for. */
export interface Targets {
  readonly finders: readonly Finder[];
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
    info = {
      isField: this.targets.fields.has(lower),
      secret: this.findsSecrets ? secretNameOf(key) : undefined,
      pairPart: this.findsSecrets ? PAIR_PARTS.get(lower) : undefined,
      looksMasked: key.includes("[redacted"),
      edits: this.string(key),
    };
    if (this.#keys.size < MAX_REMEMBERED_KEYS) this.#keys.set(key, info);
    return info;
  }

  number(written: string): string | undefined {
    const edits: Edit[] = [];
    for (const find of this.targets.numberFinders) find(written, edits);
    return edits[0]?.mask ?? (this.targets.findsCards && mayBeRoundedCard(written) ? CARD_MASK : undefined);
  }

  /** @param finders What to search the text's prose with. */
  string(text: string, finders = this.targets.finders): readonly Edit[] {
    if (!MAY_HOLD_JSON.test(text)) return merged(this.#inProse(text, finders));
    if (this.#level >= MAX_LEVELS) return text === MASK ? NONE : [{ start: 0, end: text.length, mask: MASK }];
    this.#level++;
    try {
      return merged(this.#inMixed(text, finders));
    } finally {
      this.#level--;
    }
  }

  #inProse(text: string, finders: readonly Finder[]): Edit[] {
    const edits: Edit[] = [];
    for (const find of finders) find(text, edits);
    return outsideMasks(text, edits);
  }

  #inMixed(text: string, finders: readonly Finder[]): Edit[] {
    const edits: Edit[] = [];
    const regions = maskJsonText(text, this, edits);
    const gaps = gapsOf(text, regions);
    // The search covers the JSON too, because a match may start in prose and include some JSON.
    if (gaps.length > 0) addProseEdits(this.#inProse(text, finders), regions, edits);
    // Prose has escapes if it is a log line, a piece of JSON, or source code.
    for (const { start, end } of gaps) {
      const written = text.slice(start, end);
      const plain = written.includes("\\") ? unescaped(written) : written;
      if (plain.length < written.length) addEscaped(written, start, this.string(plain, finders), edits);
    }
    return edits;
  }
}
