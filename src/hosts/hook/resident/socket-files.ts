// The names of residents' sockets, and the folder that keeps other users from them.
import { lstatSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { basename, dirname, join } from "node:path";

/** A socket's address holds 104 bytes on macOS and 108 on Linux. Node cuts a longer path short, with no error. */
const MAX_ADDRESS_BYTES = 100;
const GROUP_AND_OTHERS = 0o077;

/** Two 32-bit multiplicative hashes. Loading node:crypto would slow every event, and a collision does no harm. */
function shortHash(text: string): string {
  let [first, second] = [0x811c9dc5, 0x9e3779b9];
  for (let at = 0; at < text.length; at++) {
    first = Math.imul(first ^ text.charCodeAt(at), 0x01000193);
    second = Math.imul(second ^ text.charCodeAt(at), 0x5bd1e995) ^ (second >>> 15);
  }
  return [first, second].map((half) => (half >>> 0).toString(16).padStart(8, "0")).join("");
}

export const socketPath = (folder: string, key: string): string => join(folder, `${shortHash(key)}.sock`);

export const pidFileOf = (socket: string): string => `${socket}.pid`;

/** True for a real folder, not a symlink, that belongs to this user and that nobody else can enter. */
export function isPrivateFolder(folder: string): boolean {
  try {
    const stats = lstatSync(folder);
    return stats.isDirectory() && stats.uid === process.geteuid?.() && (stats.mode & GROUP_AND_OTHERS) === 0;
  } catch {
    return false;
  }
}

/** Tells a file from a later file at the same path. Undefined if the file cannot be found. */
export function fileIdentity(path: string): string | undefined {
  try {
    const { dev, ino } = lstatSync(path, { bigint: true });
    return `${dev}:${ino}`;
  } catch {
    return undefined;
  }
}

/** Binds or connects at a path of any length. A long path is reached by its base name, from inside its folder. */
export function withAddress<Result>(path: string, use: (address: string) => Result): Result {
  if (Buffer.byteLength(path) <= MAX_ADDRESS_BYTES) return use(path);
  const previous = process.cwd();
  process.chdir(dirname(path));
  try {
    return use(`./${basename(path)}`);
  } finally {
    process.chdir(previous);
  }
}

/** A socket is `stale` if its file is there and no process listens, as after a `kill -9`. */
export function connectTo(path: string): Promise<Socket | "missing" | "stale"> {
  return new Promise((resolve, reject) => {
    const socket = withAddress(path, (address) => connect(address));
    socket.once("connect", () => resolve(socket));
    socket.on("error", (error: NodeJS.ErrnoException) => {
      if (error.code === "ENOENT") resolve("missing");
      else if (error.code === "ECONNREFUSED") resolve("stale");
      else reject(error);
    });
  });
}
