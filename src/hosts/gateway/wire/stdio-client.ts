// On stdio the gateway has one client. So servers are told what that client supports, and may ask it outside a call.
import { setImmediate } from "node:timers/promises";
import {
  CLIENT_CAPABILITIES_META_KEY,
  type JSONRPCMessage,
  type Server,
  type Transport,
} from "@modelcontextprotocol/server";
import noop from "lodash/noop";
import once from "lodash/once";
import type { Plan } from "../../../runtime/planner/plan";
import { untilAborted, waitAtMost } from "../../../util/io/abort";
import { isObject, type JsonObject } from "../../../util/json";
import { KeptRoots } from "../asking/kept-roots";
import { questionRefusal } from "../asking/question-text";
import { ANY_CLIENT, type OnlyClient } from "../asking/questions";
import type { AskClient, ClientChannel } from "../asking/respondent";
import { askThroughSdk, completionOf } from "../asking/sdk-requests";
import type { ClientSession } from "../client-session";
import type { Gateway } from "../gateway";
import { ignoreFailure } from "../request-context";

/** A client's first request is usually there before any server has started. Servers wait no longer than this for it. */
const DECLARATION_MS = 1_000;

/** `KeptRoots` announces the roots as a change, whether or not the client would. */
const withChangingRoots = (declared: unknown): unknown =>
  isObject(declared) && declared.roots ? { ...declared, roots: { listChanged: true } } : declared;

export class StdioClient implements OnlyClient {
  /** The SDK's server for the connection. */
  server: Server | undefined;
  readonly channel: ClientChannel & { capabilities: JsonObject };
  readonly declared: Promise<unknown>;
  readonly #keptRoots = new KeptRoots(() => this.gateway.servers.notifyRootsChanged());
  isModern = false;
  #onDeclared = (): void => undefined;
  #onReady = (): void => undefined;
  /** Resolves when the handshake is over, or is known not to come. */
  readonly #ready = new Promise<void>((resolve) => (this.#onReady = resolve));

  constructor(
    private readonly gateway: Gateway,
    readonly session: ClientSession,
  ) {
    this.declared = waitAtMost(new Promise<void>((resolve) => (this.#onDeclared = resolve)), DECLARATION_MS);
    const notifyComplete = (id: string): void =>
      this.server && ignoreFailure(this.server.notification(completionOf(id)));
    this.channel = { owner: session, era: "legacy", capabilities: ANY_CLIENT, ask: this.#ask, notifyComplete };
    gateway.questions.onlyClient = this;
  }

  /** Does not wait for servers that are starting, since a server may not finish starting until it has an answer. */
  readonly planNow = async (): Promise<Plan> => (await this.session.unnamed.view(undefined, Promise.resolve())).plan;

  async giveServersRoots(ask: AskClient, signal: AbortSignal): Promise<void> {
    await this.#firstQuestions();
    if (this.#keptRoots.areWanted) await this.#keptRoots.fetch(ask, signal);
  }

  /** Resolves once the questions that servers ask as they start have been handled. Each of those waits for a plan. */
  readonly #firstQuestions = once(async (): Promise<void> => {
    await this.gateway.ready;
    await this.planNow().catch(noop);
    await setImmediate();
  });

  /** Reads along with the SDK, which has to be connected to the transport first. */
  listenOn(transport: Transport): void {
    const { onmessage } = transport;
    transport.onmessage = (message, extra) => {
      onmessage?.(message, extra);
      this.#observe(message);
    };
  }

  #observe(message: JSONRPCMessage): void {
    if (!("method" in message)) return;
    const { method, params } = message;
    if (method === "notifications/roots/list_changed") this.#onRootsChanged();
    else if (method === "notifications/initialized") this.#onReady();
    else if (method === "initialize") this.#declare(params?.capabilities);
    else if (params?._meta?.[CLIENT_CAPABILITIES_META_KEY]) {
      this.#declare(withChangingRoots(params._meta[CLIENT_CAPABILITIES_META_KEY]));
      // After this probe, a client may still choose the handshake.
      if (method === "server/discover") return;
      this.isModern = true;
      this.#onReady();
    }
  }

  #onRootsChanged(): void {
    this.#keptRoots.forget();
    this.gateway.servers.notifyRootsChanged();
  }

  #declare(capabilities: unknown): void {
    this.channel.capabilities = isObject(capabilities) ? capabilities : {};
    this.#onDeclared();
  }

  readonly #ask: AskClient = async (question, signal) => {
    await untilAborted(this.#ready, signal);
    if (this.isModern && question.method === "roots/list") return this.#keptRoots.give();
    if (this.isModern || !this.server) throw questionRefusal("The client takes questions only during a call.");
    return askThroughSdk(this.server)(question, signal);
  };
}
