// The values that a word of a script can have, once the shell has expanded it.

export interface WordValue {
  /** A glob. A backslash escapes each special character that is plain text. */
  readonly pattern: string;
  /** False if a computed part follows `pattern`. */
  readonly isComplete: boolean;
}

export const COMPUTED: WordValue = { pattern: "", isComplete: false };

/** In a path, stands for text that is not known: a computed part of a word, or the names of the files in a folder. */
export const GAP = "…";

export const escapeGlob = (text: string): string => text.replace(/[\\*?[\]]/g, "\\$&");
export const unescapeGlob = (pattern: string): string => pattern.replace(/\\(.)/gs, "$1");

export const literal = (text: string): WordValue => ({ pattern: escapeGlob(text), isComplete: true });
export const textOf = ({ pattern }: WordValue): string => unescapeGlob(pattern);

/** The value, with another text for its known part. */
export const withPattern = ({ isComplete }: WordValue, pattern: string): WordValue => ({ pattern, isComplete });

export function uniqueValues(values: readonly WordValue[]): WordValue[] {
  return [...new Map(values.map((value) => [`${+value.isComplete}${value.pattern}`, value])).values()];
}

/** A path that starts with `~` does not depend on the current folder, even if the home folder is not known. */
export const isRooted = (path: string): boolean => /^(\/|~(\/|$))/.test(path);

/** The path as seen from each of the folders. `..` stays, since its meaning depends on the links before it. */
export function inFolders(path: WordValue, folders: readonly WordValue[]): WordValue[] {
  if (isRooted(path.pattern)) return [path];
  if (!path.isComplete && !path.pattern.includes("/")) return [COMPUTED];
  return folders.map((folder) =>
    folder.isComplete ? withPattern(path, `${folder.pattern}/${path.pattern}`) : COMPUTED,
  );
}
