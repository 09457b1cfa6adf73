// Collects what one policy test finds while it runs.
import type { TraceStep } from "../../core/engine";
import type { Plan } from "../../runtime/planner/plan";
import type { TypedHistory } from "./typed-history";

export interface TestFailure {
  readonly message: string;
  readonly explanation: string;
}

export class TestFindings {
  readonly failures: TestFailure[] = [];
  readonly warnings: string[] = [];
  /** The names of the rules whose conditions matched. */
  readonly fired = new Set<string>();

  fail(message: string, explanation = ""): void {
    if (!this.failures.some((failure) => failure.message === message)) this.failures.push({ message, explanation });
  }

  addPlan(plan: Plan): void {
    for (const rule of plan.result.trace.fired()) this.fired.add(rule);
  }

  addSteps(steps: readonly TraceStep[]): void {
    for (const { rule, outcome } of steps) if (outcome === "applied" || outcome === "overruled") this.fired.add(rule);
  }

  addNameProblems({ errors, warnings }: TypedHistory): void {
    for (const message of errors) this.fail(message);
    this.warnings.push(...warnings);
  }
}
