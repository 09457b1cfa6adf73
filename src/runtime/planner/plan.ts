import { FormatMismatchError, SpecplanError } from "../../util/errors";
import { deepFreeze } from "../../util/json";
import { quote } from "../../util/text";
import {
  toolsOn,
  type DenyMatch,
  type PlannedTool,
  type PlanResult,
  type ServerState,
  type Warning,
} from "../../core/engine";
import { FORMATS } from "../../providers";
import { applyPlan, type Applied } from "../../providers/apply";
import { describe } from "../../core/plan/describe";
import { copyRequest } from "../../providers/format";
import { KnownTools } from "../../providers/known-tools";
import type * as Wire from "../../providers/types";
import { leavesSearchAlone } from "../../providers/web-search";
import type { Api } from "../../core/step/types";
import { answerSearch, foundBy, readQuestion, type Found, type SearchAnswer } from "../../providers/answer-search";
import { Authorizer, type Resolved, type ToolCall, type Verdict } from "../../core/plan/authorize";
import { churnBetween, type Churn, type Snapshot } from "../../providers/churn";
import { costOf, type Cost } from "../../providers/cost";
import { entryOf, type Entry } from "../../core/plan/entries";
import { explain, type Explanation } from "../../core/plan/explain";
import { explainCall, type CallExplanation } from "../../core/plan/explain-call";
import { listedTools, type ListedTool } from "../../providers/listed-tools";
import { nestedTools, type NestedTool } from "../../core/plan/nested";
import type { Call, Resolution } from "../../core/plan/resolve";
import { limitOf, Search, type Matches, type Query, type Ranker } from "../../core/plan/search";
import { callsIn, readCall, repliesTo } from "../../providers/turn";
import type { ContentCaches } from "./content-caches";

/** A plan as JSON. */
export interface PlanJson {
  readonly revision: string;
  /** A plan that an earlier release saved has none. */
  readonly scoped?: readonly string[];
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
  "scoped",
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
export interface Shared {
  readonly caches: ContentCaches;
  readonly ranker: Ranker | undefined;
  /** For warnings that a caller has no other way to see. */
  warn(message: string): void;
}

/** What is known of a request once a plan for this API is in it. */
type WithTools<A extends Api> = A extends "gemini"
  ? Wire.GeminiRequest & { config?: Wire.GeminiRequest }
  : Pick<Wire.Requests[A], "tools">;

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
  /** The names of the scoped toggles that applied to its step. */
  readonly scoped: readonly string[];
  readonly #result: PlanResult;
  readonly #shared: Shared;
  #entries: readonly Entry[] | undefined;
  #request: object | undefined;
  #known: KnownTools | undefined;
  #byTool: ReadonlyMap<PlannedTool, Entry> | undefined;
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
  constructor(result: PlanResult, shared: Shared) {
    this.#result = result;
    this.#shared = shared;
    this.revision = result.revision;
    this.scoped = result.scoped;
    this.api = result.api;
    Object.defineProperties(this, Plan.#LAZY);
    this.loadedTools = result.loadedTools;
    this.servers = result.servers;
    this.denyMatches = result.denyMatches;
    Object.freeze(this);
  }

  /** `ALL_TOOLS` for a sandbox, with declarations. */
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
    this.#expect(api);
    return copyRequest(this.#written);
  }

  /** It is kept, so only a copy may leave the plan. */
  get #written(): object {
    return (this.#request ??= FORMATS[this.api].request(this.#result));
  }

  #expect(api: Api | undefined): void {
    if (api === undefined || api === this.api) return;
    throw new FormatMismatchError(
      `This plan is for the ${this.api} API, not ${quote(api)}. Names and limits depend on the API, so set provider.api in the step.`,
    );
  }

  /**
   * A copy of the request with the plan's tools merged in, and with its history and `tool_choice` mended to fit them.
   * Tools of the request that the plan knows nothing of stay. What `apply` would warn of is a process warning, once.
   *
   * @example
   * const response = await openai.responses.create(plan.applyTo({ model, input }));
   */
  applyTo<T extends object>(request: T): T;
  applyTo<T extends object, A extends Api>(request: T, api: A): T & WithTools<A>;
  applyTo(given: object, api?: Api): object {
    this.#expect(api);
    const { request, warnings } = this.apply(given);
    for (const { message } of warnings) this.warn(message);
    return request;
  }

