// The files of a store in a folder: creating them, and checking that no other user can have written them.
import { chmodSync, closeSync, fchmodSync, fsyncSync, lstatSync, mkdirSync, openSync, statSync } from "node:fs";
import { dirname, join } from "node:path";

export const DATABASE_FILE = "specplan.db";
export const JOURNAL_FILE = `${DATABASE_FILE}-journal`;
/** An empty file, made once the database has its tables. It tells a lost or emptied database from a new database. */
export const MARKER_FILE = "specplan.initialized";

const PRIVATE_FOLDER = 0o700;
const PRIVATE_FILE = 0o600;
const WORLD_WRITABLE = 0o002;
const STICKY = 0o1000;
const ROOT_UID = 0;

/** Undefined on Windows, where files have no modes and inherit their folder's access control list. */
const currentUid = (): number | undefined => process.geteuid?.();

/** Makes the folder's list of files durable. Windows cannot do this, and does not need to. */
export function syncFolder(folder: string): void {
  if (process.platform === "win32") return;
  const descriptor = openSync(folder, "r");
  try {
    fsyncSync(descriptor);
  } catch (error) {
    // Some file systems cannot sync a folder.
    if ((error as NodeJS.ErrnoException).code !== "EINVAL") throw error;
  } finally {
    closeSync(descriptor);
  }
}

/** Creates the folder and its parents, if they are missing. A folder that exists keeps its mode. */
export function createFolder(folder: string): void {
  if (statSync(folder, { throwIfNoEntry: false }) || folder === dirname(folder)) return;
  createFolder(dirname(folder));
  try {
    mkdirSync(folder, PRIVATE_FOLDER);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return;
    throw error;
  }
  chmodSync(folder, PRIVATE_FOLDER);
  syncFolder(dirname(folder));
}

/** Creates an empty private file, if it is missing. */
export function createFile(path: string): void {
  let descriptor: number;
  try {
    // Never open a database that exists: closing the descriptor would release every lock of this process on the file.
    descriptor = openSync(path, "wx", PRIVATE_FILE);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return;
    throw error;
  }
  try {
    fchmodSync(descriptor, PRIVATE_FILE);
  } finally {
    closeSync(descriptor);
  }
}

/**
 * Refuses a folder that another user controls. Kubernetes volumes are accepted: they belong to root, and are writable
 * by a group, or by everyone in the pod. A shared temporary folder differs from such a volume by its sticky bit.
 */
export function checkFolder(folder: string): void {
  const stats = statSync(folder, { throwIfNoEntry: false });
  if (!stats) throw new Error("The folder is missing. Put it back, or restart to begin with an empty store.");
  if (!stats.isDirectory()) throw new Error("The path is a file, not a folder.");
  const uid = currentUid();
  if (uid === undefined) return;
  if (stats.uid !== uid && stats.uid !== ROOT_UID) throw new Error(foreignOwner("The folder", stats.uid));
  if (!(stats.mode & WORLD_WRITABLE)) return;
  const isVolume = !(stats.mode & STICKY) && stats.dev !== statSync(`${folder}/..`).dev;
  if (!isVolume)
    throw new Error("Every user can write to the folder. Name a new folder inside it, or run chmod o-w on it.");
}

function foreignOwner(subject: string, uid: number | bigint): string {
  return `${subject} belongs to another user (uid ${uid}), who could forge approvals. Run as that user, or name another folder.`;
}

/**
 * Refuses a file that is not the user's own, and makes the file private again if its mode has been widened.
 *
 * @returns The file's device and inode, or undefined if the file is missing.
 */
export function checkFile(folder: string, name: string): string | undefined {
  const path = join(folder, name);
  const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
  if (!stats) return undefined;
  if (!stats.isFile()) throw new Error(`${name} is not a regular file.`);
  const uid = currentUid();
  if (uid !== undefined) {
    if (Number(stats.uid) !== uid) throw new Error(foreignOwner(name, stats.uid));
    if (Number(stats.mode) & 0o077) chmodSync(path, Number(stats.mode) & PRIVATE_FILE);
  }
  return `${stats.dev}:${stats.ino}`;
}
