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

/** True if servers disagree on what the URI means: some remove `..` segments and control characters, and some do not. */
export function isAmbiguous(uri: string): boolean {
  const [address = ""] = uri.split(/[?#]/);
  const hasDotSegment = unescape(address)
    .split(/[/\\]/)
    .some((segment) => segment === "." || segment === "..");
  return hasDotSegment || uri !== uri.trim() || /\p{Cc}/u.test(uri);
}

/** The URI as a server may read it: `FILE://localhost/a//%62` is `file:///a/b`. */
export function normalisedUri(uri: string): string {
  const url = URL.parse(uri);
  if (!url) return unescape(uri);
  url.hostname = url.hostname.toLowerCase();
  const { href, host, pathname, search, hash } = url;
  const pathStart = href.lastIndexOf(pathname + search + hash);
  // A parser adds the slash to `https://example.com`, and a rule that lists this URI does not.
  const isBareHost = host !== "" && pathname === "/" && !uri.includes("/", uri.indexOf("//") + 2);
  const path = isBareHost ? "" : unescape(pathname).replace(/\/{2,}/g, "/");
  return unescape(href.slice(0, pathStart)) + path + unescape(search + hash);
}

/** The spellings that the rules must all permit. Many servers ignore a fragment, so one spelling has none. */
export function spellingsOfUri(uri: string): string[] {
  const [withoutFragment = ""] = uri.split(/(?<!\{)#/);
  return [...new Set([normalisedUri(uri), uri, normalisedUri(withoutFragment)])];
}
