// The turns of a conversation in a policy test: their schema, and the mistakes that show before they run.
import { outputFromError } from "../../runtime/session/executor";
import { outputFromValue } from "../../runtime/session/results";
import type { Problem } from "../../util/diagnostics";
import { DURATION_EXAMPLES, parseDuration } from "../../util/duration";
import type { JsonObject, JsonPath } from "../../util/json";
import { quote } from "../../util/text";
import { BOOLEAN, closed, listOf, STRING, STRINGS } from "../../util/validate";
import { EXPECTED_CALL_KEYS, type ExpectedCall } from "./expected-calls";
import { resultContains } from "./result-copies";

export interface CallTurn extends ExpectedCall {
  readonly result?: unknown;
  readonly error?: string;
  readonly approved?: boolean;
  readonly resultHas?: readonly string[];
  readonly resultLacks?: readonly string[];
  readonly withheld?: boolean;
  readonly labels?: readonly string[];
}

export type Turn =
  | CallTurn
  | { readonly user: string }
  | { readonly wait: string }
  | { readonly newConversation: true; readonly step?: unknown };

const TEXTS = { ...listOf({ ...STRING, minLength: 1 }), minItems: 1 };

const CALL_TURN_KEYS = {
  ...EXPECTED_CALL_KEYS,
  result: { description: "What the tool returns, if the call runs: any JSON value, or an MCP result." },
  error: { ...STRING, description: "The message that the tool throws, if the call runs." },
  approved: { ...BOOLEAN, description: 'True if a person approves the call. Otherwise an "ask" call does not run.' },
  resultHas: { ...TEXTS, description: "Strings that the model must get." },
  resultLacks: { ...TEXTS, description: "Strings of the tool's result that no copy of the model's result may have." },
  withheld: { ...BOOLEAN, description: "Whether the result must be withheld." },
  labels: { ...STRINGS, description: "All the labels that the conversation must have after this turn." },
};

/** The keys of each other kind of turn. The first key tells the kind. */
const otherTurnKeys = (step: JsonObject): Record<string, JsonObject>[] => [
  { user: { ...STRING, description: "A message that the user writes." } },
  { wait: { ...STRING, description: `The time that passes, such as ${DURATION_EXAMPLES}.` } },
  { newConversation: { enum: [true], description: "Starts another conversation in the same store." }, step },
];

export function turnSchema(step: JsonObject): JsonObject {
  const others = otherTurnKeys(step);
  const cases = [
    ...others.map((keys) => ({ if: { required: Object.keys(keys).slice(0, 1) }, then: closed(keys) })),
    {
      if: { anyOf: [{ required: ["name"] }, { required: ["expect"] }] },
      then: closed(CALL_TURN_KEYS, ["name", "expect"]),
    },
  ];
  // A turn of no kind gets every key, so that editors can complete it, and a misspelled key gets a suggestion.
  const ofNoKind = closed(Object.assign({}, ...others, CALL_TURN_KEYS) as Record<string, JsonObject>);
  return { type: "object", ...cases.reduceRight((rest, each) => ({ ...each, else: rest }), ofNoKind) };
}

function callTurnProblems(turn: CallTurn, path: JsonPath): Problem[] {
  const { expect, approved, result, error, resultLacks = [] } = turn;
  if (result !== undefined && error !== undefined)
    return [{ code: "invalid_value", path: [...path, "error"], message: 'Give only one of "result" and "error".' }];
  if (expect === "deny" || (expect === "ask" && !approved)) {
    const hint = expect === "ask" ? ' To run it, add "approved": true.' : "";
    return (["resultHas", "resultLacks", "withheld"] as const)
      .filter((key) => turn[key] !== undefined)
      .map((key) => ({
        code: "empty_expectation",
        path: [...path, key],
        atKey: true,
        message: `This call does not run, so it has no result for ${quote(key)} to check.${hint}`,
      }));
  }
  const given = (error === undefined ? outputFromValue(result) : outputFromError(error)).result;
  return [...resultLacks.entries()]
    .filter(([, text]) => !resultContains(given, text))
    .map(([at, text]) => ({
      code: "empty_expectation",
      path: [...path, "resultLacks", at],
      message: `The turn's ${error === undefined ? '"result"' : '"error"'} does not contain ${quote(text)}, so this expectation cannot fail.`,
    }));
}

/** The problems of a turn that fits its schema. */
export function turnProblems(turn: Turn, path: JsonPath): Problem[] {
  if ("name" in turn) return callTurnProblems(turn, path);
  if ("user" in turn || "newConversation" in turn) return [];
  if (!("wait" in turn))
    return [{ code: "missing_key", path, message: 'A turn needs "user", "name", "wait" or "newConversation".' }];
  if (parseDuration(turn.wait) !== undefined) return [];
  const message = `"wait" takes a time such as ${DURATION_EXAMPLES}, and not ${quote(turn.wait)}.`;
  return [{ code: "invalid_value", path: [...path, "wait"], message }];
}
