// Chooses the user's words among the messages with which a top-level run starts. Earlier runs may have added messages
// in the user's role, and those look like the user's. So a message counts only in a place where the user writes.
import type { Session } from "../../../runtime/session/session";
import { newUserMessages } from "../../../runtime/session/user-words";
import { isObject, toArray } from "../../../util/json";

/** One message of a run's input. System messages are left out. */
export interface InputMessage {
  /** An `answer` is a message of the model that ends its turn. A call, a result or a summary is `other`. */
  readonly kind: "user" | "answer" | "other";
  /** The text of a user's message. */
  readonly text?: string;
}

/** A message in the user's role. Attachments are not words. */
export function userMessage(content: unknown): InputMessage {
  const texts = toArray(content).map((part) =>
    isObject(part) ? (part.type === "text" || part.type === "input_text") && part.text : part,
  );
  return { kind: "user", text: texts.filter((text) => typeof text === "string").join("\n") };
}

/** @param keepsAdded True if the framework keeps the messages that it adds to a run, right behind the user's. */
function wordsIn(messages: readonly InputMessage[], known: readonly string[], keepsAdded: boolean): readonly string[] {
  const latestAt = messages.findLastIndex(({ kind }) => kind !== "user") + 1;
  const isKnown = new Set(known);
  let turnAt: number | undefined = 0;
  const counted = messages.filter(({ kind, text }, at) => {
    if (kind !== "user") turnAt = kind === "answer" ? at + 1 : undefined;
    if (!text) return false;
    if (at === messages.length - 1 || isKnown.has(text)) return true;
    if (turnAt === undefined) return false;
    // A conversation that has the user's words got the earlier ones from their own runs.
    return at >= latestAt || (known.length === 0 && (!keepsAdded || at === turnAt));
  });
  return newUserMessages({ texts: counted.map(({ text }) => text!), endsRequest: !!messages.at(-1)?.text }, known);
}

/**
 * Adds the user's words to the conversation, unless the run has started inside a tool.
 *
 * @param read Gives the input of each run that may be new to the conversation, oldest first.
 */
export async function noteRunInputs(
  session: Session,
  read: () => readonly (readonly InputMessage[])[] | Promise<readonly (readonly InputMessage[])[]>,
  { keepsAdded }: { readonly keepsAdded: boolean },
): Promise<void> {
  if (!session.readsUserMessages) return;
  const inputs = await read();
  if (inputs.length === 0) return;
  await session.conversation.addUserWords((known) =>
    inputs.reduce<readonly string[]>(
      (added, input) => [...added, ...wordsIn(input, [...known, ...added], keepsAdded)],
      [],
    ),
  );
}
