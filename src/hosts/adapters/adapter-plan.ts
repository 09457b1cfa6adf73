// The logic that all framework adapters share. A framework accepts only plain function tools, and has tools of its own
// that the policy must cover too.
import type { ArgumentParser } from "../../core/plan/parsing";
import type { Wording } from "../../core/policy/wording";
import type { Caller, DynamicFunction, Step } from "../../core/step/types";
import type { ListedTool } from "../../providers/listed-tools";
import { isWebToolType } from "../../providers/request-tools";
import { toolOutputOf, withErrorText, type ToolOutput } from "../../providers/tool-output";
import type { ToolResult } from "../../providers/types";
import type { PlanView } from "../../runtime/session/judge";
import { ownNameOf } from "../../runtime/session/own-tools";
import type { Session } from "../../runtime/session/session";
import type { SessionCall, ToolContext } from "../../runtime/session/types";
import { SpecplanError } from "../../util/errors";
import { compact, type JsonObject } from "../../util/json";
import { quote } from "../../util/text";

/** One of the agent's own tools, as defined in its framework. */
export interface FrameworkTool<Native> extends Omit<DynamicFunction, "type" | "exposure"> {
  /** The framework's object for the tool. */
  readonly native: Native;
  /** True if scripts must not call the tool, because they would bypass a framework feature such as its approval. */
  readonly isDirectOnly?: boolean;
  /** The tool's type, if its calls never reach the session, for example because the provider runs it. */
  readonly hostedAs?: string;
}

/** A tool to list in the request. `frameworkTool` is set if it is one of the agent's own tools. */
export interface ShownTool<Native> extends ListedTool {
  readonly frameworkTool: FrameworkTool<Native> | undefined;
}

/** One call to one of the framework's tools. */
export interface FrameworkCall {
  /** Parses the arguments as the framework would. The call rules judge the output. */
  readonly parse: ArgumentParser["parse"];
  /**
   * Runs the tool with exactly `input`, which must not be parsed again.
   *
   * @param judged `input` as JSON.
   */
  run(input: unknown, context: ToolContext, judged: JsonObject): Promise<FrameworkOutput>;
}

export type FrameworkCallOf<Native> = (tool: Native, caller: Caller) => FrameworkCall;

export interface FrameworkOutput {
  /** The tool's output, in the form that the framework expects. */
  readonly output: unknown;
  /** The output as text or JSON. Undefined if the framework renders the output itself, which rules out truncation. */
  readonly plain: unknown;
}

/** The unchanged output of a framework's tool, or else a result from the session, such as a refusal. */
export type AdapterReply =
  | { readonly output: unknown; readonly outcome?: undefined }
  | { readonly result: ToolResult; readonly outcome: ToolOutput; readonly error: unknown };

function definitionOf(tool: FrameworkTool<unknown>): DynamicFunction {
  const { name, description, inputSchema, annotations, deferLoading, isDirectOnly, hostedAs } = tool;
  const exposure = isDirectOnly || hostedAs !== undefined ? "directModelOnly" : undefined;
  return compact({ name, description, inputSchema, annotations, deferLoading, exposure });
}

function withFrameworkTools(step: Step, tools: readonly DynamicFunction[]): Step {
  const taken = new Set(step.dynamicTools?.map(({ name }) => name));
  const duplicate = tools.find(({ name }) => taken.has(name));
  if (duplicate)
    throw new SpecplanError("invalid_call", `The session and the agent both have a tool ${quote(duplicate.name)}.`);
  const plain = { namespace_tools: false, custom_tools: false, tool_search: false };
  return {
    ...step,
    provider: { ...step.provider, api: step.provider?.api ?? "chat", ...plain },
    dynamicTools: [...(step.dynamicTools ?? []), ...tools],
  };
}

/**
 * The plan of one model request, as an adapter needs it: the tools to list, and a way to call them through the session.
 */
export class AdapterPlan<Native> {
  /** The tools to list, in an order that keeps the prompt cache valid. */
  readonly shown: readonly ShownTool<Native>[];
  readonly #frameworkTools: ReadonlyMap<string | undefined, FrameworkTool<Native>>;

  private constructor(
    private readonly session: Session,
    private readonly view: PlanView,
    tools: readonly FrameworkTool<Native>[],
  ) {
    // If two tools have the same name, the plan uses the first.
    this.#frameworkTools = new Map(tools.toReversed().map((tool) => [tool.name, tool]));
    this.shown = view.plan
      .tools()
      .map((listed) => ({ ...listed, frameworkTool: this.#frameworkTools.get(ownNameOf(listed.entry)) }))
      .filter(
        ({ name, frameworkTool: tool }) => tool?.hostedAs === undefined || this.#isSafeUnchecked(name, tool.hostedAs),
      );
  }

  static async create<Native>(session: Session, tools: readonly FrameworkTool<Native>[]): Promise<AdapterPlan<Native>> {
    if (typeof (session as Partial<Session> | undefined)?.planRequest !== "function")
      throw new SpecplanError("invalid_call", "An adapter takes a session, as createSession gives it.");
    const definitions = tools.map(definitionOf);
    return new AdapterPlan(session, await session.planRequest((step) => withFrameworkTools(step, definitions)), tools);
  }

  /**
   * True if a hosted tool may be listed. Its calls cannot be judged, and the policy's web search limits cannot be
   * applied to it, so it is listed only if the policy does not restrict it.
   */
  #isSafeUnchecked(name: string, type: string): boolean {
    const { plan } = this.view;
    const isSafe = plan.resolve({ name }).ok && (!isWebToolType(type) || plan.allowsAnyWebSearch);
    if (!isSafe) plan.warn(`${quote(name)} was left out: the policy limits it, but specplan cannot check its calls.`);
    return isSafe;
  }

  get wording(): Wording {
    return this.view.plan.result.wording;
  }

  /** The names of the plan's tools that are not listed. A model may still try to call them. */
  get unlisted(): string[] {
    return this.view.plan.entries.flatMap(({ listed, wireName }) => (listed ? [] : wireName));
  }

  /** True if the gate refuses every call to this name, whatever its arguments. */
  refuses(name: string): boolean {
    const resolution = this.view.plan.resolve({ name });
    return !resolution.ok && resolution.code !== "needs_authorize";
  }

  /** Sends a call through the session. `callOf` runs the tool if it is one of the framework's own. */
  async call(call: SessionCall, signal?: AbortSignal, callOf?: FrameworkCallOf<Native>): Promise<AdapterReply> {
    let direct: FrameworkOutput | undefined;
    const { result, error, isTruncated } = await this.session.dispatch(this.view, call, {
      signal,
      runnerOf: (entry, caller) => {
        const tool = this.#frameworkTools.get(ownNameOf(entry));
        if (!callOf || !tool || tool.hostedAs !== undefined) return undefined;
        const frameworkCall = callOf(tool.native, caller);
        return {
          parser: { schema: (tool.inputSchema ?? {}) as JsonObject, parse: frameworkCall.parse },
          async run(input, context, judged) {
            const ran = await frameworkCall.run(input, context, judged);
            if (caller !== "model") return ran.plain ?? ran.output;
            return (direct = ran).plain;
          },
        };
      },
    });
    if (direct && !isTruncated && error === undefined) return { output: direct.output };
    return { result, outcome: toolOutputOf(result, this.wording), error };
  }

  /** Marks an error in the result's text, for a framework whose error flag does not reach every model. */
  withErrorText(outcome: ToolOutput): ToolOutput {
    return withErrorText(outcome, this.wording);
  }
}
