// Runs one policy test: plans the test's step, and compares the plan and the verdicts with what the test expects.
import isEqual from "lodash/isEqual";
import { definedTools } from "../../core/engine";
import { ENTRY_SURFACES, placementOf, surfacesOf, type Entry } from "../../core/plan/entries";
import type { Policy } from "../../core/policy/model";
import { snapshotOf } from "../../core/policy/snapshot";
import { NAME_LISTS } from "../../core/policy/terms";
import type { Toggles } from "../../core/policy/toggles";
import { explanationText } from "../../runtime/planner/explain/explain-text";
import { findMatches, type Match } from "../../runtime/planner/explain/find-tools";
import { PlanMaker } from "../../runtime/planner/make-plan";
import type { Plan } from "../../runtime/planner/plan";
import { createPrivateStore } from "../../runtime/store/store";
import { SpecplanError } from "../../util/errors";
import { hasWildcard } from "../../util/glob";
import { isArray } from "../../util/json";
import { quote } from "../../util/text";
import { checkVerdict, type ExpectedCall } from "./expected-calls";
import { unusedEntries } from "./name-checks";
import { runConversation } from "./run-conversation";
import type { PlanExpectation, PolicyTest } from "./test-files";
import { TestFindings, type TestFailure } from "./test-findings";
import { TypedHistory } from "./typed-history";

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

/** Judges each call as the first call of an empty conversation. */
async function checkCalls(plan: Plan, calls: readonly ExpectedCall[], findings: TestFindings): Promise<void> {
  const { history } = createPrivateStore().conversation("test", {});
  for (const [index, call] of calls.entries())
    checkVerdict(`Call ${index + 1}, to ${call.name}`, call, await plan.explainCall({ ...call, history }), findings);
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

export async function runTest(
  test: PolicyTest,
  policy: Policy,
  toggles: readonly Toggles[] = [],
  maker = new PlanMaker(),
): Promise<TestResult> {
  const findings = new TestFindings();
  const { failures, warnings, fired } = findings;
  try {
    const snapshot = snapshotOf(policy, [...toggles, test.toggles]);
    const make = (step: unknown): Promise<Plan> => maker.make(snapshot, step);
    const typed = new TypedHistory(await make(test.step));
    // If the step's history names a tool by anything but its key, the step is planned again with that key.
    const step = typed.stepWithKeys(test.step);
    const plan = isEqual(step, test.step) ? typed.plan : await make(step);
    findings.addPlan(plan);
    const calls = test.calls.map((call, index) => ({
      ...call,
      calledTools: typed.keysOf(call.calledTools ?? [], `calledTools of call ${index + 1}`),
    }));
    findings.addNameProblems(typed);
    failures.push(...checkPlan(plan, test.expect));
    await checkCalls(plan, calls, findings);
    if (test.conversation.length > 0) await runConversation(test, { snapshot, maker }, findings);
    warnings.push(...unusedToggles(test, plan, policy));
  } catch (error) {
    if (!(error instanceof SpecplanError)) throw error;
    if (error.code !== test.expect.error) findings.fail(`The plan failed with ${error.code}.`, error.message);
    if ("rule" in error && typeof error.rule === "string") fired.add(error.rule);
  }
  return { test, failures, warnings: [...new Set(warnings)], fired };
}
