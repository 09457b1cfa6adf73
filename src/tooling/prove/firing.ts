// The queries behind the warnings of `check`: whether a rule can fire at all, and for which tools.
import memoize from "lodash/memoize";
import partition from "lodash/partition";
import {
  factsOf,
  leavesOf,
  mapLeaves,
  withInputs,
  type Condition,
  type Fact,
  type Invariant,
  type Policy,
  type Rule,
} from "../../core/policy/model";
import { snapshotOf } from "../../core/policy/snapshot";
import { Level, type ToolKind } from "../../core/policy/terms";
import { and, any, not, bool, TRUE, type Bool } from "./logic/formula";
import { SolverTimeout } from "./logic/z3";
import { SymbolicEvaluator } from "./model/conditions";
import { STEP } from "./model/facts";
import { SymbolicInputs } from "./model/inputs";
import { SymbolicRun } from "./model/run";
import type { SymbolicTool } from "./model/tool";
import { Solver } from "./solver";
import { term } from "./strings/terms";
import { whyVacuous } from "./vacuity";
import { isSet } from "./values/json";

/**
 * The time limit of each query. A query that times out counts as satisfiable, so it causes no `never_fires` warning.
 */
const LIMIT_MS = 5_000;

/** Each answer of false is proved, for every step and under any toggles. */
export class FiringAnalysis {
  private constructor(
    private readonly run: SymbolicRun,
    private readonly solver: Solver,
  ) {}

  static of<T>(policy: Policy, job: (analysis: FiringAnalysis) => Promise<T>): Promise<T> {
    return Solver.use(LIMIT_MS, (solver) =>
      job(
        new FiringAnalysis(
          new SymbolicRun(snapshotOf(policy, []), new SymbolicInputs([policy]), { anyToggles: true }),
          solver,
        ),
      ),
    );
  }

  /** Assumes that the condition's own facts can be read. Other reasons for a step to be invalid are ignored. */
  async #isSatisfiable(goal: Bool, condition: Condition): Promise<boolean> {
    const read = new Set<unknown>(withInputs(leavesOf(condition).flatMap(factsOf)));
    const isValid = not(any(this.run.draft.failures.flatMap(({ when, cause }) => (read.has(cause) ? when : []))));
    this.solver.restartClock();
    try {
      return await this.solver.isSatisfiable(goal, this.run.axioms, isValid);
    } catch (error) {
      if (error instanceof SolverTimeout) return true;
      throw error;
    }
  }

  /**
   * Whether the rule can fire in some step.
   *
   * @param kind If given, only tools of this kind count.
   */
  async canFire(rule: Rule, kind?: ToolKind): Promise<boolean> {
    const isOfKind = ({ origin: { defined, source, definition } }: SymbolicTool): Bool =>
      defined
        ? bool(defined.kind === kind)
        : and(bool(kind === "custom" && source !== "mcp"), isSet(definition.at(term("grammar"))));
    const firings = this.run
      .firings(rule)
      .map(({ fires, target }) => ({ target, when: and(fires, kind ? isOfKind(target.tool!) : TRUE) }));
    // Most rules can fire for some MCP tool, so that far smaller query comes first.
    for (const some of partition(firings, ({ target }) => target.suppliedMcp))
      if (await this.#isSatisfiable(any(some.map(({ when }) => when)), rule.condition)) return true;
    return false;
  }

  /** Whether the condition could hold if its facts were independent of each other and of the step. */
  isConsistent(condition: Condition): Promise<boolean> {
    const independentFact = memoize(({ name, slot, type, description, enum: allowed }: Fact): Fact => {
      const from = [["attributes", `${name} alone`]];
      return { name, slot, type, description, enum: allowed, origin: "step", level: Level.step, read: "value", from };
    });
    const independent = mapLeaves(condition, (leaf) => ({
      ...leaf,
      fact: independentFact(leaf.fact),
      other: leaf.other && independentFact(leaf.other),
    }));
    return this.#isSatisfiable(new SymbolicEvaluator(this.run.facts, STEP).holds(independent), independent);
  }

  /**
   * Whether the rule can fire for the pack's tool with this id, on a call that has none of the arguments in `without`.
   */
  canFireWithout(rule: Rule, id: string, without: readonly string[]): Promise<boolean> {
    const lacksArguments = not(any(without.map((name) => isSet(this.run.draft.inputs.arguments.at(term(name))))));
    const fires = any(this.run.firings(rule).flatMap((each) => (each.target.id === id ? each.holds : [])));
    return this.#isSatisfiable(and(fires, lacksArguments), rule.condition);
  }

  /** Why nothing could meet the invariant's conditions. Undefined if something could. */
  whyVacuous(invariant: Invariant): Promise<string | undefined> {
    return whyVacuous(invariant, snapshotOf(this.run.draft.policy, []), true, this.solver);
  }
}
