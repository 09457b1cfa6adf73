// Finds out whether an invariant is vacuous: nothing could meet its conditions, so it would hold under any policy.
import uniqBy from "lodash/uniqBy";
import { CALLED_TOOLS_ROOT } from "../../core/policy/fact-declaration";
import { readsLabels } from "../../core/policy/facts";
import { isTotal } from "../../core/policy/history-facts";
import { labelNames } from "../../core/policy/label-roles";
import { factsOf, leavesOf, withInputs, type Invariant, type Leaf, type Policy } from "../../core/policy/model";
import { fileAndLine } from "../../core/policy/report";
import { snapshotOf, type PolicySnapshot } from "../../core/policy/snapshot";
import { CALLERS } from "../../core/step/types";
import { didYouMean } from "../../util/suggest";
import { quote } from "../../util/text";
import { impossibleValues, type ImpossibleValue } from "./impossible-values";
import { all, any, not, type Bool } from "./logic/formula";
import { SolverTimeout } from "./logic/z3";
import { sentArguments } from "./model/arguments";
import { SymbolicDraft } from "./model/draft";
import { SymbolicInputs } from "./model/inputs";
import { constantSettersOf, PossibleFacts } from "./model/possible-facts";
import { SymbolicRegistration } from "./model/registration";
import { SymbolicToggles } from "./model/toggles";
import type { SymbolicTarget } from "./model/tool";
import type { Solver } from "./solver";
import { term } from "./strings/terms";
import { constant, orElse } from "./values/json";

/** The comparisons, and those of the rules that set the derived facts which they read. */
function withSetters(leaves: readonly Leaf[], { rules }: Policy): Leaf[] {
  const found = new Set(leaves);
  // Iterating over a set also visits the items that are added meanwhile.
  for (const leaf of found)
    for (const fact of factsOf(leaf).filter(({ origin }) => origin === "derived"))
      for (const each of (constantSettersOf(fact, rules) ?? []).flatMap(({ condition }) => leavesOf(condition)))
        found.add(each);
  return [...found];
}

function describeImpossible({ text, fact, reason, suggestion, document, path }: ImpossibleValue): string {
  const place = `${document.file}:${document.locate(path).line}`;
  return `${quote(text)} (${place}) can never match ${fact.name}. ${reason}${suggestion ? didYouMean(suggestion) : ""}`;
}

/** A sentence or two on each value in the comparisons that can never match its fact. */
export function impossibleValuesIn(leaves: readonly Leaf[], policy: Policy): string[] {
  const values = withSetters(leaves, policy).flatMap((leaf) => impossibleValues(leaf, policy));
  return [...new Set(values.map(describeImpossible))];
}

/** @param leaves Comparisons that cannot have the outcomes which the invariant needs. */
function describeConflict(leaves: readonly Leaf[], policy: Policy): string {
  const impossible = impossibleValuesIn(leaves, policy);
  if (impossible.length > 0) return impossible.join(" ");
  if (leaves.length === 0) return "They never hold, whatever their comparisons give.";
  const listed = leaves.map(
    ({ fact, operator, other, value, place }) =>
      `${fact.name} ${operator} ${other?.name ?? quote(value)} (${fileAndLine(place)})`,
  );
  const notes = [...new Set(leaves.flatMap(factsOf))].flatMap((fact) => {
    if (readsLabels(fact)) return `The labels that rules add are ${quote(labelNames(policy))}.`;
    if (fact.history && isTotal(fact.history)) return `${quote(fact.name)} includes the call that is being judged.`;
    const setters = fact.origin === "derived" ? constantSettersOf(fact, policy.rules) : undefined;
    if (!setters) return [];
    if (setters.length === 0) return `No rule changes ${quote(fact.name)} from its default.`;
    const settings = setters.map(({ name, event }) => `${quote(event.params.value)} by ${quote(name)}`);
    return `${quote(fact.name)} is set only to ${settings.join(", ")}.`;
  });
  const conflict =
    listed.length === 1
      ? `The comparison ${listed[0]} never has the outcome that they need.`
      : `These comparisons rule each other out: ${listed.join("; ")}. Check their values, and whether "any" was meant.`;
  return [conflict, ...notes].join(" ");
}

