// Finds email addresses. The search starts at each `@`, so a long run of letters is read only once.
import { EMAIL_MASK, type Finder } from "../masks";

/** The letters of the scripts that put spaces between words, and of those that do not. */
const LETTERS = String.raw`A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u0dff\u1e00-\u1fff`;
const UNSPACED = String.raw`\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af`;

const WORD = String.raw`[${LETTERS}\d_]`;
/** Markdown may write an underscore as `\_`. */
const SPACED_LOCAL = String.raw`(?:${WORD}{1,64}\\(?=_)){0,4}${WORD}[${LETTERS}\d_.%+'’-]*`;
const LOCAL = String.raw`(?:\w[\w.]{0,63})?[${UNSPACED}]{1,16}\d{0,4}|${SPACED_LOCAL}|"[\w .]{1,64}"`;
/** In a URL's query, an address starts after the last escape of a separator. */
const ESCAPED_LOCAL = String.raw`(?<!%|%[\dA-Fa-f])(?:[\w.+-]|%2[Bb]){1,64}`;
const LABEL = String.raw`[${LETTERS}${UNSPACED}\d_-]{1,63}`;
/** Not `react@18.2.0-rc.next`, and not `logo@2x.png`. */
const NO_DOMAIN = String.raw`\d+\.\d+\.\d|[\d.]{1,4}x\.(?:png|jpe?g|gif|webp|svg|avif)`;
const TOP_LEVEL = String.raw`xn--[a-z\d-]{1,59}|[${LETTERS}]{2,24}|[${UNSPACED}]{2,4}`;
const DOMAIN = String.raw`(?!${NO_DOMAIN})(?:${LABEL}\.){1,10}(?:${TOP_LEVEL})|\[[\d.]{7,15}\]`;

const ADDRESS = new RegExp(`@(?=(${DOMAIN}))(?<=(${LOCAL})@)`, "y");
const ESCAPED_ADDRESS = new RegExp(`%40(?=(${DOMAIN}))(?<=(${ESCAPED_LOCAL})%40)`, "y");

function finderOf(sign: string, address: RegExp): Finder {
  return (text, edits) => {
    for (let at = text.indexOf(sign); at >= 0; at = text.indexOf(sign, at + 1)) {
      address.lastIndex = at;
      const found = address.exec(text);
      if (!found) continue;
      const end = at + sign.length + found[1]!.length;
      // `git@github.com:acme/site` is a repository.
      if (found[2] !== "git" || !/[:/]/.test(text[end] ?? ""))
        edits.push({ start: at - found[2]!.length, end, mask: EMAIL_MASK });
    }
  };
}

const [findPlain, findEscaped] = [finderOf("@", ADDRESS), finderOf("%40", ESCAPED_ADDRESS)];

export const findEmails: Finder = (text, edits) => {
  findPlain(text, edits);
  findEscaped(text, edits);
};
