// Models and people mix up the separators in a name. These are the forms under which such names are compared.

/** A name with no difference left between its separators. One that has nothing else stays as it is. */
export function loosely(name: string): string {
  return name.replace(/[-_./: ]+/g, "_").replace(/^_|_$/g, "") || name;
}

/** Beside a wildcard, a separator says where a server's name ends, so fewer are alike: `git/*` is not `git_*`. */
export const forGlobs = (text: string): string => text.replace(text.includes("/") ? /[-_.: ]+/g : /-/g, "_");

/** The names of a step's servers. */
export type Servers = Pick<ReadonlySet<string>, "has">;

/** A name that starts as the keys of one of these servers do can loosely mean only a tool of that server. */
export function mayMean(name: string, server: string, servers: Servers): boolean {
  const [owner = "", rest] = name.split("/", 2);
  return rest === undefined || owner === server || !servers.has(owner);
}
