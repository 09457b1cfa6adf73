import { say, type Wording } from "../../../core/policy/wording";
import { partOf, type OutputImage } from "../../../providers/tool-output";
import { quote } from "../../../util/text";

/** How to read and write one framework's messages. */
export interface MessageFormat<Message> {
  /** Splits a tool reply into the reply without images, and its images by call id. Undefined for any other message. */
  split(message: Message): [Message, [id: string, images: OutputImage[]][]] | undefined;
  /** Builds a user message. */
  fromUser(parts: (string | OutputImage)[]): Message;
}

/**
 * Moves the images in tool replies to a user message after the turn's last reply. Some providers accept only text from
 * a tool, and a framework would then send an image as base64 text. All providers accept images from the user.
 */
export function withImagesAfter<Message>(
  messages: readonly Message[],
  format: MessageFormat<Message>,
  wording: Wording,
): Message[] {
  const parts: (string | OutputImage)[] = [];
  const flushImages = (): Message[] => (parts.length > 0 ? [format.fromUser(parts.splice(0))] : []);
  const rewritten = messages.flatMap((message) => {
    const [reply, byCall = []] = format.split(message) ?? [];
    for (const [id, images] of byCall.filter(([, images]) => images.length > 0)) {
      // An image from one of the framework's own tools, or from a stored conversation, has not been checked yet.
      const checked = images.map((image) => partOf(image, wording));
      parts.push(say(wording.imagesFollow, { id: quote(id) }), ...checked);
    }
    return reply ? [reply] : [...flushImages(), message];
  });
  return [...rewritten, ...flushImages()];
}
