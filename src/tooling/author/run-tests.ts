// Runs one policy test: plans the test's step, and compares the plan and the verdicts with what the test expects.
import isEqual from "lodash/isEqual";
import { definedTools } from "../../core/engine";
import type { Verdict } from "../../core/plan/authorize";
import { ENTRY_SURFACES, placementOf, surfacesOf, type Entry } from "../../core/plan/entries";
import type { Policy } from "../../core/policy/model";
import { snapshotOf } from "../../core/policy/snapshot";
import { NAME_LISTS } from "../../core/policy/terms";
import type { Toggles } from "../../core/policy/toggles";
import { explanationText } from "../../runtime/planner/explain/explain-text";
import { findMatches, type Match } from "../../runtime/planner/explain/find-tools";
import { PlanMaker } from "../../runtime/planner/make-plan";
import type { Plan } from "../../runtime/planner/plan";
import { SpecplanError } from "../../util/errors";
import { hasWildcard } from "../../util/glob";
import { isArray, isStringArray, type JsonObject } from "../../util/json";
import { quote } from "../../util/text";
import { unusedEntries } from "./name-checks";
import type { PlanExpectation, ExpectedCall, PolicyTest } from "./test-files";
import { HISTORY_KEYS, TypedHistory } from "./typed-history";

export interface TestFailure {
  readonly message: string;
  readonly explanation: string;
}

export interface TestResult {
  readonly test: PolicyTest;
  readonly failures: readonly TestFailure[];
  /** Parts of the test that may be mistakes. They do not fail the test. */
  readonly warnings: readonly string[];
  /** The names of the rules whose conditions matched. */
  readonly fired: ReadonlySet<string>;
}

const isRefused = (entry: Entry): boolean => !entry.registered && !entry.listed;

/**
 * Checks an expectation about the tool called `name`. The name must match a tool, so that a typo cannot pass as
 * "refused". A glob applies to every tool that it matches. If several tools collide on one id, `isSatisfied` gets them
 * as one group.
 */
function checkName(
  plan: Plan,
  name: string,
  expected: string,
  isSatisfied: (matches: readonly Match[]) => boolean,
): TestFailure[] {
  const matches = findMatches(name, plan.result);
  const ids = [...new Set(matches.map((match) => match.id))];
  if (matches.length === 0)
    return [
      {
        message: `Expected ${quote(name)} to be ${expected}, but there is no such tool.`,
        explanation: plan.explain(name).text,
      },
    ];
  if (ids.length > 1 && !hasWildcard(name))
    return [
      {
        message: `${quote(name)} matches several tools. Use one of: ${matches.map(({ key }) => key).join(", ")}.`,
        explanation: "",
      },
    ];
  return ids.flatMap((id) => {
    const group = matches.filter((match) => match.id === id);
    const [first] = group as [Match];
    const message = `Expected ${first.key} to be ${expected}, but it is ${placementOf(first)} (${first.reason.rule}).`;
    return isSatisfied(group) ? [] : [{ message, explanation: group.map(explanationText).join("\n") }];
  });
}

/** Checks `"only": true`: no tool may be on a surface unless the expectation names it there. */
function checkOnly(plan: Plan, expect: PlanExpectation): TestFailure[] {
  return ENTRY_SURFACES.flatMap((surface) => {
    const named = new Set(
      (expect[surface] ?? []).flatMap((name) => findMatches(name, plan.result).map(({ key }) => key)),
    );
    const others = plan.entries.filter((entry) => surfacesOf(entry).includes(surface) && !named.has(entry.key));
    return others.map(({ key }) => ({
      message: `Expected nothing else to be ${surface}, but ${key} is.`,
      explanation: plan.explain(key).text,
    }));
  });
}

