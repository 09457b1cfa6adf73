import { FormatMismatchError, SpecplanError } from "../common/errors";
import { deepFreeze, isObject } from "../common/json";
import { quote } from "../common/text";
import {
  toolsOn,
  type Core,
  type DenyMatch,
  type PlannedTool,
  type Result,
  type ServerState,
  type Warning,
} from "../engine";
import { FORMATS } from "../formats";
import { describe } from "../formats/describe";
import { copyRequest } from "../formats/format";
import type * as Wire from "../formats/types";
import type { Api } from "../step/types";
import { answerSearch, type SearchAnswer } from "./answer-search";
import { Authorizer, type ToolCall, type Verdict } from "./authorize";
import { churnBetween, type Churn, type Snapshot } from "./churn";
import { costOf, type Cost } from "./cost";
import { entryOf, type Entry } from "./entries";
import { explain, type Explanation } from "./explain";
import { explainCall, type CallExplanation } from "./explain-call";
import { nestedTools, type NestedTool } from "./nested";
import type { Call, Resolution } from "./resolve";
import { Search } from "./search";

/** A plan as JSON. */
export interface PlanJson {
  readonly revision: string;
  readonly api: Api;
  readonly request: Wire.Requests[Api];
  readonly entries: readonly Entry[];
  readonly nested: readonly NestedTool[];
  readonly loadedTools: readonly string[];
  readonly servers: readonly ServerState[];
  readonly denyMatches: readonly DenyMatch[];
  readonly warnings: readonly Warning[];
  readonly cost: Cost;
}

export const PLAN_KEYS: readonly (keyof PlanJson)[] = [
  "revision",
  "api",
  "request",
  "entries",
  "nested",
  "loadedTools",
  "servers",
  "denyMatches",
  "warnings",
  "cost",
];

/** What plans have in common. @internal */
type Shared = Pick<Core["catalogs"], "searchIndex" | "schemaCheck">;

/** The tools of one model request, and the reason for each tool's fate. It never changes. */
export class Plan {
  readonly api: Api;
  /** Every tool that was offered, refused ones too, in the registry's order. */
  declare readonly entries: readonly Entry[];
  declare readonly warnings: readonly Warning[];
  /** The step's `loadedTools`, less those that have gone or been denied. */
  readonly loadedTools: readonly string[];
  readonly servers: readonly ServerState[];
  /** What each glob of the kill switch matched. */
  readonly denyMatches: readonly DenyMatch[];
  /** A hash of the rules and toggle files that made it. */
  readonly revision: string;
  readonly #result: Result;
  readonly #shared: Shared;
  #entries: readonly Entry[] | undefined;
  #request: object | undefined;
  #calls: Authorizer | undefined;
  #search: Search | undefined;
  #nested: readonly NestedTool[] | undefined;
  #cost: Cost | undefined;

  /** These are built when they are asked for. They are still a plan's own keys, which a spread copies. */
  static readonly #LAZY: PropertyDescriptorMap = {
    entries: {
      enumerable: true,
      get(this: Plan) {
        return (this.#entries ??= Object.freeze(this.#result.tools.map(entryOf)));
      },
    },
    warnings: {
      enumerable: true,
      get(this: Plan) {
        return this.#result.warnings();
      },
    },
  };

