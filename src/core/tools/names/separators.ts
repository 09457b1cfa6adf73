// Models and people mix up separators, as in `team-wiki/get_page` and `team_wiki.get-page`. These functions normalise
// names so that such variants compare equal.

/** Replaces each run of separators with `_`, and trims the ends. A name made only of separators is unchanged. */
export function normaliseSeparators(name: string): string {
  return name.replace(/[-_./: ]+/g, "_").replace(/^_|_$/g, "") || name;
}

/** A stricter form for globs. In a glob a separator marks the end of a server's name, so `git/*` is not `git_*`. */
export const normaliseGlobSeparators = (text: string): string =>
  text.replace(text.includes("/") ? /[-_.: ]+/g : /-/g, "_");

/** The names of a step's servers. */
export type ServerNames = Pick<ReadonlySet<string>, "has">;

/**
 * False if the name starts with `other/`, where `other` is a different server. Such a name refers only to that server's
 * tools, even when separators are ignored.
 */
export function mayReferToServer(name: string, server: string, servers: ServerNames): boolean {
  const [owner = "", rest] = name.split("/", 2);
  return rest === undefined || owner === server || !servers.has(owner);
}
