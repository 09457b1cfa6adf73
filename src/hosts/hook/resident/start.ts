// Starts a resident, and kills one that hangs.
//
// The hook's process makes the listening socket and hands it to the new resident. So the socket is the lock: only
// one process can link it into place, others wait in its queue while the resident loads, and it dies with its process.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, linkSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type Server } from "node:net";
import { dirname, join } from "node:path";
import { LAUNCH_VARIABLE, type Launch, type ResidentSpec } from "./launch";
import { connectTo, fileIdentity, isPrivateFolder, pidFileOf, withAddress } from "./socket-files";

/** The first word of a resident's command line, as `ps` shows it. */
const PROCESS_NAME = "specplan-hook-resident";

/** `spawn` takes a descriptor or a stream, and Node has no public way to get a server's descriptor. */
const descriptorOf = (server: Server): number => (server as unknown as { _handle: { fd: number } })._handle.fd;

/** Gives the listening socket `own` the further name `path`, unless another process listens or is about to. */
async function occupy(own: string, path: string): Promise<boolean> {
  try {
    linkSync(own, path);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
  // Only the holder of the lock may replace a stale socket. The lock is a socket too, and is taken in the same way.
  const lock = `${path}+`;
  if (!(await isStale(path)) || !(await occupy(own, lock))) return false;
  const isStillStale = await isStale(path);
  if (isStillStale) renameSync(lock, path);
  else rmSync(lock);
  return isStillStale;
}

async function isStale(path: string): Promise<boolean> {
  const found = await connectTo(path);
  if (typeof found !== "string") found.destroy();
  return found === "stale";
}

/**
 * @returns False if another process has started the resident, or is starting it.
 * @throws If the socket's folder cannot be used.
 */
export async function startResident(spec: ResidentSpec, socket: string): Promise<boolean> {
  const folder = dirname(socket);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (!isPrivateFolder(folder)) throw new Error(`${folder} is not private.`);
  const own = join(folder, `${process.pid}-${Math.random().toString(36).slice(2)}.new`);
  const server = createServer((connection) => connection.destroy());
  try {
    await once(
      withAddress(own, (path) => server.listen({ path, exclusive: true })),
      "listening",
    );
    chmodSync(own, 0o600);
    if (!(await occupy(own, socket))) return false;
    const launch: Launch = { key: spec.key, data: spec.data, socket, socketIdentity: fileIdentity(own)! };
    const child = spawn(process.execPath, [spec.script, spec.label, socket], {
      argv0: PROCESS_NAME,
      cwd: "/",
      detached: true,
      // Other users can read a command line, and the launch may hold a store's password.
      env: { ...spec.env, [LAUNCH_VARIABLE]: JSON.stringify(launch) },
      stdio: ["ignore", "ignore", "ignore", descriptorOf(server)],
    });
    // If the process cannot start, the socket is stale as soon as it is closed below.
    child.on("error", () => undefined).unref();
    if (child.pid !== undefined) writeFileSync(pidFileOf(socket), String(child.pid), { mode: 0o600 });
    return true;
  } finally {
    server.close();
    rmSync(own, { force: true });
  }
}

function commandLineOf(pid: number): string {
  if (existsSync("/proc/self/cmdline")) return readFileSync(`/proc/${pid}/cmdline`, "utf8");
  return execFileSync("/bin/ps", ["-ww", "-o", "args=", "-p", String(pid)], { encoding: "utf8", stdio: "pipe" });
}

/** Kills a resident and frees its socket's name, unless another resident has replaced it meanwhile. */
export function killResident(socket: string, socketIdentity: string | undefined): void {
  if (fileIdentity(socket) !== socketIdentity) return;
  try {
    const pid = Number(readFileSync(pidFileOf(socket), "utf8"));
    // The id may have passed to another process.
    const commandLine = commandLineOf(pid);
    if (commandLine.startsWith(PROCESS_NAME) && commandLine.includes(socket)) process.kill(pid, "SIGKILL");
  } catch {
    // A resident that cannot be killed ends by itself if it runs again, because its socket is gone.
  }
  if (fileIdentity(socket) === socketIdentity) rmSync(socket, { force: true });
}
