import omit from "lodash/omit";
import { LimitExceededError, SpecplanError } from "../../util/errors";
import { isDeeperThan, type JsonObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { closed, OBJECT, STRING } from "../../util/validate";
import type { SearchCall } from "../../providers/types";
import { DENIAL_CODES, type ToolCall } from "../../core/plan/authorize";
import { attempt } from "../../runtime/planner/compare/plans";
import type { Plan } from "../../runtime/planner/plan";
import type { Call } from "../../core/plan/resolve";
import { acceptToggles } from "../../core/policy/toggles/checks";
import { CALL_KEYS, NAME_OF_CALL } from "../../core/step/schema";
import type { Decision } from "../http/telemetry";
import { tryToggles, type Occasion } from "./trial";

/** A request's step, and its plan under the release in force. */
export interface Asked extends Occasion {
  readonly plan: Promise<Plan>;
  readonly record: (call: Call, verdict: Decision) => void;
}

/** A route that plans `step` and then asks the plan something. */
export interface Question {
  readonly summary: string;
  readonly body: JsonObject;
  /** The keys of the answer, beside `revision`. */
  readonly answers: Readonly<Record<string, JsonObject>>;
  /** A person asks it, so its step is no traffic for a shadow. */
  readonly isInquiry?: boolean;
  answer(asked: Asked, body: JsonObject): Promise<object>;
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
    async answer(asked, body) {
      const plan = await asked.plan;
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
    isInquiry: true,
    answer: async ({ plan }, { tool, ...rest }) =>
      Object.keys(OF_CALL).some((key) => key in rest)
        ? (await plan).explainCall({ ...rest, name: tool as string })
        : (await plan).explain(tool as string),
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
    async answer(asked, { query, limit, call }) {
      const plan = await asked.plan;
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
    async answer({ plan, record }, given) {
      const call = given as unknown as ToolCall;
      const verdict = await (await plan).authorize(call);
      record(call, verdict);
      return verdict;
    },
  },
  "/v1/resolve": {
    summary: "The gate alone, for a host that shows no arguments. A refusal is an answer, with the status 200.",
    body: body(NAME_OF_CALL, ["name"]),
    answers: { ok: { type: "boolean" }, entry: ref("Entry"), code: STRING, message: STRING },
    async answer({ plan, record }, given) {
      const call = given as unknown as Call;
      const { resolution, reason } = (await plan).resolved(call);
      record(
        call,
        resolution.ok
          ? { decision: "allow", entry: resolution.entry, arguments: {} }
          : { decision: "deny", code: resolution.code, reason },
      );
      return resolution;
    },
  },
  "/v1/preview": {
    summary: "Plans the step with trial toggles above those in force, and says what they change. It saves nothing.",
    body: body({ toggles: OBJECT, tool: STRING }, ["toggles"]),
    answers: { plan: ref("Plan"), changes: listOf(OBJECT), explanation: OBJECT },
    isInquiry: true,
    async answer(asked, { toggles, tool }) {
      const inForce = await attempt(asked.plan);
      const trial = acceptToggles(toggles, asked.release.policy, "trial toggles");
      const { plan, changes } = await tryToggles(asked, inForce, trial);
      return tool === undefined ? { plan, changes } : { explanation: plan.explain(tool as string) };
    },
  },
};
