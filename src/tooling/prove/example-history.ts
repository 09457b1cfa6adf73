// Turns a solution into a history that the real planner can read, and describes that history for people.
import { UNKNOWN, type CallFacts, type CellValue, type History } from "../../core/engine";
import { CALLED_TOOLS_ROOT } from "../../core/policy/fact-declaration";
import { isTotal } from "../../core/policy/history-facts";
import { dependsOnLabels } from "../../core/policy/label-roles";
import { factsReadBy, withInputs, type Fact } from "../../core/policy/model";
import type { Value } from "../../core/policy/terms";
import { policyOf } from "../../runtime/planner/make-plan";
import type { Plan } from "../../runtime/planner/plan";
import { toArray, type JsonObject } from "../../util/json";
import type { SymbolicDraft } from "./model/draft";
import type { SymbolicCell } from "./model/history";
import type { Solution } from "./solution";
import type { ExampleHistory } from "./types";

function cellValue(cell: SymbolicCell | undefined, solution: Solution): CellValue {
  if (!cell) return { value: undefined };
  if (solution.holds(cell.isUnknown)) return { unknown: "untracked" };
  if (isTotal(cell.definition)) return { value: `${solution.number(cell.total)}` };
  return { value: (cell.stored.concretize(solution) as { value?: Value }).value };
}

/** The history that a solution describes, as one policy reads it. Undefined if the call is to be judged with none. */
export function historyOf({ inputs, snapshot }: SymbolicDraft, solution: Solution): History | undefined {
  const { history, step } = inputs;
  if (solution.holds(history.isAbsent)) return undefined;
  const definitions = [...snapshot.policy.facts.values()].flatMap((fact) => fact.history ?? []);
  const cellAt = (id: string): SymbolicCell | undefined =>
    definitions.flatMap((each) => (each.id === id && history.findCell(each, snapshot)) || [])[0];
  const calledTools = [step, history.calledTools].flatMap((each) =>
    toArray((each.concretize(solution) as JsonObject)[CALLED_TOOLS_ROOT] as string[] | undefined),
  );
  const labels = [...history.labels].flatMap(([name, { isCertain, isPossible }]) =>
    solution.holds(isPossible) ? { name, isCertain: solution.holds(isCertain) } : [],
  );
  const messages = [
    ...solution.items(history.userValues),
    ...solution.items(history.userHosts).map((host) => `https://${host}/page`),
  ];
  return {
    read: ({ cells }) =>
      Promise.resolve({
        cells: cells.map(({ tracker }) => cellValue(cellAt(tracker.id), solution)),
        recordedTools: new Set(calledTools),
        labels,
        untrackedLabels: [],
        userWords: { messages, hasGaps: solution.holds(history.hasGaps) },
      }),
  };
}

/**
 * What the history says about a call, as far as the tool's rules and the other facts read it. Undefined if they read
 * nothing of the history.
 */
export async function describeHistory(
  plan: Plan,
  index: number,
  call: CallFacts,
  others: readonly Fact[] = [],
): Promise<ExampleHistory | undefined> {
  const { calls } = plan.result;
  const ofRules = calls.rules(index).flatMap(({ rule }) => factsReadBy(policyOf(plan).rules.get(rule)!));
  const read = [...withInputs([...others, ...ofRules])];
  const shown = read.filter(({ history, notFrom }) => history ?? notFrom);
  const hasLabels = dependsOnLabels(read);
  if (shown.length === 0 && !hasLabels) return undefined;

  const values = [...(await calls.readAll(index, call, shown))];
  const answer = await call.history?.read({ cells: [], labels: [], needsUserWords: true });
  const labels = (isCertain: boolean): string[] =>
    answer?.labels.flatMap((label) => (label.isCertain === isCertain ? label.name : [])) ?? [];
  const messages = answer?.userWords?.messages ?? [];
  return {
    facts: Object.fromEntries(values.map(([{ name }, value]) => [name, value === UNKNOWN ? null : value])),
    ...(hasLabels && { labels: answer ? labels(true) : null }),
    ...(hasLabels && labels(false).length > 0 && { labelsInDoubt: labels(false) }),
    ...(messages.length > 0 && { userMessages: messages }),
  };
}
