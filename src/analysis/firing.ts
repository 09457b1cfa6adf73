// What `check` asks of the solver: whether rules can fire at all, and for which tools.
import { getOrInsert } from "../common/caches";
import { mapLeaves, type Condition, type Fact, type Policy, type Rule } from "../policy/model";
import { releaseOf } from "../policy/store";
import { Level, type ToolKind } from "../policy/terms";
import { CALLERS } from "../step/types";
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
      job(new Firing(new Run(releaseOf(policy, []), new Inputs([policy]), { anyToggles: true }), solver)),
    );
  }

  async #isPossible(goal: Bool): Promise<boolean> {
    const { draft, givens } = this.run;
    const isValid = not(any(draft.failures.flatMap(({ when, cause }) => ("event" in cause ? [] : when))));
    this.solver.restartClock();
    try {
      return await this.solver.isPossible(goal, givens, isValid);
    } catch (error) {
      if (error instanceof OutOfTime) return true;
      throw error;
    }
  }

  /** @param kind Only tools of this kind count. */
  canFire(rule: Rule, kind?: ToolKind): Promise<boolean> {
    const isOfKind = ({ origin: { defined, source, definition } }: Tool): Bool =>
      defined
        ? truth(defined.kind === kind)
        : and(truth(kind === "custom" && source !== "mcp"), isSet(definition.at(term("grammar"))));
    return this.#isPossible(
      any(this.run.firings(rule).map(({ fires, target }) => and(fires, kind ? isOfKind(target.tool!) : TRUE))),
    );
  }

  /** Whether the condition could hold if its facts had nothing to do with each other, or with any step. */
  isConsistent(condition: Condition): Promise<boolean> {
    const names = new Map<Fact, Fact>();
    const loose = (fact: Fact): Fact =>
      getOrInsert(names, fact, (): Fact => {
        const { name, slot, type, description, enum: allowed } = fact;
        const from = [["attributes", `${name} alone`]];
        return { name, slot, type, description, enum: allowed, origin: "step", level: Level.step, read: "value", from };
      });
    const apart = mapLeaves(condition, (leaf) => ({
      ...leaf,
      fact: loose(leaf.fact),
      other: leaf.other && loose(leaf.other),
    }));
    return this.#isPossible(new Judge(this.run.facts, STEP).holds(apart));
  }

  /** Whether the rule can fire for a tool that a pack defines, on a call that has none of these arguments. */
  canTake(rule: Rule, id: string, without: readonly string[]): Promise<boolean> {
    const isBare = not(any(without.map((name) => isSet(this.run.draft.inputs.arguments.at(term(name))))));
    return this.#isPossible(
      any(this.run.firings(rule).flatMap(({ target, fires }) => (target.id === id ? and(fires, isBare) : []))),
    );
  }

  /** Whether some tool that is offered can meet the condition at the end, in some call. */
  canMeet(condition: Condition): Promise<boolean> {
    const { subjects, calls, facts } = this.run;
    const targets = subjects.flatMap((tool) => CALLERS.map((caller) => calls.ruling(tool, caller).target));
    return this.#isPossible(
      any(targets.map((target) => and(target.exists, new Judge(facts, target).holds(condition)))),
    );
  }
}
