// The plan of one model request, as the SDK's tools and settings.
import mapValues from "lodash/mapValues";
import { isObject, isStringArray, own, withoutKeys, type JsonObject } from "../../../util/json";
import { agentTool } from "./agent-tool";
import { Calls } from "./calls";
import { hasOwnSearch } from "./describe";
import { hostedServerCallOf, limitedServerArgs, serverLabelOf, withLimitedServers } from "./hosted-servers";
import { replaced } from "./replaced-options";
import type { ModelRequest, Plan, ResponsePart, SdkTool, Settings } from "./sdk-types";
import { sessionTool } from "./session-tool";

const CUT_OFF_REASONS = new Set<string | undefined>(["length", "content-filter", "error"]);

export class Step {
  readonly calls: Calls;
  /** The tools that the model gets, in order. */
  readonly shown = new Map<string, SdkTool>();
  /** The tools that the model does not get. If it calls one, the refusal says why and what to do. */
  readonly unlisted = new Map<string, SdkTool>();

  private constructor(
    readonly plan: Plan,
    private readonly settings: Settings,
  ) {
    this.calls = new Calls(plan, settings.abortSignal);
  }

  /** @param settings The run's settings, with the changes that `prepareStep` made. */
  static async create(plan: Plan, settings: Settings): Promise<Step> {
    const step = new Step(plan, settings);
    for (const shown of plan.shown) {
      const { name, frameworkTool } = shown;
      const changes = frameworkTool && (await step.#changesTo(name, frameworkTool.native));
      if (!frameworkTool) step.shown.set(name, sessionTool(name, step.calls, settings));
      else if (changes) step.shown.set(name, agentTool(shown, step.calls, changes));
    }
    for (const name of plan.unlisted)
      if (!step.shown.has(name)) step.unlisted.set(name, sessionTool(name, step.calls, settings));
    return step;
  }

  /** Undefined for a hosted MCP server of which the policy allows no tool. */
  async #changesTo(name: string, tool: SdkTool): Promise<SdkTool | undefined> {
    // The session's search has loaded this tool, which ai 7 would hide again.
    const loaded = tool.deferLoading && !hasOwnSearch(this.settings) ? { deferLoading: false } : {};
    const label = serverLabelOf(name, tool);
    if (label === undefined) return loaded;
    const args = await limitedServerArgs(this.plan, label, tool.args ?? {});
    return args && { ...loaded, args };
  }

  /** The tool choice, repaired so that it forces no tool that the model does not get. */
  get toolChoice(): Settings["toolChoice"] {
    const { toolChoice, tools } = this.settings;
    if (typeof toolChoice === "object") return this.shown.has(toolChoice.toolName) ? toolChoice : "none";
    const hasLostAll = this.shown.size === 0 && Object.keys(tools ?? {}).length > 0;
    return toolChoice === "required" && hasLostAll ? "auto" : toolChoice;
  }

  /** Applies the plan to the provider's options, which can add MCP servers and can hold a tool choice. */
  async prepareRequest(request: ModelRequest): Promise<ModelRequest> {
    if (request.tools?.some(({ name }) => !this.shown.has(name))) throw replaced("tools");
    this.calls.beginResponse(request.abortSignal);
    if (!request.providerOptions) return request;

    let { toolChoice } = request;
    const providerOptions: Record<string, JsonObject> = mapValues(request.providerOptions, (options) => {
      const { allowedTools: choice } = isObject(options) ? options : ({} as JsonObject);
      if (!isObject(choice) || !isStringArray(choice.toolNames)) return options;
      const toolNames = choice.toolNames.filter((name) => !this.#isWithheld(name));
      if (toolNames.length > 0) return { ...options, allowedTools: { ...choice, toolNames } };
      toolChoice = { type: "none" };
      return withoutKeys(options, ["allowedTools"]);
    });
    for (const [provider, options] of Object.entries(providerOptions))
      if (isObject(options)) providerOptions[provider] = await withLimitedServers(this.plan, options);
    return { ...request, toolChoice, providerOptions };
  }

  #isWithheld(name: string): boolean {
    return !this.shown.has(name) && (this.unlisted.has(name) || !!own(this.settings.tools ?? {}, name));
  }

  /** Reads a part of the model's response before the SDK does. */
  async readPart(part: ResponsePart): Promise<void> {
    const { type, toolCallId: id = "", toolName: name = "", finishReason } = part;
    if (type === "finish") {
      const reason = typeof finishReason === "object" ? finishReason.unified : finishReason;
      if (CUT_OFF_REASONS.has(reason)) await this.calls.cutOff();
    }
    if (type === "tool-call") this.calls.noteSent(id, part.input ?? "");
    if (type !== "tool-result" && !(type === "tool-call" && part.providerExecuted)) return;

    const serverCall = hostedServerCallOf(name, part.providerMetadata, part.result);
    if (!serverCall) {
      if (type === "tool-call" && this.shown.has(name)) await this.calls.recordHosted(id, { name });
      return;
    }
    await this.calls.recordHosted(id, serverCall);
    // A rule may also name the provider's MCP tool as a whole.
    for (const [toolName, tool] of this.shown)
      if (serverLabelOf(toolName, tool) === serverCall.server)
        await this.calls.recordHosted(id, { name: toolName }, serverCall);
  }
}
