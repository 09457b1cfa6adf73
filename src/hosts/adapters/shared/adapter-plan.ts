// The plan of one model request, as every framework adapter needs it. The framework keeps running its own tools. An
// adapter lists the tools in `shown`, and puts `admit` and `complete` around each call to a framework's tool. The
// session runs every other tool, through `dispatch`.
import type { Wording } from "../../../core/policy/wording";
import { PLAIN_NAMESPACE } from "../../../core/tools/names/canonical-names";
import { toolNames } from "../../../core/tools/names/spellings";
import { withErrorText, type ToolOutput } from "../../../providers/tool-output";
import type { Session } from "../../../runtime/session/session";
import { SpecplanError } from "../../../util/errors";
import { NONE } from "../../../util/json";
import { AdapterCalls, type CallContext } from "./adapter-calls";
import { noteEarlierCalls, noteHiddenHistory, startRequest } from "./earlier-calls";
import { FrameworkTools, keyOf } from "./framework-tools";
import { activeFilter, shownTools, warnOfUnreachable } from "./shown-tools";
import type { AdapterRequest, HostedCall, ShownTool } from "./types";
import { UngatedTools } from "./ungated-tools";

function checkSession(session: Session, { userApproves }: AdapterRequest<unknown>): void {
  if (typeof (session as Partial<Session> | undefined)?.planRequest !== "function")
    throw new SpecplanError("invalid_call", "An adapter takes a session, as createSession gives it.");
  if (userApproves && session.options.approve !== "later")
    throw new SpecplanError("invalid_call", '"userApproves" needs a session with a "store" and approve: "later".');
}

/** Belongs to one request of one agent, and must not be shared between runs. */
export class AdapterPlan<Native> extends AdapterCalls<Native> {
  readonly #shownByName: ReadonlyMap<string, ShownTool<Native>>;

  /** @param shown The tools to list, in an order that keeps the prompt cache valid. */
  private constructor(
    context: CallContext<Native>,
    readonly shown: readonly ShownTool<Native>[],
    private readonly ungated: UngatedTools,
    private readonly isHistoryKept: boolean,
  ) {
    super(context);
    this.#shownByName = new Map(shown.map((tool) => [tool.name, tool]));
  }

  static async create<Native>(session: Session, request: AdapterRequest<Native>): Promise<AdapterPlan<Native>> {
    checkSession(session, request);
    const tools = new FrameworkTools(request.tools);
    let calledTools: readonly string[] | undefined;
    const view = await session.planRequest((step) => {
      calledTools ??= step.calledTools;
      return tools.addTo(step);
    });
    const { plan } = view;
    tools.checkKeysIn(plan);
    warnOfUnreachable(plan, tools, request);
    const history = { calledTools: calledTools ?? NONE, isHistoryKept: startRequest(session, request) };
    if (request.earlierCalls) await noteEarlierCalls(session, plan, tools, request.earlierCalls, history);

    const isActive = activeFilter(plan, tools, request.isActive);
    const listed = shownTools(plan, tools).filter(({ entry }) => isActive(entry));
    const ungated = new UngatedTools(session, plan, tools, request.isUnwatched ?? false);
    const limited = await ungated.limited(
      listed.flatMap(({ frameworkTool }) => (frameworkTool?.hostedAs === undefined ? [] : frameworkTool)),
    );
    const shown = listed.filter(({ frameworkTool }) => !frameworkTool || !limited.includes(frameworkTool));
    return new AdapterPlan({ session, view, request, tools, isActive }, shown, ungated, history.isHistoryKept);
  }

  get wording(): Wording {
    return this.context.view.plan.result.wording;
  }

  /** True if a call that needs approval pauses the run. */
  get pauses(): boolean {
    return this.context.session.options.approve === "later";
  }

  /** The names of the plan's tools that are not shown. A model may still call them, and then gets a refusal. */
  get unlisted(): string[] {
    const { view, tools } = this.context;
    const names = view.plan.entries.flatMap((entry) =>
      entry.source === "hosted" ? [] : (tools.of(entry)?.name ?? entry.wireName),
    );
    return [...new Set(names)].filter((name) => !this.#shownByName.has(name));
  }

  shownTool(name: string): ShownTool<Native> | undefined {
    return this.#shownByName.get(name);
  }

  /** True if a call by this name is for `dispatch`. False for a framework's tool that is shown, or a name to ignore. */
  answers(name: string): boolean {
    const shown = this.#shownByName.get(name);
    if (shown) return !shown.frameworkTool;
    // The session's gate knows the other spellings of a server's tool, and can say that a server is down.
    return this.context.session.options.servers !== undefined || this.unlisted.includes(name);
  }

  /** True if the `deny` or `ask` toggle names something that the model can call, but that is no tool of the plan. */
  stops(name: string): boolean {
    const source = { source: "dynamic", key: keyOf({ name }), server: "", rawName: name };
    const names = toolNames({ ...source, app: undefined, declared: undefined }, PLAIN_NAMESPACE, name);
    return this.context.view.plan.result.wouldStop({ names, wire: { namespace: undefined, name } });
  }

  /**
   * The tools that may be sent, of an MCP server that the provider connects to. An empty list leaves the server out.
   *
   * @param allowed The tools that the developer has listed, if any.
   */
  hostedServerTools(server: string, allowed?: readonly string[]): Promise<readonly string[] | "all"> {
    return this.ungated.ofServer(server, allowed);
  }

  /**
   * Adds an ungated call to the history. It must come from the model's response, and never from input messages.
   *
   * @param recordedAs The call under another name, if it is already recorded. A count that matches both counts it once.
   */
  async recordHosted(call: HostedCall, recordedAs?: HostedCall): Promise<void> {
    const tool = call.server === undefined ? this.context.tools.named(call.name) : undefined;
    await this.ungated.record(tool ?? call, recordedAs && keyOf(recordedAs));
  }

  /**
   * Says that ungated tools may run without a response that the adapter can read. They become unconfirmed.
   *
   * @param names The tools' names. If undefined, the server may have any tool.
   */
  noteUnwatched(names: readonly string[] | undefined, server?: string): void {
    this.ungated.noteUnwatched(names, server);
  }

  /**
   * Says that the conversation may have had calls which the messages do not show. It has an effect only on the plan of
   * a session's first request, and only if the session has no store and no saved state.
   */
  noteHiddenHistory(): void {
    if (!this.isHistoryKept) noteHiddenHistory(this.context.session, this.context.view.plan);
  }

  /** Marks an error in the result's text, for a framework whose error flag does not reach every model. */
  withErrorText(outcome: ToolOutput): ToolOutput {
    return withErrorText(outcome, this.wording);
  }
}
