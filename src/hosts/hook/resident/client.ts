// Passes an event to the resident. This file is loaded for every event, so it imports little.
import type { Socket } from "node:net";
import { failureReply, type HookCaller, type HookReply } from "../reply";
import { Channel, type Greeting } from "./channel";
import type { ResidentSpec } from "./launch";
import { connectTo, fileIdentity, isPrivateFolder, socketPath } from "./socket-files";

/** Enough to meet a resident that is ending, then to lose the race to start the next one, and then to reach it. */
const MAX_ATTEMPTS = 6;
const RETRY_MS = 10;

// eslint-disable-next-line @typescript-eslint/no-require-imports -- Most events find a resident, and need none of it.
const starter = (): typeof import("./start") => require("./start") as typeof import("./start");

interface Connection {
  readonly socket: Socket;
  readonly channel: Channel;
  readonly greeting: Greeting;
}

/** Waits for the resident's greeting. A resident is `absent` also if it ends first. */
async function greetingAt(path: string, folder: string, waitMs: number): Promise<Connection | "absent" | "hung"> {
  if (!isPrivateFolder(folder)) return "absent";
  const socket = await connectTo(path);
  if (typeof socket === "string") return "absent";
  const channel = new Channel(socket);
  let timer: NodeJS.Timeout | undefined;
  const hung = new Promise<"hung">((resolve) => (timer = setTimeout(resolve, waitMs, "hung")));
  const greeting = await Promise.race([channel.receive<Greeting>(), hung]).finally(() => clearTimeout(timer));
  if (typeof greeting === "object") return { socket, channel, greeting };
  socket.destroy();
  return greeting ?? "absent";
}

export interface ResidentStatus {
  readonly pid: number;
  readonly socket: string;
}

/** The resident that is running and answers, if any. This starts none, and keeps none from going idle. */
export async function findResident(spec: ResidentSpec, waitMs: number): Promise<ResidentStatus | undefined> {
  for (const folder of spec.folders) {
    const socket = socketPath(folder, spec.key);
    const found = await greetingAt(socket, folder, waitMs).catch(() => "absent" as const);
    if (typeof found === "string") continue;
    found.socket.destroy();
    if (found.greeting.key === spec.key) return { pid: found.greeting.pid, socket };
  }
  return undefined;
}

export class ResidentClient {
  /** The resident that has the event, and since when. */
  #asked: { readonly path: string; readonly identity: string | undefined; readonly at: number } | undefined;

  /** @param hungMs A resident that is silent for this long counts as hung. */
  constructor(
    private readonly spec: ResidentSpec,
    private readonly hungMs: number,
  ) {}

  /** Undefined if no resident can be started or reached. The event has then not been sent. */
  async ask(event: Buffer, caller: HookCaller): Promise<HookReply | undefined> {
    for (const folder of this.spec.folders) {
      const path = socketPath(folder, this.spec.key);
      const connection = await this.#reach(path, folder).catch(() => "unusable folder" as const);
      if (connection === "unusable folder") continue;
      if (connection?.greeting.key !== this.spec.key) return void connection?.socket.destroy();
      connection.channel.send(caller, event);
      this.#asked = { path, identity: fileIdentity(path), at: Date.now() };
      const reply = await connection.channel.receive<HookReply>();
      return reply ?? failureReply("The hook's resident process ended before it answered. Try again.");
    }
    return undefined;
  }

  /** Kills the resident if it has had the event for long, so that the next event gets a new resident. */
  giveUp(): void {
    const asked = this.#asked;
    if (asked && Date.now() - asked.at >= this.hungMs) starter().killResident(asked.path, asked.identity);
  }

  async #reach(path: string, folder: string): Promise<Connection | undefined> {
    let hasStarted = false;
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const identity = fileIdentity(path);
      const found = await greetingAt(path, folder, this.hungMs);
      if (typeof found !== "string") return found;
      if (found === "hung") starter().killResident(path, identity);
      // A new resident that did not greet would fail again.
      if (hasStarted) break;
      hasStarted = await starter().startResident(this.spec, path);
      if (!hasStarted) await new Promise((resolve) => setTimeout(resolve, RETRY_MS * 2 ** attempt));
    }
    return undefined;
  }
}
