// Proves or refutes invariants. An invariant is proved if the formula for "some tool violates it" is unsatisfiable.
import isEmpty from "lodash/isEmpty";
import pickBy from "lodash/pickBy";
import { factsOf, leavesOf, type Invariant } from "../../core/policy/model";
import { fileAndLine } from "../../core/policy/report";
import { snapshotOf, type PolicySnapshot } from "../../core/policy/snapshot";
import { togglesFor } from "../../core/policy/toggles";
import { CALLERS, type Caller } from "../../core/step/types";
import { planOrError } from "../../runtime/planner/compare/plans";
import { PlanMaker } from "../../runtime/planner/make-plan";
import { getOrInsert } from "../../util/caches";
import { SpecplanError } from "../../util/errors";
import type { JsonObject } from "../../util/json";
import { describeHistory, historyOf } from "./example-history";
import { callOf, findExample } from "./examples";
import { and, any, FALSE, not, type Bool } from "./logic/formula";
import { SymbolicEvaluator } from "./model/conditions";
import { SymbolicInputs } from "./model/inputs";
import { SymbolicRun } from "./model/run";
import type { SymbolicTool } from "./model/tool";
import { solveWithRefinement, DEFAULT_TIMEOUT_MS } from "./refinement";
import { callFactsOf, violates } from "./replay";
import type { Solution } from "./solution";
import { Solver } from "./solver";
import type { ProofOutcome, InvariantResult, ProofOptions, Proofs } from "./types";
import { failedPlan, invalidArguments, type UnknownCause } from "./unknown-causes";
import type { UnknownReasons } from "./unknown-reasons";
import { impossibleValuesIn, whyVacuous } from "./vacuity";

/** One way to violate an invariant: by one tracked tool and one caller. */
interface Violation {
  readonly tool: SymbolicTool;
  readonly caller: Caller;
  readonly when: Bool;
  /**
   * A weaker form of `when` that ignores the tool's surfaces. It is a far smaller query, and proves most invariants.
   */
  readonly whenRegistered: Bool;
  /** The violation needs no unknown comparison, such as one on a missing argument. Such examples are tried first. */
  readonly usesOnlyKnownFacts: Bool;
}

function violationsOf({ never, judged }: Invariant, { subjects, calls, facts }: SymbolicRun): Violation[] {
  return (never === "allowed" ? CALLERS : (["model"] as const)).flatMap((caller) =>
    subjects.flatMap((tool) => {
      const verdictOn = never === "allowed" ? calls.verdictOn(tool, caller) : undefined;
      const outcome = verdictOn
        ? and(calls.passesGate(tool, caller), not(verdictOn.isStopped))
        : never === "reachable" || never === "allowed"
          ? tool.isReachable
          : tool.isOn(never);
      const evaluator = new SymbolicEvaluator(facts, verdictOn?.target ?? tool);
      const when = outcome === FALSE ? FALSE : and(outcome, evaluator.holds(judged));
      if (when === FALSE) return [];
      const whenRegistered = and(tool.has("registered"), not(verdictOn?.isStopped ?? FALSE), evaluator.holds(judged));
      const usesOnlyKnownFacts = not(evaluator.hasUnknownComparison(judged));
      return { tool, caller, when, whenRegistered, usesOnlyKnownFacts };
    }),
  );
}

type Refutation = Extract<ProofOutcome, { result: "refuted" }>;

class Prover {
  readonly #runs = new Map<string, SymbolicRun>();

  constructor(
    private readonly snapshot: PolicySnapshot,
    private readonly anyToggles: boolean,
    private readonly solver: Solver,
  ) {}

  async prove(invariant: Invariant): Promise<ProofOutcome & Pick<InvariantResult, "warnings">> {
    const { snapshot, anyToggles, solver } = this;
    const outcome = await this.#decide(invariant);
    // A shipped invariant may be about a tool that only another pack has.
    if (invariant.place.layer.shipped) return outcome;
    const reason = outcome.result !== "refuted" && (await whyVacuous(invariant, snapshot, anyToggles, solver));
    if (reason) return { result: "vacuous", reason };
    const warnings = impossibleValuesIn(leavesOf(invariant.condition), snapshot.policy);
    return warnings.length > 0 ? { ...outcome, warnings } : outcome;
  }

