// Finds private keys in PEM form, including those that have lost their start or their end.
import { SECRET_MASK, type Finder } from "../masks";

const MARKER = /-{4,5} ?(BEGIN|END) [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{0,5}/g;
/** What may come between two lines of a key: a line break, an escape, quotes, a line number, or a diff's sign. */
const GAP = String.raw`(?:\\[nr]|[^A-Za-z]){0,24}?`;
const NEXT_LINE = new RegExp(
  String.raw`${GAP}(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,100}|[A-Za-z\d+/=]{16}[A-Za-z\d+/=]*)`,
  "y",
);
/** The short rest of a line that was cut off. */
const LAST_LINE = /(?:\\[nr]|\s){1,24}[A-Za-z\d+/=]{1,15}(?![\w+/=]| \w)/y;
const LINE_BEFORE = new RegExp(String.raw`(?<=([A-Za-z\d+/=]{16,80}${GAP}))`, "y");
const SHORT_LINE_BEFORE = /(?<=(?:^|\n|\\n)([A-Za-z\d+/=]{1,15}(?:\\[nr]|\s){1,4}))/y;

function endOfBody(text: string, from: number): number {
  let end = (NEXT_LINE.lastIndex = from);
  while (NEXT_LINE.test(text)) end = NEXT_LINE.lastIndex;
  LAST_LINE.lastIndex = end;
  return LAST_LINE.test(text) ? LAST_LINE.lastIndex : end;
}

function startOfBody(text: string, from: number, limit: number): number {
  const lengthBefore = (line: RegExp, at: number): number => ((line.lastIndex = at), line.exec(text)?.[1]!.length ?? 0);
  let start = from - lengthBefore(SHORT_LINE_BEFORE, from);
  for (let length; start > limit && (length = lengthBefore(LINE_BEFORE, start)) > 0;) start -= length;
  return Math.max(limit, start - lengthBefore(SHORT_LINE_BEFORE, start));
}

export const findPrivateKeys: Finder = (text, edits) => {
  if (!text.includes("PRIVATE KEY")) return;
  const markers = [...text.matchAll(MARKER)];
  let end = 0;
  for (let index = 0; index < markers.length; index++) {
    const [marker, next] = [markers[index]!, markers[index + 1]];
    const start = marker[1] === "END" ? startOfBody(text, marker.index, Math.min(end, marker.index)) : marker.index;
    end = marker.index + marker[0].length;
    if (marker[1] === "BEGIN" && next?.[1] === "END") {
      end = next.index + next[0].length;
      index++;
    } else if (marker[1] === "BEGIN") end = endOfBody(text, end);
    edits.push({ start, end, mask: SECRET_MASK });
  }
};

/** True if the text is the first line of a key, as in a file that is sent as a list of lines. */
export const opensPrivateKey = (text: string): boolean =>
  text.length < 80 && text.includes("PRIVATE KEY") && text.includes("BEGIN ") && !text.includes("END ");

export const isKeyLine = (text: string): boolean =>
  text.length < 120 && /^(?:[A-Za-z\d+/=]*|[\w-]+: .*)$/.test(text.trim());
