// Decides where a value came from, for `notFrom`: from the user's own messages, or from another fact.
import { getOrInsert } from "../../../util/caches";
import { toArray } from "../../../util/json";
import { USER } from "../../policy/fact-declaration";
import type { Fact } from "../../policy/model";
import type { Value } from "../../policy/terms";
import { UNKNOWN } from "../evaluate/conditions";
import type { UserWords } from "./types";
import { indexText, LETTER, WordSearch, type IndexedText } from "./word-search";

/** A shorter value is likely to be in a message by chance. */
const MIN_USER_LENGTH = 3;

const JOINER = "[._+@/-]";
/** Letters and digits, with any joiners between them: `bob@example.com` is one token, and holds no other. */
const TOKEN = new RegExp(`${LETTER}+(?:${JOINER}+${LETTER}+)*`, "gu");
/** `www.bob@example.com` is a mailbox, and keeps its prefix. The search for `@` is bounded, so that it stays linear. */
const PREFIX = String.raw`(?:https?://(?:www\.)?|www\.)(?=${LETTER})(?![^\s/]{0,255}@)`;
const WEB_PREFIX = new RegExp(`^${PREFIX}`, "u");
const WEB_PREFIX_IN_TEXT = new RegExp(`(?<!${LETTER}|${JOINER})${PREFIX}`, "gu");
/** Stands at both ends of each token, so that a search for a text finds it only as whole tokens. */
const EDGE = "\0";
/** Stands between messages, so that no value spans two. */
const BREAK = "\x01";

/**
 * To normalise a run of combining marks takes quadratic time. So a grapheme joiner breaks up a run that is longer than
 * any language needs, as in Unicode's stream-safe format. The two half-width sound marks normalise to combining marks.
 */
const LONG_RUN_OF_MARKS = /[\uff9e\uff9f\p{M}]{30}/gu;

const folded = (text: string): string => text.replace(LONG_RUN_OF_MARKS, "$&\u034f").normalize("NFKC").toLowerCase();

/** The form in which values are compared. */
export const comparable = (value: string): string => folded(value).trim().replace(WEB_PREFIX, "").replace(/\/$/, "");

const withEdges = (text: string): string => text.replace(TOKEN, `${EDGE}$&${EDGE}`);

// To prepare a long list or a long text costs a hundred times as much as the rest of a call. The store gives the same
// object until its content changes.
const preparedLists = new WeakMap<object, ReadonlySet<string>>();
const preparedWords = new WeakMap<object, IndexedText>();

function setOf(values: Value): ReadonlySet<string> {
  const prepare = (): Set<string> => new Set(toArray(values as string | readonly string[]).map(comparable));
  return typeof values === "object" ? getOrInsert(preparedLists, values, prepare) : prepare();
}

function searchableText({ messages }: UserWords): IndexedText {
  const prepare = (message: string): string =>
    withEdges(folded(message).replaceAll(EDGE, BREAK).replace(WEB_PREFIX_IN_TEXT, ""));
  return getOrInsert(preparedWords, messages, () => indexText(messages.map(prepare).join(BREAK)));
}

/** @param isHost True if the value is a host name, which also counts where it starts a URL. */
function isInWords(value: string, words: WordSearch, isHost: boolean): boolean {
  if (value.length < MIN_USER_LENGTH || value.length > words.indexed.text.length) return false;
  if (value.includes(EDGE) || value.includes(BREAK)) return false;
  return words.has(withEdges(value)) || (isHost && words.has(`${EDGE}${value}/`));
}

export interface TracedOrigins {
  /** The values that came from none of the origins. Unknown if one of them could have come from an unknown origin. */
  readonly value: Value;
  /** The values before any was left out. */
  readonly found: readonly string[];
  /** The origin of each value that was left out: `user`, or a fact's name. */
  readonly origins: ReadonlyMap<string, string>;
  readonly unknownOrigins: readonly string[];
}

/** Applies a fact's `notFrom` to the values that the fact has found. */
export function traceOrigins(
  { notFrom, read: reading, history }: Fact,
  values: readonly string[],
  words: UserWords | undefined,
  read: (fact: Fact) => Value,
): TracedOrigins {
  const userWords = notFrom!.user ? words : undefined;
  const search = userWords && values.length > 0 ? new WordSearch(searchableText(userWords)) : undefined;
  const isHost = (history?.value?.read ?? reading) === "host";
  const known = notFrom!.facts.flatMap((fact) => (read(fact) === UNKNOWN ? [] : [[fact, setOf(read(fact))] as const]));
  const origins = new Map<string, string>();
  for (const value of new Set(values)) {
    const text = comparable(value);
    const ofFact = text === "" ? undefined : known.find(([, set]) => set.has(text))?.[0].name;
    const origin = search && isInWords(text, search, isHost) ? USER : ofFact;
    if (origin !== undefined) origins.set(value, origin);
  }
  const left = values.filter((value) => !origins.has(value));
  const unknownOrigins = [
    ...(userWords?.hasGaps || search?.isExhausted ? [USER] : []),
    ...notFrom!.facts.flatMap((fact) => (read(fact) === UNKNOWN ? fact.name : [])),
  ];
  const value = left.length > 0 && unknownOrigins.length > 0 ? UNKNOWN : left;
  return { value, found: values, origins, unknownOrigins };
}