function checkPlan(plan: Plan, expect: PlanExpectation): TestFailure[] {
  const { refused = [], exposure = {}, requestHas = [], requestLacks = [], warnings = [] } = expect;
  const refusals = isArray(refused) ? refused.map((name): [string, string?] => [name]) : Object.entries(refused);
  const request = JSON.stringify(plan.request());
  const failure = (message: string): TestFailure => ({ message, explanation: "" });
  return [
    ...ENTRY_SURFACES.flatMap((surface) =>
      (expect[surface] ?? []).flatMap((name) =>
        checkName(plan, name, surface, (group) => group.some((match) => surfacesOf(match).includes(surface))),
      ),
    ),
    ...refusals.flatMap(([name, rule]) =>
      checkName(plan, name, rule ? `refused by ${rule}` : "refused", (group) =>
        rule ? group.some((match) => isRefused(match) && match.reason.rule === rule) : group.every(isRefused),
      ),
    ),
    ...Object.entries(exposure).flatMap(([name, expected]) =>
      checkName(plan, name, expected, (group) => group.some((match) => match.exposure === expected)),
    ),
    ...(expect.only ? checkOnly(plan, expect) : []),
    ...requestHas
      .filter((text) => !request.includes(text))
      .map((text) => failure(`Expected the request to contain ${quote(text)}.`)),
    ...requestLacks
      .filter((text) => request.includes(text))
      .map((text) => failure(`Expected the request not to contain ${quote(text)}.`)),
    ...warnings
      .filter((rule) => !plan.warnings.some((warning) => warning.rule === rule))
      .map((rule) => failure(`Expected a warning from ${rule}.`)),
    ...(expect.error ? [failure(`Expected the plan to fail with ${expect.error}, but it succeeded.`)] : []),
  ];
}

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

async function checkCalls(
  plan: Plan,
  calls: readonly ExpectedCall[],
  fired: Set<string>,
): Promise<Pick<TestResult, "failures" | "warnings">> {
  const failures: TestFailure[] = [];
  const warnings: string[] = [];
  for (const [index, call] of calls.entries()) {
    const { verdict, steps, text } = await plan.explainCall(call);
    for (const { rule, outcome } of steps) if (outcome === "applied" || outcome === "overruled") fired.add(rule);
    const mismatch = mismatchOf(call, verdict);
    if (mismatch)
      failures.push({ message: `Call ${index + 1}, to ${call.name}: expected ${mismatch}.`, explanation: text });
    else if (verdict.decision === "deny" && verdict.code === "invalid_arguments" && call.code === undefined)
      warnings.push(
        `Call ${index + 1}, to ${call.name}, reached no call rule. If that is meant, add "code": "invalid_arguments". ${verdict.message}`,
      );
  }
  return { failures, warnings };
}

/** Warns of each `deny` and `ask` entry of the test's own toggles that matches no tool. */
function unusedToggles({ toggles }: PolicyTest, { result }: Plan, policy: Policy): string[] {
  // A server that is down lists no tools.
  if (result.servers.some(({ status }) => status !== "ready")) return [];
  const entries = [toggles, ...(toggles.scoped ?? [])].flatMap((part) =>
    NAME_LISTS.flatMap((list) => part[list] ?? []),
  );
  const unused = entries.length > 0 ? unusedEntries(entries, [...result.tools, ...definedTools(policy)], policy) : [];
  return unused.map((entry) => `toggles: ${quote(entry)} matches no tool.`);
}

/**
 * Plans the test's step. If the step's history names a tool by anything but its key, a first plan finds that key, and
 * the step is planned again.
 */
async function planWithKeys(step: JsonObject, make: (step: unknown) => Promise<Plan>): Promise<[Plan, TypedHistory]> {
  const plan = await make(step);
  const history = new TypedHistory(plan);
  const resolved = { ...step };
  for (const key of HISTORY_KEYS) if (isStringArray(step[key])) resolved[key] = history.keysOf(step[key], key);
  return [isEqual(resolved, step) ? plan : await make(resolved), history];
}

export async function runTest(
  test: PolicyTest,
  policy: Policy,
  toggles: readonly Toggles[] = [],
  maker = new PlanMaker(),
): Promise<TestResult> {
  let plan: Plan;
  let history: TypedHistory;
  try {
    const snapshot = snapshotOf(policy, [...toggles, test.toggles]);
    [plan, history] = await planWithKeys(test.step as JsonObject, (step) => maker.make(snapshot, step));
  } catch (error) {
    if (!(error instanceof SpecplanError)) throw error;
    const failures =
      error.code === test.expect.error
        ? []
        : [{ message: `The plan failed with ${error.code}.`, explanation: error.message }];
    return {
      test,
      failures,
      warnings: [],
      fired: new Set("rule" in error && typeof error.rule === "string" ? [error.rule] : []),
    };
  }
  const fired = plan.result.trace.fired();
  const calls = test.calls.map((call, index) => ({
    ...call,
    calledTools: history.keysOf(call.calledTools ?? [], `calledTools of call ${index + 1}`),
  }));
  const ofCalls = await checkCalls(plan, calls, fired);
  const failures = [
    ...Array.from(history.errors, (message) => ({ message, explanation: "" })),
    ...checkPlan(plan, test.expect),
    ...ofCalls.failures,
  ];
  return {
    test,
    failures,
    warnings: [...history.warnings, ...ofCalls.warnings, ...unusedToggles(test, plan, policy)],
    fired,
  };
}
