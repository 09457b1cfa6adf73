// Finds the files of a patch in Codex's format. Codex trims a header line, so a line that only looks like a header,
// such as a line of context, counts too.

const HEADER = /^[\s\u0085]*\*\*\* (?:Add File|Update File|Delete File|Move to): (.*)$/s;

/** Codex takes U+0085 for white space, and U+FEFF for text. */
const isSpace = (character: string): boolean => /[^\S\ufeff]|\u0085/.test(character);

export function filesInPatch(patch: string): string[] {
  return patch.split("\n").flatMap((line) => {
    const path = HEADER.exec(line)?.[1] ?? "";
    let end = path.length;
    while (end > 0 && isSpace(path[end - 1]!)) end--;
    if (end === 0) return [];
    const written = path.slice(0, end);
    // Codex drops tabs and carriage returns from a path, after it has decided whether the path is absolute.
    return /[\t\r]/.test(written) ? [written, written.replace(/^(?!\/)/, "./").replace(/[\t\r]/g, "")] : written;
  });
}
