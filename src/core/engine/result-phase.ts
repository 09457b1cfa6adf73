// The result phase. It says what must be masked in a result or withheld, and what the result adds to the history. The
// rules and the history facts read the result as the tool gave it.
import attempt from "lodash/attempt";
import { PolicyFailureError } from "../../util/errors";
import { NONE } from "../../util/json";
import { quote } from "../../util/text";
import type { Rule } from "../policy/model";
import type { Redaction } from "../redaction/redactor";
import type { Caller } from "../step/types";
import type { CallEvaluator } from "./call-evaluator";
import type { CompiledPolicy } from "./compiled-policy";
import type { PlanDraft } from "./draft";
import { orThrow, UNKNOWN } from "./evaluate/conditions";
import type { ResidualCallRules } from "./residual-call-rules";
import type { CallFacts, PossibleChanges, ResultEvaluation, ResultFacts, ResultPhase, ToolIdentity } from "./result";
import type { OfferedTool, RuleRun } from "./tools/offered-tool";
import { traceStep } from "./trace/trace-step";

const ofType = (rules: readonly Rule[], type: string): Rule[] => rules.filter(({ event }) => event.type === type);

export class ResultJudge implements ResultPhase {
  constructor(
    private readonly draft: PlanDraft,
    private readonly compiled: CompiledPolicy,
    private readonly residual: ResidualCallRules,
    private readonly evaluator: CallEvaluator,
  ) {}

  get isNeeded(): boolean {
    return this.compiled.readsResults;
  }

  #find({ key, source }: ToolIdentity): OfferedTool | undefined {
    const tools = this.residual.toolsWithKey(key).filter(({ origin }) => origin.source === source);
    return tools.find(({ isRegistered }) => isRegistered) ?? tools[0];
  }

  knows(identity: ToolIdentity): boolean {
    return this.#find(identity) !== undefined;
  }

  async judge(identity: ToolIdentity, call: CallFacts & { readonly result: ResultFacts }): Promise<ResultEvaluation> {
    const { draft, compiled, evaluator } = this;
    const tool = this.#find(identity);
    if (!tool) throw new PolicyFailureError("result", `The step has no tool ${quote(identity.key)}.`);
    const rules = this.residual.of(tool, call.caller).result;
    const { target, targetOf, results, labels } = await evaluator.evaluate(tool, rules, call);
    const fired = rules.filter((_, at) => orThrow(results[at]!).holds);
    const [withholding] = ofType(fired, "withhold");
    // If the message names a missing fact, the message is left out and the decision stands.
    const message =
      withholding && attempt(() => compiled.paramsOf(withholding).for(targetOf(withholding), draft.facts).message);

    const definitions = call.result.isError ? NONE : compiled.tracked.definitionsFor(identity.key);
    const values = evaluator.cellsOf(target).values(definitions, withholding !== undefined);
    const outcomeOf = (rule: Rule): RuleRun["outcome"] =>
      !fired.includes(rule)
        ? "failed"
        : rule.event.type === "withhold" && rule !== withholding
          ? "overruled"
          : "applied";
    return {
      redactions: ofType(fired, "redact").map((rule) => this.#redactionOf(rule, targetOf(rule))),
      withheld: withholding && { message: typeof message === "string" ? message : undefined },
      reasons: fired.map(({ reason }) => reason),
      effects: { trackers: compiled.tracked.trackersFor(identity.key), values, labels },
      steps: () =>
        rules.map((rule, at) =>
          traceStep(draft, { rule, result: results[at]!, outcome: outcomeOf(rule) }, targetOf(rule)),
        ),
    };
  }

  possibleChanges(identity: ToolIdentity, caller?: Caller): PossibleChanges {
    const tool = this.#find(identity);
    if (!tool) return { redactions: NONE, mayWithhold: this.compiled.resultRules.size > 0 };
    const rules = caller ? this.residual.of(tool, caller).result : this.residual.allOf(tool);
    const redactions = attempt(() => ofType(rules, "redact").map((rule) => this.#redactionOf(rule, tool)));
    if (redactions instanceof Error) return { redactions: NONE, mayWithhold: true };
    return { redactions, mayWithhold: ofType(rules, "withhold").length > 0 };
  }

  /** @throws SpecplanError if a parameter reads a fact that has no value. */
  #redactionOf(rule: Rule, target: OfferedTool): Redaction {
    const { facts } = this.draft;
    const unknown = rule.event.reads.find((fact) => facts.read(fact, target) === UNKNOWN);
    if (unknown)
      throw new PolicyFailureError(rule.name, `What to redact depends on ${unknown.name}, which is unknown.`);
    return this.compiled.paramsOf(rule).for(target, facts);
  }
}
