import omit from "lodash/omit";
import { comparePlans } from "../authoring/diff/compare-plans";
import { changedRules } from "../authoring/diff/changed-rules";
import { LimitExceededError, SpecplanError } from "../common/errors";
import { isDeeperThan, type JsonObject } from "../common/json";
import { LIMITS } from "../common/limits";
import { closed, OBJECT, STRING } from "../common/validate";
import type { SearchCall } from "../formats/types";
import { DENIAL_CODES, type ToolCall } from "../plan/authorize";
import type { Plan } from "../plan/plan";
import type { Planner } from "../plan/planner";
import type { Call } from "../plan/resolve";
import { releaseOf, type Release } from "../policy/store";
import { acceptToggles } from "../policy/toggles";
import { CALL_KEYS, NAME_OF_CALL } from "../step/schema";
import type { Telemetry } from "./telemetry";

/** What a request was planned with. */
export interface Planned {
  readonly planner: Planner;
  readonly plan: Plan;
  readonly release: Release;
  readonly step: unknown;
  readonly telemetry: Telemetry;
}

/** A route that plans `step` and then asks the plan something. */
export interface Question {
  readonly summary: string;
  readonly body: JsonObject;
  /** The keys of the answer, beside `revision`. */
  readonly answers: Readonly<Record<string, JsonObject>>;
  answer(planned: Planned, body: JsonObject): object | Promise<object>;
}

const body = (properties: Record<string, JsonObject>, required: string[] = []): JsonObject =>
  closed({ step: OBJECT, revision: STRING, ...properties }, ["step", ...required]);
const ref = (name: string): JsonObject => ({ $ref: `#/components/schemas/${name}` });
const listOf = (items: JsonObject): JsonObject => ({ type: "array", items });

const OF_CALL = omit(CALL_KEYS, "name");

export const QUESTIONS: Readonly<Record<string, Question>> = {
  "/v1/apply": {
    summary: "Merges the plan into a provider's request, and mends its history and tool_choice to fit.",
    body: body({ request: OBJECT }, ["request"]),
    answers: { request: OBJECT, warnings: listOf(ref("Warning")) },
    answer({ plan }, body) {
      // A request holds schemas, which may be as deep as a tool's definition.
      if (isDeeperThan(body.request, 2 * LIMITS.depth))
        throw new LimitExceededError("The request", 2 * LIMITS.depth, "levels of nesting");
      const { request, warnings } = plan.apply(body.request as JsonObject);
      return { request, warnings: [...plan.warnings, ...warnings] };
    },
  },
  "/v1/explain": {
    summary: "Says why a tool is where it is. With any key of a call, it says how that call is decided.",
    body: body({ tool: STRING, ...OF_CALL }, ["tool"]),
    answers: {
      matches: listOf(ref("Entry")),
      suggestions: listOf(STRING),
      verdict: OBJECT,
      steps: listOf(OBJECT),
      text: STRING,
    },
    answer: ({ plan }, { tool, ...rest }) =>
      Object.keys(OF_CALL).some((key) => key in rest)
        ? plan.explainCall({ ...rest, name: tool as string })
        : plan.explain(tool as string),
  },
  "/v1/search": {
    summary: "Searches the deferred tools by a query, or answers the model's own search call.",
    body: body({ query: STRING, limit: { type: "integer" }, call: OBJECT }),
    answers: {
      entries: listOf(ref("Entry")),
      leftOff: listOf(ref("Entry")),
      unavailable: listOf(OBJECT),
      reply: OBJECT,
      loadedTools: listOf(STRING),
    },
    answer({ plan }, { query, limit, call }) {
      if ((query === undefined) === (call === undefined))
        throw new SpecplanError("invalid_call", 'Give either "query" or "call".');
      if (call !== undefined) return plan.answerSearch(call as SearchCall);
      return {
        entries: plan.search(query as string, { limit: limit as number | undefined }),
        unavailable: plan.result.unavailable,
      };
    },
  },
  "/v1/authorize": {
    summary: "Decides one call: by the gate, the tool's schema and the call rules. A denial has the status 200.",
    body: body(CALL_KEYS, ["name"]),
    answers: {
      decision: { enum: ["allow", "ask", "deny"] },
      entry: ref("Entry"),
      arguments: { ...OBJECT, description: "Run the tool with these, and no others." },
      code: { enum: DENIAL_CODES },
      message: { ...STRING, description: "For the model." },
      reason: ref("Reason"),
    },
    async answer({ plan, telemetry }, given) {
      const call = given as unknown as ToolCall;
      const verdict = await plan.authorize(call);
      telemetry.decided(plan.revision, call, verdict);
      return verdict;
    },
  },
  "/v1/resolve": {
    summary: "The gate alone, for a host that shows no arguments. A refusal is an answer, with the status 200.",
    body: body(NAME_OF_CALL, ["name"]),
    answers: { ok: { type: "boolean" }, entry: ref("Entry"), code: STRING, message: STRING },
    answer: ({ plan }, call) => plan.resolve(call as unknown as Call),
  },
  "/v1/preview": {
    summary: "Plans the step with trial toggles above those in force, and says what they change. It saves nothing.",
    body: body({ toggles: OBJECT, tool: STRING }, ["toggles"]),
    answers: { plan: ref("Plan"), changes: listOf(OBJECT), explanation: OBJECT },
    async answer({ planner, plan, release, step }, { toggles, tool }) {
      const trial = releaseOf(release.policy, [
        release.toggles,
        acceptToggles(toggles, release.policy, "trial toggles"),
      ]);
      const tried = await planner.preview(trial, step);
      if (tool !== undefined) return { explanation: tried.explain(tool as string) };
      return {
        plan: tried,
        changes: comparePlans(plan, tried, new Set(changedRules(release, trial).map(({ rule }) => rule.name)), true),
      };
    },
  },
};
