// A client on revision 2026-07-28 can be asked only during a call, but an older server asks for roots when it starts.
// So the gateway asks the client ahead of its next call, keeps the roots, and tells the servers to ask again.
import { setTimeout as sleep } from "node:timers/promises";
import { waitAtMost } from "../../../util/io/abort";
import type { JsonObject } from "../../../util/json";
import { questionRefusal } from "./question-text";
import type { AskClient } from "./respondent";

/** How long the call waits for the servers to ask again. */
const ASK_AGAIN_MS = 1_000;
/** MCP has no way for a server to say that it has applied the roots. */
const APPLY_MS = 100;

export class KeptRoots {
  #roots: JsonObject | undefined;
  /** The requests that were refused for lack of roots, and have not been made again. */
  #refused = 0;
  #served: Promise<void> | undefined;
  #onAllServed = (): void => undefined;

  constructor(private readonly notifyServers: () => void) {}

  get areWanted(): boolean {
    return this.#refused > 0 && !this.#roots;
  }

  /** Answers a server's request. */
  give(): JsonObject {
    if (!this.#roots) {
      this.#refused++;
      throw questionRefusal("The client's roots are not known yet. A notification will say when they are.");
    }
    if (this.#refused > 0 && --this.#refused === 0) this.#onAllServed();
    return this.#roots;
  }

  forget(): void {
    this.#roots = undefined;
  }

  /** Never rejects: the call goes ahead without roots. */
  async fetch(ask: AskClient, signal: AbortSignal): Promise<void> {
    const roots = await ask({ method: "roots/list", params: {} }, signal).catch(() => undefined);
    if (!roots) return;
    const isNew = !this.#roots;
    this.#roots = roots;
    if (isNew) this.#served = this.#serveServers();
    await this.#served;
  }

  async #serveServers(): Promise<void> {
    const allServed = new Promise<void>((resolve) => (this.#onAllServed = resolve));
    this.notifyServers();
    await waitAtMost(allServed, ASK_AGAIN_MS);
    this.#refused = 0;
    await sleep(APPLY_MS);
  }
}
