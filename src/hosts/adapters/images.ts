import { quote } from "../../util/text";
import type { Image } from "../../providers/outcome";
import { say, type Wording } from "../../core/policy/wording";

/** How one framework writes its messages. */
export interface Messages<Message> {
  /** The reply without its images, and those by the id of their call. Undefined if the message is no reply. */
  split(message: Message): [Message, [id: string, images: Image[]][]] | undefined;
  fromUser(parts: (string | Image)[]): Message;
}

/**
 * Some providers take only text from a tool, and a framework then sends an image as base64 text. Every one takes images
 * from the user, so they follow the last reply of their turn.
 */
export function withImagesAfter<Message>(
  messages: readonly Message[],
  form: Messages<Message>,
  wording: Wording,
): Message[] {
  const parts: (string | Image)[] = [];
  const held = (): Message[] => (parts.length > 0 ? [form.fromUser(parts.splice(0))] : []);
  const mended = messages.flatMap((message) => {
    const [reply, byCall = []] = form.split(message) ?? [];
    for (const [id, images] of byCall)
      if (images.length > 0) parts.push(say(wording.imagesFollow, { id: quote(id) }), ...images);
    return reply ? [reply] : [...held(), message];
  });
  return [...mended, ...held()];
}
