// Joins the paragraphs of a tool's description.
import type { ToolSpec } from "./tool-spec";

/** Joins two texts with a blank line, unless one of them is empty. */
export const joinParagraphs = (first: string, second: string): string =>
  first === "" || second === "" ? first + second : `${first}\n\n${second}`;

/** A tool's TypeScript declaration as Markdown. */
export function signatureMarkdown({ declaration: { block } }: ToolSpec, label: string | undefined): string {
  return label ? `${label}\n${block}` : block;
}

/**
 * Appends paragraphs to a description.
 *
 * @param bodyOf Returns a paragraph's generated section, if it has one. The paragraph's `text` is then the section's
 *   heading, and both are left out if the section is empty.
 */
export function withParagraphs<P extends { readonly text?: string }>(
  description: string,
  appended: readonly P[],
  bodyOf: (paragraph: P) => string | undefined,
): string {
  return appended.reduce((text, paragraph) => {
    const [heading, body] = [paragraph.text, bodyOf(paragraph)];
    return body === "" ? text : joinParagraphs(text, body && heading ? `${heading}\n${body}` : (body ?? heading ?? ""));
  }, description);
}
