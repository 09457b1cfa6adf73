// What `check` asks of the solver: whether rules can fire at all, and for which tools.
import memoize from "lodash/memoize";
import partition from "lodash/partition";
import {
  factsOf,
  leavesOf,
  mapLeaves,
  withKeyFacts,
  type Condition,
  type Fact,
  type Policy,
  type Rule,
} from "../../core/policy/model";
import { snapshotOf } from "../../core/policy/snapshot";
import { Level, type ToolKind } from "../../core/policy/terms";
import { CALLERS } from "../../core/step/types";
import { and, any, not, truth, TRUE, type Bool } from "./logic/formula";
import { OutOfTime } from "./logic/z3";
import { STEP } from "./model/facts";
import { Inputs } from "./model/inputs";
import { Judge } from "./model/judge";
import { Run } from "./model/run";
import type { Tool } from "./model/tool";
import { Solver } from "./solver";
import { term } from "./texts/terms";
import { isSet } from "./values/json";

/** For each question. Past it, whatever was asked about is taken to be possible. */
const LIMIT_MS = 5_000;

/** Each answer of "no" is proved, for every step and under any toggles. */
export class Firing {
  private constructor(
    private readonly run: Run,
    private readonly solver: Solver,
  ) {}

  static of<T>(policy: Policy, job: (firing: Firing) => Promise<T>): Promise<T> {
    return Solver.lend(LIMIT_MS, (solver) =>
      job(new Firing(new Run(snapshotOf(policy, []), new Inputs([policy]), { anyToggles: true }), solver)),
    );
  }

  /** Of what makes a step valid, only that counts which is about the condition's own facts. */
  async #isPossible(goal: Bool, condition: Condition): Promise<boolean> {
    const read = new Set<unknown>(withKeyFacts(leavesOf(condition).flatMap(factsOf)));
    const isValid = not(any(this.run.draft.failures.flatMap(({ when, cause }) => (read.has(cause) ? when : []))));
    this.solver.restartClock();
    try {
      return await this.solver.isPossible(goal, this.run.givens, isValid);
    } catch (error) {
      if (error instanceof OutOfTime) return true;
      throw error;
    }
  }

  /** @param kind Only tools of this kind count. */
  async canFire(rule: Rule, kind?: ToolKind): Promise<boolean> {
    const isOfKind = ({ origin: { defined, source, definition } }: Tool): Bool =>
      defined
        ? truth(defined.kind === kind)
        : and(truth(kind === "custom" && source !== "mcp"), isSet(definition.at(term("grammar"))));
    const firings = this.run
      .firings(rule)
      .map(({ fires, target }) => ({ target, when: and(fires, kind ? isOfKind(target.tool!) : TRUE) }));
    // Most rules fire for some MCP tool, which is a far smaller question.
    for (const some of partition(firings, ({ target }) => target.supplier))
      if (await this.#isPossible(any(some.map(({ when }) => when)), rule.condition)) return true;
    return false;
  }

  /** Whether the condition could hold if its facts had nothing to do with each other, or with any step. */
  isConsistent(condition: Condition): Promise<boolean> {
    const loose = memoize(({ name, slot, type, description, enum: allowed }: Fact): Fact => {
      const from = [["attributes", `${name} alone`]];
      return { name, slot, type, description, enum: allowed, origin: "step", level: Level.step, read: "value", from };
    });
    const apart = mapLeaves(condition, (leaf) => ({
      ...leaf,
      fact: loose(leaf.fact),
      other: leaf.other && loose(leaf.other),
    }));
    return this.#isPossible(new Judge(this.run.facts, STEP).holds(apart), apart);
  }

  /** Whether the rule can fire for a tool that a pack defines, on a call that has none of these arguments. */
  canTake(rule: Rule, id: string, without: readonly string[]): Promise<boolean> {
    const isBare = not(any(without.map((name) => isSet(this.run.draft.inputs.arguments.at(term(name))))));
    const fires = any(this.run.firings(rule).flatMap((each) => (each.target.id === id ? each.holds : [])));
    return this.#isPossible(and(fires, isBare), rule.condition);
  }

  /** Whether some tool, offered or not, can meet the condition at the end, in some call. */
  canMeet(condition: Condition): Promise<boolean> {
    const { subjects, calls, facts } = this.run;
    const targets = subjects.flatMap((tool) => CALLERS.map((caller) => calls.ruling(tool, caller).target));
    return this.#isPossible(any(targets.map((target) => new Judge(facts, target).holds(condition))), condition);
  }
}
