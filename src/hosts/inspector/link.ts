// The state in the URL's fragment, which a browser never sends. It has no token, and no arguments of a call.
import { NO_LINK, type Link } from "./state.js";

/** Browsers take about twice as much. */
const LONGEST = 1_000_000;
const KEYS = Object.keys(NO_LINK) as (keyof Link)[];
const NAMES: Partial<Record<keyof Link, string>> = { ownStep: "step" };

const linkOf = (read: (key: keyof Link) => string): Link =>
  Object.fromEntries(KEYS.map((key) => [key, read(key)])) as Record<keyof Link, string>;

function fragmentOf(link: Link): string {
  return new URLSearchParams(KEYS.filter((key) => link[key]).map((key) => [NAMES[key] ?? key, link[key]])).toString();
}

export const fitsLink = ({ ownStep }: Link): boolean => fragmentOf({ ...NO_LINK, ownStep }).length <= LONGEST;

/** The window's own history also has what a link leaves out. */
export function readLink(): Link {
  const [given, own] = [new URLSearchParams(location.hash.slice(1)), history.state as Partial<Link> | null];
  return linkOf((key) => own?.[key] ?? given.get(NAMES[key] ?? key) ?? "");
}

export function writeLink(state: Link, before: Link): void {
  if (KEYS.every((key) => state[key] === before[key])) return;
  const link = linkOf((key) => state[key]);
  const fragment = fragmentOf(link.example === "" && fitsLink(link) ? link : { ...link, ownStep: "" });
  try {
    history.replaceState(link, "", `#${fragment}`);
  } catch {
    // Safari limits how often. The next change writes it.
  }
}