/** The formula for "some step, tool and call meet the conditions", in which the open comparisons count as met. */
function formulaOf(
  { never, condition, judged }: Invariant,
  snapshot: PolicySnapshot,
  anyToggles: boolean,
): (isOpen: (leaf: Leaf) => boolean) => Bool {
  const { policy } = snapshot;
  const inputs = new SymbolicInputs([policy]);
  const draft = new SymbolicDraft(snapshotOf(policy, []), inputs, {});
  const leaves = withSetters(leavesOf(condition), policy);
  // An empty list may be filled by a toggle, but a list with an impossible item is meant to be used as it is.
  const mistaken = leaves.filter((leaf) => !anyToggles && impossibleValues(leaf, policy).length > 0).flatMap(factsOf);
  const toggles = new SymbolicToggles(snapshot, inputs.scopes, undefined);
  const facts = new PossibleFacts(
    draft,
    new Map(mistaken.map((fact) => [fact, orElse(toggles.value(fact), constant(fact.default))])),
  );
  facts.readStep(inputs.servers);
  const read = new Set<unknown>(withInputs(leavesOf(condition).flatMap(factsOf)));
  const isValid = not(any(draft.failures.flatMap(({ when, cause }) => (read.has(cause) ? when : []))));

  const { history } = inputs;
  const call = {
    ...sentArguments(inputs),
    calledTools: history.calledTools.at(term(CALLED_TOOLS_ROOT)),
    labels: history.certainLabels(),
  };
  const targets = new SymbolicRegistration(facts).everyTool().flatMap((tool): SymbolicTarget[] => {
    const { id, exists, suppliedMcp, origin } = tool;
    if (never !== "allowed" || origin.source === "hosted") return [tool];
    return CALLERS.map((caller) => ({ id, exists, suppliedMcp, tool, call: { ...call, caller } }));
  });
  return (isOpen) =>
    all([
      any(targets.map((target) => facts.meets(judged, target, isOpen))),
      isValid,
      not(history.isAbsent),
      ...draft.axioms,
      ...history.axioms,
    ]);
}

/**
 * Says why no step, tool or call could meet the invariant's conditions. An invariant that only the rules or the toggles
 * keep from being met is not vacuous: that is what it claims.
 *
 * @returns Undefined unless the invariant is proved to be vacuous within the time limit.
 */
export async function whyVacuous(
  invariant: Invariant,
  snapshot: PolicySnapshot,
  anyToggles: boolean,
  solver: Solver,
): Promise<string | undefined> {
  const formula = formulaOf(invariant, snapshot, anyToggles);
  // A judged comparison has the position of the written one that it comes from.
  const conflicts = async (leaves: readonly Leaf[]): Promise<boolean> => {
    const places = new Set(leaves.map(({ valuePlace }) => valuePlace));
    solver.timeLeft();
    return !(await solver.isSatisfiable(formula(({ valuePlace }) => !places.has(valuePlace))));
  };
  const written = uniqBy(leavesOf(invariant.condition), "valuePlace");
  let core: readonly Leaf[] | undefined;
  solver.restartClock();
  try {
    if (!(await conflicts(written))) return undefined;
    core = written;
    // Keeps only the comparisons that the conflict needs, and prefers to keep those with an impossible value.
    const isSuspect = (leaf: Leaf): number => impossibleValuesIn([leaf], snapshot.policy).length;
    for (const leaf of written.toSorted((a, b) => isSuspect(a) - isSuspect(b))) {
      const rest: readonly Leaf[] = core.filter((each) => each !== leaf);
      if (await conflicts(rest)) core = rest;
    }
  } catch (error) {
    if (!(error instanceof SolverTimeout)) throw error;
  }
  const claim = `Nothing can meet the conditions of ${quote(invariant.name)}, so it claims nothing.`;
  return core && `${claim} ${describeConflict(core, snapshot.policy)}`;
}
