// Chooses which of a request's user messages count as the user's own words, for facts that have `notFrom`.
//
// A host that shortens a conversation puts a summary in the user's role, in place of the earlier messages. A summary
// repeats what tools have returned, so it must not count. A message counts only where the user could have added it.
import type { UserMessages } from "../../providers/user-messages";

/**
 * The messages to add to the user's words.
 *
 * @param known The messages that the conversation already has.
 */
export function newUserMessages({ texts, endsRequest }: UserMessages, known: readonly string[]): readonly string[] {
  if (known.length === 0) return texts;
  const isKnown = new Set(known);
  const lastKnown = texts.findLastIndex((text) => isKnown.has(text));
  if (lastKnown >= 0) return texts.slice(lastKnown + 1);
  // The earlier messages have been replaced, or the provider keeps them.
  return endsRequest ? texts.slice(-1) : [];
}
