// Saves the page's state in the URL's fragment, which a browser never sends to a server. The link never contains the
// token or a call's arguments.
import { EMPTY_LINK, type LinkState } from "./state.js";

/** Browsers accept URLs of about twice this length. */
const MAX_FRAGMENT_LENGTH = 1_000_000;
const KEYS = Object.keys(EMPTY_LINK) as (keyof LinkState)[];
const PARAMETER_NAMES: Partial<Record<keyof LinkState, string>> = { ownStep: "step" };

const linkOf = (read: (key: keyof LinkState) => string): LinkState =>
  Object.fromEntries(KEYS.map((key) => [key, read(key)])) as Record<keyof LinkState, string>;

function fragmentOf(link: LinkState): string {
  return new URLSearchParams(
    KEYS.filter((key) => link[key]).map((key) => [PARAMETER_NAMES[key] ?? key, link[key]]),
  ).toString();
}

export const fitsInLink = ({ ownStep }: LinkState): boolean =>
  fragmentOf({ ...EMPTY_LINK, ownStep }).length <= MAX_FRAGMENT_LENGTH;

/** Prefers `history.state` to the fragment, because the fragment leaves out a step that is too long or not selected. */
export function readLink(): LinkState {
  const [parameters, saved] = [new URLSearchParams(location.hash.slice(1)), history.state as Partial<LinkState> | null];
  return linkOf((key) => saved?.[key] ?? parameters.get(PARAMETER_NAMES[key] ?? key) ?? "");
}

export function writeLink(state: LinkState, before: LinkState): void {
  if (KEYS.every((key) => state[key] === before[key])) return;
  const link = linkOf((key) => state[key]);
  const fragment = fragmentOf(link.example === "" && fitsInLink(link) ? link : { ...link, ownStep: "" });
  try {
    history.replaceState(link, "", `#${fragment}`);
  } catch {
    // Safari limits how often a page may call `replaceState`. The next change writes the link again.
  }
}