  /** @internal */
  constructor(result: Result, shared: Shared) {
    this.#result = result;
    this.#shared = shared;
    this.revision = result.revision;
    this.api = result.api;
    Object.defineProperties(this, Plan.#LAZY);
    this.loadedTools = result.loadedTools;
    this.servers = result.servers;
    this.denyMatches = result.denyMatches;
    Object.freeze(this);
  }

  /** `ALL_TOOLS` for the host's sandbox, with declarations. */
  get nested(): readonly NestedTool[] {
    return (this.#nested ??= deepFreeze(nestedTools(this.#result)));
  }

  /** Bytes and estimated tokens, listed against offered. */
  get cost(): Cost {
    return (this.#cost ??= costOf(this.#result));
  }

  /**
   * The plan's part of a request. The list and its items are the caller's to change; the schemas in them are frozen.
   *
   * @param api Names the API for the type checker. The wrong one is `format_mismatch`.
   */
  request<A extends Api = "responses">(api?: A): Wire.Requests[A] {
    if (api !== undefined && api !== this.api) {
      throw new FormatMismatchError(
        `This plan is for the ${this.api} API, not ${quote(api)}. Names and limits depend on the API, so set provider.api in the step.`,
      );
    }
    return copyRequest((this.#request ??= FORMATS[this.api].request(this.#result)));
  }

  /**
   * A copy of the request with the plan's tools merged in. Search results in the conversation that name a tool which
   * this plan lacks are removed. Tools of the request that the plan knows nothing of stay.
   *
   * @example
   * const response = await openai.responses.create(plan.applyTo({ model, input }));
   */
  applyTo<T extends object>(request: T): T;
  applyTo<T extends object, A extends Api>(request: T, api: A): T & Pick<Wire.Requests[A], "tools">;
  applyTo(request: object, api?: Api): object {
    if (!isObject(request)) throw new SpecplanError("invalid_call", "applyTo takes a request, which is an object.");
    const foreignKey = this.api === "responses" ? "messages" : "input";
    if (foreignKey in request)
      throw new FormatMismatchError(
        `This plan is for the ${this.api} API, whose requests have no "${foreignKey}". Set provider.api in the step.`,
      );
    return FORMATS[this.api].applyTo(request, this.request(api), this.#result);
  }

  /** A registered tool's description and schema as the model gets them, for an SDK that wants every tool up front. */
  definitionOf(entry: Entry): { description: string; parameters: Record<string, unknown> } {
    const tool = this.#result.tools[this.entries.indexOf(entry)];
    if (tool?.status !== "registered")
      throw new SpecplanError("invalid_call", "definitionOf takes a registered entry of this plan.");
    return { description: describe(tool, this.#result), parameters: tool.parameters };
  }

  /** Says why a tool is where it is. It takes any name that the tool goes by, a glob, or a server's name. */
  explain(tool: string): Explanation {
    return explain(tool, this.#result);
  }

  /** The searchable tools that best match, those that the query names first. The limit is 8 by default. */
  search(query: string, options: { readonly limit?: number } = {}): Entry[] {
    return this.#searcher.find(query, options.limit).map(this.#entryOf);
  }

  get #searcher(): Search {
    return (this.#search ??= new Search(toolsOn(this.#result, "searchable"), this.#result.wording, (tools) =>
      this.#shared.searchIndex(tools),
    ));
  }

  readonly #entryOf = (tool: PlannedTool): Entry => this.entries[this.#result.tools.indexOf(tool)]!;

  /** Answers the model's search call. Bad arguments get a reply that says so, not an exception. */
  answerSearch(call: Wire.ResponsesSearchCall): SearchAnswer<Wire.ResponsesSearchReply>;
  answerSearch(call: Wire.ResponsesFunctionCall): SearchAnswer<Wire.ResponsesFunctionReply>;
  answerSearch(call: Wire.ChatSearchCall): SearchAnswer<Wire.ChatSearchReply>;
  answerSearch(call: Wire.AnthropicSearchCall): SearchAnswer<Wire.AnthropicSearchReply>;
  answerSearch(call: Wire.SearchCall): SearchAnswer;
  answerSearch(call: Wire.SearchCall): SearchAnswer {
    return answerSearch(call, this.#result, this.#searcher, this.#entryOf);
  }

  get #authorizer(): Authorizer {
    return (this.#calls ??= new Authorizer(this.#result, this.entries, (spec) => this.#shared.schemaCheck(spec)));
  }

  /**
   * Decides one call: by the gate, the tool's schema and the call rules. Bad arguments get a denial, not an exception.
   *
   * @example
   * const verdict = await plan.authorize({ name: call.name, arguments: call.input });
   * if (verdict.decision === "deny") return verdict.message;
   * if (verdict.decision === "ask" && !(await approve(verdict))) return "It was not approved.";
   * return run(verdict.entry, verdict.arguments);
   */
  async authorize(call: ToolCall): Promise<Verdict> {
    return (await this.#authorizer.decide(call)).verdict;
  }

  /** The same verdict, with each rule's line and the arguments that it read. */
  explainCall(call: ToolCall): Promise<CallExplanation> {
    return explainCall(call, this.#authorizer, this.#result);
  }

  /**
   * The gate alone: a call passes only on a surface that this plan gave the tool. Where `authorize` could stop the call
   * by a rule, or would bind an argument, this refuses with `needs_authorize`.
   */
  resolve(call: Call): Resolution {
    return this.#authorizer.resolve(call);
  }

  /** Whether the listed tools differ from those of an earlier plan, or of its JSON, and why. */
  changesSince(previous: Plan | PlanJson): Churn {
    const snapshot = (plan: Plan): Snapshot => ({
      revision: plan.revision,
      request: plan.request(),
      entries: plan.entries,
      servers: plan.servers,
    });
    return churnBetween(previous instanceof Plan ? snapshot(previous) : previous, snapshot(this));
  }

  /** @internal */
  get result(): Result {
    return this.#result;
  }

  toJSON(): PlanJson {
    return partOf(this, PLAN_KEYS) as PlanJson;
  }
}

/** Some keys of a plan's JSON. The others are not worked out. */
export function partOf(plan: Plan, keys: readonly (keyof PlanJson)[]): Partial<PlanJson> {
  return Object.fromEntries(keys.map((key) => [key, key === "request" ? plan.request() : plan[key]]));
}
