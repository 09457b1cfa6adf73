// The URIs of resources: how a client tells two servers' URIs apart, and how a rule is kept from missing a URI.
import { unescape } from "node:querystring";

const PREFIX = "specplan://";

/** A resource, by its server and that server's own URI. */
export interface ResourceAddress {
  readonly server: string;
  readonly uri: string;
}

export const isQualified = (uri: string): boolean => uri.startsWith(PREFIX);

/** Gives `specplan://SERVER/URI`. The URI is not escaped, so a template stays a template. */
export const qualifiedUri = ({ server, uri }: ResourceAddress): string =>
  `${PREFIX}${encodeURIComponent(server.toWellFormed())}/${uri}`;

/** Undefined if the URI names no server. */
export function parseQualifiedUri(text: string): ResourceAddress | undefined {
  const end = text.indexOf("/", PREFIX.length);
  if (!isQualified(text) || end < 0) return undefined;
  return { server: unescape(text.slice(PREFIX.length, end)), uri: text.slice(end + 1) };
}

/** True if servers disagree on what the URI means: some drop `..` segments and control characters, and some do not. */
export function isAmbiguous(uri: string): boolean {
  const [beforeQuery = ""] = uri.split(/[?#]/);
  const address = unescape(beforeQuery);
  const segments = address.slice(address.indexOf(":") + 1).split(/[/\\]/);
  return segments.includes(".") || segments.includes("..") || uri !== uri.trim() || /\p{Cc}/u.test(uri + address);
}

/** The URI as a server may read it: `FILE://localhost/a//%62` is `file:///a/b`. */
export function normalisedUri(uri: string): string {
  if (!URL.canParse(uri)) return unescape(uri);
  const { protocol, host, pathname, search, hash, href } = new URL(uri);
  const authority = href.startsWith(`${protocol}//`) ? `//${unescape(host).toLowerCase()}` : "";
  // The parser adds a slash to `https://example.com`, and a rule that lists this URI has none.
  const isBareHost = pathname === "/" && !uri.includes("/", uri.indexOf("//") + 2);
  const path = isBareHost && host !== "" ? "" : unescape(pathname).replace(/\/{2,}/g, "/");
  return protocol + authority + path + unescape(search + hash);
}

/** The spellings that the rules must all permit. Servers ignore a fragment, and a file's query, so one has neither. */
export function spellingsOfUri(uri: string): string[] {
  const [bare = ""] = uri.split(/^file:/i.test(uri) ? /[?#]/ : "#");
  return [...new Set([normalisedUri(uri), uri, normalisedUri(bare)])];
}
