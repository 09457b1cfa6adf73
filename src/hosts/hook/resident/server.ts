// The resident: a process that keeps the policy loaded, and answers the events that hooks pass to it.
import { rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { dirname } from "node:path";
import type { HookCaller, HookReply } from "../reply";
import { Channel, type Greeting } from "./channel";
import { LAUNCH_VARIABLE, type Launch } from "./launch";
import { fileIdentity, isPrivateFolder, pidFileOf } from "./socket-files";

/** The listening socket, as `startResident` passes it. */
const SOCKET_DESCRIPTOR = 3;
const CHECK_EVERY_MS = 500;
/** How long a resident that is ending waits for the events that it has accepted. No hook waits longer. */
const DRAIN_MS = 30_000;

export interface ResidentService {
  /** Never rejects. */
  answer(input: string, caller: HookCaller): Promise<HookReply>;
  /** True once a new process could answer differently. Asked before each event, and from time to time. */
  isOutdated(): boolean;
  close(): Promise<void>;
}

/** Serves until the resident is idle, outdated or out of reach, and then ends the process. */
export function serveAsResident(open: (data: unknown) => ResidentService, idleMs: number): void {
  const { key, data, socket, socketIdentity } = JSON.parse(process.env[LAUNCH_VARIABLE]!) as Launch;
  delete process.env[LAUNCH_VARIABLE];
  const service = open(data);
  const ownsSocket = (): boolean => fileIdentity(socket) === socketIdentity;
  let lastEventAt = performance.now();

  const serve = async (connection: Socket): Promise<void> => {
    const channel = new Channel(connection);
    channel.send({ key, pid: process.pid } satisfies Greeting);
    const caller = await channel.receive<HookCaller>();
    const input = await channel.receiveText();
    if (caller === undefined || input === undefined) return;
    lastEventAt = performance.now();
    channel.send(await service.answer(input, caller));
    connection.end();
  };

  const server = createServer((connection) => {
    if (!service.isOutdated()) return void serve(connection).catch(() => connection.destroy());
    // The hook gets no greeting, finds the socket gone, and starts a new resident.
    end();
    connection.destroy();
  });

  const end = (): void => {
    if (!server.listening) return;
    if (ownsSocket()) for (const file of [pidFileOf(socket), socket]) rmSync(file, { force: true });
    server.close(() => void service.close().finally(() => process.exit()));
    setTimeout(() => process.exit(), DRAIN_MS);
  };

  server.listen({ fd: SOCKET_DESCRIPTOR });
  setInterval(() => {
    const isIdle = performance.now() - lastEventAt > idleMs;
    if (isIdle || !ownsSocket() || !isPrivateFolder(dirname(socket)) || service.isOutdated()) end();
  }, CHECK_EVERY_MS);
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, end);
}
