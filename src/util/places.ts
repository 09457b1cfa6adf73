// Paths and URLs, read only where every parser would agree on what they name.
import { posix } from "node:path";
import trimEnd from "lodash/trimEnd";
import { toArray } from "./json";
import { LIMITS } from "./limits";

export function isAbsolutePath(path: string): boolean {
  return path.startsWith("/") && path.length <= LIMITS.pathLength && !/[\\\0]/.test(path);
}

/** With `.` and `..` resolved, and one final slash. */
function asFolder(path: string): string {
  return /\/[./]/.test(path) ? posix.normalize(`${path}/`) : path.endsWith("/") ? path : `${path}/`;
}

/** Whether the path is one of the folders or lies inside one. Undefined if that hangs on a text that is no absolute path. */
export function isUnder(path: string, folders: string | readonly string[]): boolean | undefined {
  const all = toArray(folders);
  const known = isAbsolutePath(path) ? all.filter(isAbsolutePath) : [];
  const resolved = known.length > 0 ? asFolder(path) : "";
  return (
    known.some((folder) => resolved.startsWith(asFolder(folder))) || (known.length < all.length ? undefined : false)
  );
}

/** A URL's host name, in lower case and with no final dot. Undefined if it has none, or parsers differ on it. */
export function hostOf(url: string): string | undefined {
  const authority = /^[a-z][a-z\d+.-]*:\/\/([^/?#]+)/i.exec(url)?.[1];
  if (authority === undefined || authority.length > LIMITS.nameLength || /[@\s\p{Cc}]/u.test(authority))
    return undefined;
  if (url.includes("\\") || !URL.canParse(url)) return undefined;
  return trimEnd(new URL(url).hostname.toLowerCase(), ".") || undefined;
}
