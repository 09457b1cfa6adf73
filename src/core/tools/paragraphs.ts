import type { ToolSpec } from "./tool-spec";

export const paragraphs = (first: string, second: string): string =>
  first === "" || second === "" ? first + second : `${first}\n\n${second}`;

/** A tool's TypeScript declaration as Markdown. */
export function signature({ declaration: { block } }: ToolSpec, label: string | undefined): string {
  return label ? `${label}\n${block}` : block;
}

/** @param bodyOf Gives a paragraph's section, if it has one. Its text is then a heading, and goes if the section is empty. */
export function withParagraphs<P extends { readonly text?: string }>(
  description: string,
  appended: readonly P[],
  bodyOf: (paragraph: P) => string | undefined,
): string {
  return appended.reduce((text, paragraph) => {
    const [heading, body] = [paragraph.text, bodyOf(paragraph)];
    return body === "" ? text : paragraphs(text, body && heading ? `${heading}\n${body}` : (body ?? heading ?? ""));
  }, description);
}
