// Finds the hosts that a text names. In each list, undefined stands for a host that cannot be known.
import { hostOf } from "../../util/paths-and-hosts";
import { parseUrl } from "../../util/url";

export type Hosts = (string | undefined)[];

const WEB_SCHEME = /^(https?|wss?)$/i;
/** A scheme, and the authority that follows it. After a web scheme, parsers accept any run of slashes. */
const URL_START = /(?<![a-z\d+])([a-z][a-z\d+]{0,30}):(?=\/\/([^\s/?#]{0,2000})(.?)|[/\\])/gis;
/** What ends a sentence, a quotation or a link around a URL. */
const PUNCTUATION = /[.,;:!'"`)>}*]{1,20}$/;

export const isUrl = (text: string): boolean => /^[a-z][a-z\d+.-]{0,30}:\/\//i.test(text);

/** The path of a `file:` URL. */
export function pathOfUrl(text: string): string | undefined {
  const path = /^file:/i.test(text) ? parseUrl(text)?.pathname : undefined;
  return path?.replace(/(%[\da-f]{2})+/gi, (bytes) => Buffer.from(bytes.replaceAll("%", ""), "hex").toString());
}

function hostsOfAuthority(authority: string, isWeb: boolean): Hosts {
  // A user's name is usual in `ssh://git@example.com`. In a web URL it is a way to disguise the host.
  const written = (isWeb || authority.includes("\\") ? authority : authority.split("@").at(-1)!).replace(
    PUNCTUATION,
    "",
  );
  // A reader of prose or code ends the host at a quote or a comma, and a URL parser does not.
  return [...new Set([written, written.split(/['"`,;)<>|]/)[0]!])].map((each) => hostOf(`http://${each}`));
}

/**
 * The hosts of the URLs in a text, such as a prompt or a word of a script.
 *
 * @param isComplete False if more text follows, which is not known.
 */
export function hostsIn(text: string, isComplete = true): Hosts {
  const hosts: Hosts = [];
  let previous: number | undefined;
  for (const { 0: start, 1: scheme, 2: authority, 3: next, index } of text.matchAll(URL_START)) {
    const isWeb = WEB_SCHEME.test(scheme!);
    const isInsideUrl =
      previous !== undefined && /[=/]/.test(text[index - 1]!) && !/\s/.test(text.slice(previous, index));
    previous = isInsideUrl || authority !== undefined ? index + start.length : undefined;
    if (isInsideUrl || /^file$/i.test(scheme!)) continue;
    if (authority === undefined || (authority === "" && next === "/")) {
      if (isWeb) hosts.push(undefined);
    } else if (!isComplete && next === "") hosts.push(undefined);
    else if (authority.replace(PUNCTUATION, "") !== "") hosts.push(...hostsOfAuthority(authority, isWeb));
  }
  return hosts;
}

/** The hosts of a text that a tool may fetch as it stands. A URL parser skips tabs and line breaks, even in a host. */
export function hostsOfUrl(text: string, isComplete = true): Hosts {
  const parsed = parseUrl(text);
  const isWeb = parsed && WEB_SCHEME.test(parsed.protocol.slice(0, -1));
  return [...hostsIn(text, isComplete), ...(isWeb ? hostsIn(parsed.origin) : [])];
}

/** The hosts of a URL whose scheme may be left out, as curl takes it. */
export function hostsOfAddress(text: string, isComplete = true): Hosts {
  if (/^file:/i.test(text)) return [];
  return hostsOfUrl(isUrl(text) || /^https?:/i.test(text) ? text : `http://${text}`, isComplete);
}

/** The host of `user@host:path`, as scp takes it. Undefined for a local path. */
export function remoteOf(text: string): string | undefined {
  return isUrl(text) ? undefined : /^(?:[^\s/:]{0,255}@)?(\[[\da-f:]+\]|[^\s/:@]+):/i.exec(text)?.[1];
}