  async #decide(invariant: Invariant): Promise<ProofOutcome> {
    const { changedBy } = invariant;
    if (changedBy) {
      const advice = 'If that is meant, name the invariant under "unlock" in pack.json.';
      return {
        result: "unknown",
        reason: `${fileAndLine(changedBy.place)} ${changedBy.what}, which changes what it claims. ${advice}`,
      };
    }
    this.solver.restartClock();
    const { found, reason } = await solveWithRefinement(
      this.solver,
      (refinedFacts, reasons) => this.#refute(invariant, refinedFacts, reasons),
      invariant,
    );
    return found ?? (reason ? { result: "unknown", reason } : { result: "proved" });
  }

  async #refute(
    invariant: Invariant,
    refinedFacts: ReadonlySet<string>,
    reasons: UnknownReasons,
  ): Promise<Refutation | undefined> {
    const { snapshot, solver, anyToggles } = this;
    const run = getOrInsert(
      this.#runs,
      [...refinedFacts].join(),
      () => new SymbolicRun(snapshot, new SymbolicInputs([snapshot.policy], refinedFacts), { anyToggles }),
    );
    const violations: Violation[] = [];
    const satisfiable = new Map<Bool, Promise<boolean>>();
    solver.reset();
    for (const violation of violationsOf(invariant, run)) {
      const { whenRegistered } = violation;
      if (await getOrInsert(satisfiable, whenRegistered, () => solver.isSatisfiable(whenRegistered)))
        violations.push(violation);
    }
    const assumptions = [run.axioms, run.succeeds];
    if (!(await solver.isSatisfiable(...assumptions, any(violations.map(({ when }) => when))))) return undefined;
    const withKnownFacts = violations.map((violation) => ({
      ...violation,
      when: and(violation.when, violation.usesOnlyKnownFacts),
    }));
    const others = violations.map((violation) => ({
      ...violation,
      when: and(violation.when, not(violation.usesOnlyKnownFacts)),
    }));
    for (const violation of [...withKnownFacts, ...others]) {
      const replay = (step: JsonObject, solution: Solution): Promise<Refutation | undefined> =>
        this.#replay(invariant, violation, run, step, solution, reasons);
      const query = solver.query(...assumptions, violation.when);
      for (const isKnown of run.draft.inputs.history.knownParts) query.prefer(isKnown);
      const found = await findExample(query, run.draft.inputs, replay, reasons);
      if (found) return found.shown;
    }
    return undefined;
  }

  async #replay(
    invariant: Invariant,
    { tool, caller }: Violation,
    { draft }: SymbolicRun,
    step: JsonObject,
    solution: Solution,
    reasons: UnknownReasons,
  ): Promise<Refutation | undefined> {
    // If the solution relies on an approximation, that is the likelier cause.
    const note = (cause: UnknownCause): undefined => {
      if (solution.approximations.length === 0) reasons.note(cause, draft.inputs.policies);
    };
    const now = draft.inputs.scopes.timeOf(solution);
    const toggles = draft.toggles.concretize(solution);
    // This uses a new planner, since a cached plan may belong to a step that differs in facts which no rule reads.
    const plan = await planOrError(new PlanMaker().make(snapshotOf(this.snapshot.policy, [toggles]), step, now));
    if (plan instanceof SpecplanError) return note(failedPlan(plan.message));
    const key = solution.text(solution.case(tool.origin.key));
    for (const [index, planned] of plan.result.tools.entries()) {
      if (planned.names.key !== key) continue;
      const sent =
        invariant.never === "allowed" && planned.source !== "hosted"
          ? callOf(planned, caller, draft.inputs, solution)
          : undefined;
      const call = sent && { ...sent, history: historyOf(draft, solution) };
      const verdict = call && (await plan.authorize({ ...call, asLoaded: true }));
      if (!(await violates(invariant, plan, index, call))) {
        if (verdict?.decision === "deny" && verdict.code === "invalid_arguments")
          note(invalidArguments(verdict.message));
        continue;
      }
      // With the scoped toggles resolved, the example replays at any time.
      const inForce = pickBy(togglesFor(toggles, step, now ?? 0), (part, key) => key !== "scoped" && !isEmpty(part));
      const claimed = leavesOf(invariant.condition).flatMap(factsOf);
      const history = call && (await describeHistory(plan, index, callFactsOf(call, verdict!), claimed));
      const example = {
        step,
        tool: key,
        ...(sent && { call: sent }),
        ...(history && { history }),
        ...((this.anyToggles || now !== undefined) && { toggles: inForce }),
        ...(now !== undefined && { at: new Date(now).toISOString() }),
      };
      const { text } = call ? await plan.explainCall({ ...call, asLoaded: true }) : plan.explain(key);
      return { result: "refuted", example, explanation: text };
    }
    return undefined;
  }
}

/** Proves or refutes each invariant of a policy snapshot. */
export function proveSnapshot(snapshot: PolicySnapshot, options: ProofOptions = {}): Promise<Proofs> {
  const { anyToggles = false, timeoutMs = DEFAULT_TIMEOUT_MS, onResult } = options;
  return Solver.use(timeoutMs, async (solver) => {
    const [prover, all, invariants] = [
      new Prover(snapshot, anyToggles, solver),
      snapshot.policy.invariants,
      [] as InvariantResult[],
    ];
    for (const invariant of all) {
      const { name, description, never } = invariant;
      invariants.push({ name, ...(await prover.prove(invariant)), never, description });
      onResult?.(invariants.at(-1)!, invariants.length, all.length);
    }
    return { invariants };
  });
}
