import isEmpty from "lodash/isEmpty";
import pickBy from "lodash/pickBy";
import { getOrInsert } from "../../util/caches";
import { SpecplanError } from "../../util/errors";
import type { JsonObject } from "../../util/json";
import { attempt } from "../../runtime/planner/compare/plans";
import { PlanMaker } from "../../runtime/planner/make-plan";
import type { Invariant } from "../../core/policy/model";
import { fileAndLine } from "../../core/policy/report";
import { snapshotOf, type PolicySnapshot } from "../../core/policy/snapshot";
import { togglesFor } from "../../core/policy/toggles";
import { CALLERS, type Caller } from "../../core/step/types";
import { askUntilSettled, DEFAULT_TIMEOUT_MS } from "./asking";
import { callOf, findExample, type Obstacles } from "./examples";
import { and, any, FALSE, not, type Bool } from "./logic/formula";
import { Inputs } from "./model/inputs";
import { Judge } from "./model/judge";
import { Run } from "./model/run";
import type { Tool } from "./model/tool";
import { breaks } from "./replay";
import type { Solution } from "./solution";
import { Solver } from "./solver";
import type { Finding, InvariantResult, ProofOptions, Proofs } from "./types";

/** One way for an invariant to fail. */
interface Breach {
  readonly tool: Tool;
  readonly caller: Caller;
  readonly when: Bool;
  /** The same, whatever surfaces the tool gets. It is a far smaller question, and settles most claims. */
  readonly whenRegistered: Bool;
  /** It rests on nothing that is unknown, such as a missing argument. */
  readonly isPlain: Bool;
}

function breachesOf({ never, judged }: Invariant, { subjects, calls, facts }: Run): Breach[] {
  return (never === "allowed" ? CALLERS : (["model"] as const)).flatMap((caller) =>
    subjects.flatMap((tool) => {
      const ruling = never === "allowed" ? calls.ruling(tool, caller) : undefined;
      const outcome = ruling
        ? and(calls.passesGate(tool, caller), not(ruling.isStopped))
        : never === "reachable" || never === "allowed"
          ? tool.isReachable
          : tool.isOn(never);
      const judge = new Judge(facts, ruling?.target ?? tool);
      const when = outcome === FALSE ? FALSE : and(outcome, judge.holds(judged));
      if (when === FALSE) return [];
      const whenRegistered = and(tool.has("registered"), not(ruling?.isStopped ?? FALSE), judge.holds(judged));
      return { tool, caller, when, whenRegistered, isPlain: not(judge.hasFault(judged)) };
    }),
  );
}

type Refutation = Extract<Finding, { result: "refuted" }>;

class Prover {
  readonly #runs = new Map<string, Run>();

  constructor(
    private readonly release: PolicySnapshot,
    private readonly anyToggles: boolean,
    private readonly solver: Solver,
  ) {}

  async prove(invariant: Invariant): Promise<Finding> {
    const { changedBy } = invariant;
    if (changedBy) {
      const advice = 'If that is meant, name the invariant under "unlock" in pack.json.';
      return {
        result: "unknown",
        reason: `${fileAndLine(changedBy.place)} ${changedBy.what}, which changes what it claims. ${advice}`,
      };
    }
    this.solver.restartClock();
    const { found, reason } = await askUntilSettled(this.solver, (witnessed, obstacles) =>
      this.#refute(invariant, witnessed, obstacles),
    );
    return found ?? (reason ? { result: "unknown", reason } : { result: "proved" });
  }

  async #refute(
    invariant: Invariant,
    witnessed: ReadonlySet<string>,
    obstacles: Obstacles,
  ): Promise<Refutation | undefined> {
    const { release, solver, anyToggles } = this;
    const run = getOrInsert(
      this.#runs,
      [...witnessed].join(),
      () => new Run(release, new Inputs([release.policy], witnessed), { anyToggles }),
    );
    const breaches: Breach[] = [];
    const verdicts = new Map<Bool, Promise<boolean>>();
    solver.forget();
    for (const breach of breachesOf(invariant, run)) {
      const { whenRegistered } = breach;
      if (await getOrInsert(verdicts, whenRegistered, () => solver.isPossible(whenRegistered))) breaches.push(breach);
    }
    const premises = [run.givens, run.succeeds];
    if (!(await solver.isPossible(...premises, any(breaches.map(({ when }) => when))))) return undefined;
    const plain = breaches.map((breach) => ({ ...breach, when: and(breach.when, breach.isPlain) }));
    const others = breaches.map((breach) => ({ ...breach, when: and(breach.when, not(breach.isPlain)) }));
    for (const breach of [...plain, ...others]) {
      const replay = (step: JsonObject, solution: Solution): Promise<Refutation | undefined> =>
        this.#replay(invariant, breach, run, step, solution);
      const found = await findExample(solver.query(...premises, breach.when), run.draft.inputs, replay, obstacles);
      if (found) return found.shown;
    }
    return undefined;
  }

  async #replay(
    invariant: Invariant,
    { tool, caller }: Breach,
    { draft }: Run,
    step: JsonObject,
    solution: Solution,
  ): Promise<Refutation | undefined> {
    const now = draft.inputs.scopes.momentOf(solution);
    const toggles = draft.switches.write(solution);
    // A planner of its own, since a kept plan may be that of a step which differs in facts that no rule reads.
    const plan = await attempt(new PlanMaker().make(snapshotOf(this.release.policy, [toggles]), step, now));
    if (plan instanceof SpecplanError) return undefined;
    const key = solution.text(solution.case(tool.origin.key));
    for (const [index, planned] of plan.result.tools.entries()) {
      if (planned.names.key !== key) continue;
      const call =
        invariant.never === "allowed" && planned.source !== "hosted"
          ? callOf(planned, caller, draft.inputs, solution)
          : undefined;
      if (!(await breaks(invariant, plan, index, call))) continue;
      // With these the example replays at any time.
      const inForce = pickBy(togglesFor(toggles, step, now ?? 0), (part, key) => key !== "scoped" && !isEmpty(part));
      const example = {
        step,
        tool: key,
        ...(call && { call }),
        ...((this.anyToggles || now !== undefined) && { toggles: inForce }),
        ...(now !== undefined && { at: new Date(now).toISOString() }),
      };
      const { text } = call ? await plan.explainCall({ ...call, asLoaded: true }) : plan.explain(key);
      return { result: "refuted", example, explanation: text };
    }
    return undefined;
  }
}

/** Proves or refutes each invariant of a release. */
export function proveRelease(release: PolicySnapshot, options: ProofOptions = {}): Promise<Proofs> {
  const { anyToggles = false, timeoutMs = DEFAULT_TIMEOUT_MS, onResult } = options;
  return Solver.lend(timeoutMs, async (solver) => {
    const [prover, all, invariants] = [
      new Prover(release, anyToggles, solver),
      release.policy.invariants,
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
