// The hook of a coding agent: it takes one event, and answers as the policy decides. It keeps nothing between events
// but the loaded policy, so any process gives the same answer.
import { LOCAL_FILES } from "../../runtime/session/local-files";
import { Session } from "../../runtime/session/session";
import type { Store } from "../../runtime/store/store";
import { messageOf } from "../../util/errors";
import type { JsonObject } from "../../util/json";
import { printableLines } from "../../util/text";
import { claude } from "./clients/claude";
import type { Client } from "./clients/client";
import { codex } from "./clients/codex";
import { gemini } from "./clients/gemini";
import { logDecision, subjectOf, type Decision } from "./decision-log";
import { readEvent, type HookEvent, type ToolEvent } from "./event";
import { gatewayCallOf } from "./gateway-calls";
import { HookCall, type Outcome } from "./hook-call";
import { HookPolicy, type HookPolicyOptions, type LoadedPolicy } from "./policy";
import { failureReply, type ClientName, type HookCaller, type HookReply, type Moment } from "./reply";
import { builtInTool, mcpTool } from "./tools";
import { realPath, workspaceOf } from "./workspace";

const CLIENTS: Readonly<Record<ClientName, Client>> = { claude, codex, gemini };

export interface HookOptions extends HookPolicyOptions {
  readonly client: ClientName;
  readonly store: Store;
  /** What `specplan approvals` needs to find the store, such as ` --store /srv/state`. The model is told this. */
  readonly storeFlags?: string;
  readonly logFile?: string;
  /** Paths that the agent must not change, beside the policy's own files. */
  readonly policyPaths: readonly string[];
  /** Paths that the agent must not even read: the store, the log and the socket. */
  readonly statePaths: readonly string[];
}

/** What the log says an event was about. */
type Subject = Pick<Decision, "conversation" | "tool" | "subject">;

const replyWith = (answer?: JsonObject): HookReply => ({
  stdout: answer ? `${JSON.stringify(answer)}\n` : "",
  stderr: "",
  exitCode: 0,
});

export class Hook {
  readonly #client: Client;
  readonly #policy: HookPolicy;

  constructor(private readonly options: HookOptions) {
    this.#client = CLIENTS[options.client];
    this.#policy = new HookPolicy(options);
  }

  /** Never rejects. A failure blocks the call, or withholds its output. */
  async answer(input: string, caller: HookCaller): Promise<HookReply> {
    const about: { -readonly [Key in keyof Subject]: Subject[Key] } = {};
    let read: ReturnType<typeof readEvent> | undefined;
    try {
      const { event, moment } = (read = readEvent(input, this.options.client));
      about.conversation = event.session_id;
      const policy = moment && moment !== "start" ? this.#policy.current() : await this.#policy.checked();
      if (!moment) return replyWith();
      const { answer, decision, ...why } = await this.#handle(event, moment, policy, caller, about);
      if (decision) this.#log({ ...about, decision, ...why });
      return replyWith(answer);
    } catch (error) {
      const message = printableLines(messageOf(error));
      if (!read || read.moment) this.#log({ ...about, decision: "error", message });
      return this.#failure(message, read?.event, read?.moment);
    }
  }

  close(): Promise<void> {
    return this.options.store.close();
  }

  #failure(message: string, event: HookEvent | undefined, moment: Moment | undefined): HookReply {
    // A conversation without the user's words only permits less, so the user may go on, and is told.
    if (moment === "start" || moment === "prompt")
      return replyWith({ systemMessage: `specplan will block tool calls until this is fixed: ${message}` });
    if (!moment) return failureReply(message);
    if (moment === "before")
      return failureReply(`The call was not run, because the policy could not be checked. Tell the user. ${message}`);
    const text = `The tool ran, but its output is withheld, because specplan could not check it. Tell the user. ${message}`;
    const answer = this.#client.replaceOutput(event as ToolEvent, { text });
    return answer ? replyWith(answer) : failureReply(message);
  }

  /** @param about Is filled in as soon as the tool is known, so that a failure's line in the log has it too. */
  async #handle(
    event: HookEvent,
    moment: Moment,
    { planner, step: given, files }: LoadedPolicy,
    caller: HookCaller,
    about: Partial<Subject>,
  ): Promise<Outcome> {
    const [client, { store, policyPaths, statePaths, storeFlags = "" }] = [this.#client, this.options];
    const id = event.session_id;
    const startedIn = moment === "start" && event.source === "startup" ? event.cwd : client.projectOf(event, caller);
    const conversation = store.conversation(id, {});
    const project = await conversation.project(realPath(startedIn));
    const { needsUserWords } = planner.snapshot.policy;
    const words = moment === "prompt" && needsUserWords && client.userWordsOf(event);
    if (words && !(await conversation.isModelPrompt(words)))
      await new Session({ planner, store, id }).addUserWords(words);
    if (moment === "start" || moment === "prompt") return {};

    const own = { project, cwd: event.cwd, policyPaths: [...files, ...policyPaths], statePaths };
    const step = { ...given, workspace: workspaceOf(own, given.workspace) };
    const toolEvent = event as ToolEvent;
    const sent = client.argumentsOf(toolEvent, project);
    const called = client.mcpNameOf(toolEvent, project);
    const gateway = called && gatewayCallOf(called, sent, project, planner.snapshot.policy, this.options);
    const tool = called
      ? await mcpTool(gateway?.name ?? called, step, planner)
      : builtInTool(toolEvent.tool_name, step, planner);
    Object.assign(about, { tool: tool.key, subject: called ? undefined : subjectOf(sent) });
    // The model can schedule a prompt, which then arrives with nothing to tell it from the user's.
    if (moment === "before" && needsUserWords && !called && typeof sent.prompt === "string")
      await conversation.addModelPrompt(sent.prompt);

    const session = new Session({ planner, step: tool.step, store, id, files: LOCAL_FILES });
    const args = gateway?.args ?? sent;
    const call = new HookCall({ client, event: toolEvent, session, tool, args, gateway, storeFlags });
    return moment === "before" ? call.before() : call.after();
  }

  #log(decision: Omit<Decision, "time" | "client">): void {
    const { logFile, client } = this.options;
    if (logFile !== undefined) logDecision(logFile, { time: new Date().toISOString(), client, ...decision });
  }
}
