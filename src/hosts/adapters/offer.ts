// What the adapters share. A framework takes plain functions, and has tools of its own.
import { SpecplanError } from "../../util/errors";
import { compact, type JsonObject } from "../../util/json";
import { quote } from "../../util/text";
import { outcomeOf, withErrorInWords, type Outcome } from "../../providers/outcome";
import type { ToolResult } from "../../providers/types";
import type { ListedTool } from "../../providers/listed-tools";
import type { Wording } from "../../core/policy/wording";
import type { View } from "../../runtime/session/dispatcher";
import { ownNameOf } from "../../runtime/session/own-tools";
import type { Session } from "../../runtime/session/session";
import type { SessionCall, ToolContext } from "../../runtime/session/types";
import type { DynamicFunction, Step } from "../../core/step/types";

/** A tool that the agent had before it had a policy. */
export interface FrameworkTool<Native> extends Omit<DynamicFunction, "type" | "exposure"> {
  readonly native: Native;
  /** A script cannot call it, since the framework has a part in its calls that a script would go around. */
  readonly isDirectOnly?: boolean;
  /** Set if its calls never come to the session, as when the provider runs it. */
  readonly hostedAs?: string;
}

/** A tool for the request. */
export interface Shown<Native> extends ListedTool {
  readonly own: FrameworkTool<Native> | undefined;
}

/** Runs one of the framework's tools. */
export type Run<Native> = (tool: Native, args: JsonObject, context: ToolContext) => Promise<Ran>;

export interface Ran {
  /** As the framework takes it. */
  readonly output: unknown;
  /** The text or JSON in it. Undefined if the framework has its own way to show it, and it cannot be cut. */
  readonly plain: unknown;
}

/** What one of the framework's tools gave, or else the session's own answer. */
export type Reply =
  | { readonly output: unknown; readonly outcome?: undefined }
  | { readonly result: ToolResult; readonly outcome: Outcome; readonly error: unknown };

const isWebSearch = (type: string): boolean => /(web|google)_?search/i.test(type);

function definitionOf(tool: FrameworkTool<unknown>): DynamicFunction {
  const { name, description, inputSchema, annotations, deferLoading, isDirectOnly, hostedAs } = tool;
  const exposure = isDirectOnly || hostedAs !== undefined ? "directModelOnly" : undefined;
  return compact({ name, description, inputSchema, annotations, deferLoading, exposure });
}

function adapted(step: Step, tools: readonly DynamicFunction[]): Step {
  const taken = new Set(step.dynamicTools?.map(({ name }) => name));
  const twice = tools.find(({ name }) => taken.has(name));
  if (twice)
    throw new SpecplanError("invalid_call", `The session and the agent both have a tool ${quote(twice.name)}.`);
  const plain = { namespace_tools: false, custom_tools: false, tool_search: false };
  return {
    ...step,
    provider: { ...step.provider, api: step.provider?.api ?? "chat", ...plain },
    dynamicTools: [...(step.dynamicTools ?? []), ...tools],
  };
}

/** The tools of one model request, and the way for calls to them. */
export class Offer<Native> {
  /** In the order that keeps the prompt cache. */
  readonly shown: readonly Shown<Native>[];
  readonly #own: ReadonlyMap<string | undefined, FrameworkTool<Native>>;

  private constructor(
    private readonly session: Session,
    private readonly view: View,
    tools: readonly FrameworkTool<Native>[],
  ) {
    // Of two namesakes, the plan takes the first.
    this.#own = new Map(tools.toReversed().map((tool) => [tool.name, tool]));
    this.shown = view.plan
      .tools()
      .map((listed) => ({ ...listed, own: this.#own.get(ownNameOf(listed.entry)) }))
      .filter(({ name, own }) => own?.hostedAs === undefined || this.#needsNoGate(name, own.hostedAs));
  }

  static async make<Native>(session: Session, tools: readonly FrameworkTool<Native>[]): Promise<Offer<Native>> {
    if (typeof (session as Partial<Session> | undefined)?.show !== "function")
      throw new SpecplanError("invalid_call", "An adapter takes a session, as createSession gives it.");
    const definitions = tools.map(definitionOf);
    return new Offer(session, await session.show((step) => adapted(step, definitions)), tools);
  }

  /** Its calls cannot be judged, and no limit of the policy's can be set on a web search. */
  #needsNoGate(name: string, type: string): boolean {
    const { plan } = this.view;
    const isSafe = plan.resolve({ name }).ok && (!isWebSearch(type) || plan.leavesSearchAlone);
    if (!isSafe) plan.warn(`${quote(name)} was left out: the policy limits it, and its calls pass no gate.`);
    return isSafe;
  }

  get wording(): Wording {
    return this.view.plan.result.wording;
  }

  /** Each name by which a model may call a tool of the plan that it was not shown. */
  get unlisted(): string[] {
    return this.view.plan.entries.flatMap(({ listed, wireName }) => (listed ? [] : wireName));
  }

  /** Whether the gate would turn a call to this name away, whatever its arguments. */
  refuses(name: string): boolean {
    const resolution = this.view.plan.resolve({ name });
    return !resolution.ok && resolution.code !== "needs_authorize";
  }

  async call(call: SessionCall, signal?: AbortSignal, run?: Run<Native>): Promise<Reply> {
    let direct: Ran | undefined;
    const { result, error, isCut } = await this.session.dispatch(this.view, call, {
      signal,
      runnerOf: (entry) => {
        const tool = this.#own.get(ownNameOf(entry));
        if (!run || !tool || tool.hostedAs !== undefined) return undefined;
        return async (args, context) => {
          const ran = await run(tool.native, args, context);
          if (context.caller !== "model") return ran.plain ?? ran.output;
          return (direct = ran).plain;
        };
      },
    });
    if (direct && !isCut && error === undefined) return { output: direct.output };
    return { result, outcome: outcomeOf(result, this.wording), error };
  }

  /** For a framework whose mark for an error does not reach every model. */
  inWords(outcome: Outcome): Outcome {
    return withErrorInWords(outcome, this.wording);
  }
}
