// A call in a policy test, and the comparison of its verdict with the expected verdict.
import isEqual from "lodash/isEqual";
import { DENIAL_CODES, type DenialCode, type ToolCall, type Verdict } from "../../core/plan/authorize";
import { CALL_KEYS } from "../../core/step/schema";
import type { CallExplanation } from "../../runtime/planner/explain/explain-call";
import type { JsonObject } from "../../util/json";
import { quote } from "../../util/text";
import { closed, OBJECT, STRING } from "../../util/validate";
import type { TestFindings } from "./test-findings";

export interface ExpectedCall extends ToolCall {
  readonly expect: Verdict["decision"];
  readonly rule?: string;
  readonly code?: DenialCode;
  readonly runsWith?: JsonObject;
}

export const EXPECTED_CALL_KEYS = {
  ...CALL_KEYS,
  expect: { enum: ["allow", "ask", "deny"] },
  rule: { ...STRING, description: "The rule that must deny the call, or one of the rules that ask." },
  code: { enum: DENIAL_CODES, description: "The code that the denial must have." },
  runsWith: { ...OBJECT, description: "The arguments that the tool must get, including bound arguments." },
};

export const CALL_SCHEMA = closed(EXPECTED_CALL_KEYS, ["name", "expect"]);

/**
 * Describes how a verdict differs from the expected one, or returns undefined if it does not. A call to an unknown tool
 * fails the test, unless the test expects the code `unknown`.
 */
function mismatchOf({ expect, rule, code, runsWith }: ExpectedCall, verdict: Verdict): string | undefined {
  const { decision, reason } = verdict;
  const [actualCode, actualArguments] = decision === "deny" ? [verdict.code] : [undefined, verdict.arguments];
  if (actualCode === "unknown" && code !== actualCode) return `${expect}, but there is no such tool`;
  if (decision !== expect) return `${expect}, but the verdict is ${decision}`;
  const deciding = decision === "ask" ? verdict.reasons!.map((each) => each.rule) : reason ? [reason.rule] : [];
  if (rule !== undefined && !deciding.includes(rule))
    return `${expect} by ${rule}, but ${deciding.join(" and ") || "no rule"} decided`;
  if (code !== undefined && code !== actualCode) return `the code ${code}, but it has ${actualCode ?? "none"}`;
  return runsWith && !isEqual(runsWith, actualArguments)
    ? `to run with ${quote(runsWith)}, but it has ${quote(actualArguments)}`
    : undefined;
}

/**
 * @param label Names the call in a message.
 * @returns Whether the verdict is the expected verdict.
 */
export function checkVerdict(
  label: string,
  call: ExpectedCall,
  { verdict, steps, text }: CallExplanation,
  findings: TestFindings,
): boolean {
  findings.addSteps(steps);
  const mismatch = mismatchOf(call, verdict);
  if (mismatch) findings.fail(`${label}: expected ${mismatch}.`, text);
  else if (verdict.decision === "deny" && verdict.code === "invalid_arguments" && call.code === undefined)
    findings.warnings.push(
      `${label}, reached no call rule. If that is meant, add "code": "invalid_arguments". ${verdict.message}`,
    );
  return !mismatch;
}