  /** The same request, with warnings of what had to change in it and of what may still fail. */
  apply<T extends object>(request: T): Applied<T> {
    return applyPlan(request, this.request(), this.#result, this.#knownTools) as Applied<T>;
  }

  get #knownTools(): KnownTools {
    return (this.#known ??= new KnownTools(this.#result));
  }

  /** Whether a caller's own web search is none of the policy's business. @internal */
  get leavesSearchAlone(): boolean {
    return leavesSearchAlone({ result: this.#result, known: this.#knownTools });
  }

  /** A process warning, once for each planner. @internal */
  warn(message: string): void {
    this.#shared.warn(message);
  }

  /** The listed tools in the order of the request, for no API in particular. Hosted ones are left out. */
  tools(): ListedTool[] {
    return listedTools(this.#written, this.#result, this.entries);
  }

  /** The calls in a response that the host is to run. */
  calls(response: object): Wire.ModelCall[] {
    return callsIn(response, this.#result);
  }

  /**
   * The API's own items that answer one turn's calls, with images as images and errors marked.
   *
   * @param api Names the API for the type checker. The wrong one is `format_mismatch`.
   * @example
   * messages.push(...plan.replies([{ call, result: await servers.call(entry, args) }], "anthropic"));
   */
  replies<A extends Api = "responses">(answers: readonly Wire.Answer[], api?: A): Wire.Replies[A][] {
    this.#expect(api);
    return repliesTo(answers, this.#result) as Wire.Replies[A][];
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

  /** The searchable tools that best match by BM25, those that the query names first. The limit is 8, or all that it names. */
  search(query: string, options: { readonly limit?: number } = {}): Entry[] {
    const asked = this.#searcher.query(query, options.limit);
    return this.#best(asked, this.#searcher.matches(asked));
  }

  /** The same by the planner's `search` function, if it has one. */
  async find(query: string, options: { readonly limit?: number } = {}): Promise<Entry[]> {
    const asked = this.#searcher.query(query, options.limit);
    return this.#best(asked, await this.#ranked(asked));
  }

  #best(query: Query, matches: Matches): Entry[] {
    return matches.all.slice(0, limitOf(query, matches)).map(this.#entryOf);
  }

  async #ranked(query: Query): Promise<Matches> {
    const { ranker } = this.#shared;
    return ranker ? this.#searcher.ranked(query, ranker, this.#entryOf) : this.#searcher.matches(query);
  }

  get #searcher(): Search {
    return (this.#search ??= new Search(toolsOn(this.#result, "searchable"), this.#result.wording, (tools) =>
      this.#shared.caches.searchIndex(tools),
    ));
  }

  readonly #entryOf = (tool: PlannedTool): Entry =>
    (this.#byTool ??= new Map(this.#result.tools.map((each, at) => [each, this.entries[at]!]))).get(tool)!;

  /** Answers the model's search call. Bad arguments get a reply that says so, not an exception. */
  answerSearch(call: Wire.ResponsesSearchCall): SearchAnswer<Wire.ResponsesSearchReply>;
  answerSearch(call: Wire.ResponsesFunctionCall): SearchAnswer<Wire.ResponsesFunctionReply>;
  answerSearch(call: Wire.ChatSearchCall): SearchAnswer<Wire.ChatSearchReply>;
  answerSearch(call: Wire.AnthropicSearchCall): SearchAnswer<Wire.AnthropicSearchReply>;
  answerSearch(call: Wire.ModelCall): SearchAnswer;
  answerSearch(call: Wire.GeminiSearchCall): SearchAnswer<Wire.GeminiReply>;
  answerSearch(call: Wire.SearchCall): SearchAnswer;
  answerSearch(given: Wire.SearchCall | Wire.ModelCall): SearchAnswer {
    const call = readCall(given, this.#result);
    const question = readQuestion(call.arguments, this.#result, this.#searcher);
    const found = foundBy(question, question.query && this.#searcher.matches(question.query), this.#result);
    return answerSearch(call, found, this.#result, this.#entryOf);
  }

  /** The same by the planner's `search` function, if it has one. */
  async answerFind(given: Wire.SearchCall | Wire.ModelCall): Promise<SearchAnswer> {
    const call = readCall(given, this.#result);
    return answerSearch(call, await this.found(call.arguments), this.#result, this.#entryOf);
  }

  /** What a search with these arguments finds, for no API in particular. @internal */
  async found(args: unknown): Promise<Found> {
    const question = readQuestion(args, this.#result, this.#searcher);
    return foundBy(question, question.query && (await this.#ranked(question.query)), this.#result);
  }

  get #authorizer(): Authorizer {
    return (this.#calls ??= new Authorizer(this.#result, this.entries, (spec) =>
      this.#shared.caches.schemaCheck(spec),
    ));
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
   * by a rule, or would bind or rename an argument, this refuses with `needs_authorize`.
   */
  resolve(call: Call): Resolution {
    return this.resolved(call).resolution;
  }

  /** The same with its rule, for a log. @internal */
  resolved(call: Call): Resolved {
    return this.#authorizer.resolve(call);
  }

  /** Whether the listed tools differ from those of an earlier plan, or of its JSON, and why. */
  changesSince(previous: Plan | PlanJson): Churn {
    const snapshot = (plan: Plan): Snapshot => ({
      revision: plan.revision,
      api: plan.api,
      request: plan.request(),
      entries: plan.entries,
      servers: plan.servers,
    });
    return churnBetween(previous instanceof Plan ? snapshot(previous) : previous, snapshot(this));
  }

  /** @internal */
  get result(): PlanResult {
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
