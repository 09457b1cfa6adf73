// This machine's file system, for the paths of actions. A file that cannot be reached counts as absent.
import { lstatSync, opendirSync, readlinkSync, type Dirent, type Stats } from "node:fs";
import type { FileKind, FileSystem } from "../../core/actions/types";

const kindOf = (file: Stats | Dirent): FileKind =>
  file.isSymbolicLink() ? "link" : file.isDirectory() ? "folder" : "file";

function orAbsent<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export const LOCAL_FILES: FileSystem = {
  kindOf(path) {
    const stats = orAbsent(() => lstatSync(path, { throwIfNoEntry: false }));
    return stats && kindOf(stats);
  },
  readLink: (path) => orAbsent(() => readlinkSync(path)),
  list(path, limit) {
    const entries: { name: string; kind: FileKind }[] = [];
    const folder = orAbsent(() => opendirSync(path));
    while (folder && entries.length < limit) {
      const entry = orAbsent(() => folder.readSync());
      if (!entry) break;
      entries.push({ name: entry.name, kind: kindOf(entry) });
    }
    folder?.closeSync();
    return entries;
  },
};
