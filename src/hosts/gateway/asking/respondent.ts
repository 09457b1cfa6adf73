// Passes a server's questions to one client, as far as the client's capabilities and its caller's policy allow.
import { randomUUID } from "node:crypto";
import { ProtocolErrorCode, type ProtocolEra } from "@modelcontextprotocol/server";
import type { PlanResult } from "../../../core/engine";
import type { Respondent, ServerQuestion } from "../../../runtime/mcp/types";
import type { Plan } from "../../../runtime/planner/plan";
import type { WithTimeoutPaused } from "../../../runtime/sandbox/types";
import { messageOf } from "../../../util/errors";
import { isDeeperThan, withoutKeys, type JsonObject } from "../../../util/json";
import { LIMITS } from "../../../util/limits";
import { jsonBytes } from "../../../util/text";
import type { Masking } from "../servers/server-output";
import { missingCapability, passedCapabilities, type AllowedQuestions } from "./client-capabilities";
import { answerForServer, elicitationForClient, questionRefusal, samplingForClient } from "./question-text";

export const MAX_OPEN_QUESTIONS = 32;

/** Sends a request to a client. Rejects if the client answers with an error, or not in time. */
export type AskClient = (question: ServerQuestion, signal: AbortSignal) => Promise<JsonObject>;

/** The way to a client, for the questions of one request. */
export interface ClientChannel {
  /** The same object for all requests that may see each other's questions. */
  readonly owner: object;
  readonly era: ProtocolEra;
  readonly capabilities: JsonObject;
  readonly ask: AskClient;
  /** Says that a URL elicitation is complete. Undefined since revision 2026-07-28, which gives those no ids. */
  readonly notifyComplete?: (elicitationId: string) => void;
}

/** Where a server's questions come from, and where they go. */
export interface QuestionRoute {
  readonly server: string;
  readonly channel: ClientChannel;
  /** The plan that the call was made under. Undefined outside a call. */
  readonly plan?: Plan;
  readonly planNow: () => Promise<Plan>;
  readonly maskingIn: (result: PlanResult, question: ServerQuestion) => Masking;
  /** Set if a script has made the call. */
  readonly withTimeoutPaused?: WithTimeoutPaused;
}

/** What all respondents of a gateway share. */
export interface RespondentHost {
  allowedIn(result: PlanResult, server: string): AllowedQuestions;
  expectCompletion(server: string, elicitationId: string, channel: ClientChannel): void;
  logRefusal(server: string, method: string, reason: string): void;
}

/** Gives a URL elicitation an id if the client's revision needs one, and takes the id away if it has none. */
export function withIdForClient(
  link: JsonObject,
  { server, channel }: Pick<QuestionRoute, "server" | "channel">,
  host: RespondentHost,
): JsonObject {
  if (channel.era === "modern") return withoutKeys(link, ["elicitationId"]);
  if (typeof link.elicitationId !== "string") return { ...link, elicitationId: randomUUID() };
  host.expectCompletion(server, link.elicitationId, channel);
  return link;
}

export class ClientRespondent implements Respondent {
  #openQuestions = 0;
  /** Questions that arrive together share a plan, and so reach the client together. */
  #planning: Promise<Plan> | undefined;

  constructor(
    private readonly host: RespondentHost,
    private readonly route: QuestionRoute,
  ) {}

  get owner(): object {
    return this.route.channel.owner;
  }

  get capabilities(): JsonObject {
    const { server, channel, plan } = this.route;
    return plan ? passedCapabilities(channel.capabilities, this.host.allowedIn(plan.result, server)) : {};
  }

  async answer(question: ServerQuestion, signal: AbortSignal): Promise<JsonObject> {
    const { server, channel, withTimeoutPaused } = this.route;
    this.#openQuestions++;
    try {
      const passed = await this.#forClient(question).catch((error: unknown) => {
        this.host.logRefusal(server, question.method, messageOf(error));
        throw error;
      });
      signal.throwIfAborted();
      const ask = (): Promise<JsonObject> => channel.ask(passed, signal);
      return answerForServer(await (withTimeoutPaused ? withTimeoutPaused(ask) : ask()), question.params);
    } finally {
      this.#openQuestions--;
    }
  }

  async #forClient(question: ServerQuestion): Promise<ServerQuestion> {
    const { server, channel, maskingIn } = this.route;
    const { method, params } = question;
    const missing = missingCapability(channel.capabilities, question);
    if (missing) throw questionRefusal(`The client does not support ${missing}.`, ProtocolErrorCode.MethodNotFound);
    if (this.#openQuestions > MAX_OPEN_QUESTIONS) throw questionRefusal("Too many questions are open.");
    if (isDeeperThan(params, LIMITS.depth) || jsonBytes(params) > LIMITS.argumentBytes)
      throw questionRefusal("It is too large.");

    const { result } = await this.#planNow();
    const allowed = this.host.allowedIn(result, server);
    if (method === "roots/list" && !allowed.roots)
      throw questionRefusal("The server's entry names a folder, and the value gateway.roots does not name the server.");
    if (method === "sampling/createMessage" && !allowed.sampling)
      throw questionRefusal("Sampling is off, since the value gateway.sampling does not name the server.");

    const redactions = maskingIn(result, question);
    // The key is the server's text too.
    const key = redactions?.length === 0 ? question.key : undefined;
    if (method === "roots/list") return { method, key, params: {} };
    if (!redactions) throw questionRefusal("The policy could withhold what the server says.");
    const source = { server, wording: result.wording, redactions };
    if (method === "sampling/createMessage") return { method, key, params: samplingForClient(params, source) };
    const passed = elicitationForClient(params, source);
    return { method, key, params: passed.mode === "url" ? withIdForClient(passed, this.route, this.host) : passed };
  }

  /** A failure's own message is about the policy or the store, which are not the server's business. */
  #planNow(): Promise<Plan> {
    return (this.#planning ??= this.route
      .planNow()
      .catch(() => Promise.reject(questionRefusal("The policy could not be evaluated.")))
      .finally(() => (this.#planning = undefined)));
  }
}
