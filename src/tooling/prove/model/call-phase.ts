// Models core/engine/call-phase.ts and result-phase.ts, with the gate of core/plan/resolve.ts.
import { CALL_DECISIONS } from "../../../core/policy/events/call-events";
import { CALLED_TOOLS_ROOT } from "../../../core/policy/fact-declaration";
import { factsOf, isAbove, type Rule } from "../../../core/policy/model";
import { CALLERS, type Caller } from "../../../core/step/types";
import { getOrInsert } from "../../../util/caches";
import { and, any, FALSE, not, or, bool, TRUE, type Bool } from "../logic/formula";
import { term } from "../strings/terms";
import { choose, isSet, isTrue, ofList, type SymbolicJson } from "../values/json";
import { joined, onlyIf } from "../values/lists";
import { finalArguments } from "./arguments";
import { SymbolicEvaluator } from "./conditions";
import type { SymbolicFacts } from "./facts";
import { evaluateRules } from "./phase";
import type { SymbolicTarget, SymbolicTool } from "./tool";

/** The rules of one phase, evaluated on a symbolic call or on its result. */
export interface SymbolicEvaluation {
  readonly target: SymbolicTarget;
  /** Each rule that may fire, with the condition under which it does. */
  readonly fired: readonly { readonly rule: Rule; readonly holds: Bool }[];
}

/** The verdict of the call rules on a symbolic call by one caller. */
export interface SymbolicVerdict extends SymbolicEvaluation {
  readonly isDenied: Bool;
  /** The call is denied or needs approval. */
  readonly isStopped: Bool;
  /** The result rules on the call's result. */
  readonly result: SymbolicEvaluation;
}

/** Whether a rule with one of these events fires. */
export const fires = ({ fired }: SymbolicEvaluation, ...types: readonly string[]): Bool =>
  any(fired.flatMap(({ rule, holds }) => (types.includes(rule.event.type) ? holds : [])));

export class SymbolicCallPhase {
  readonly #rules: Readonly<Record<"call" | "result", readonly Rule[]>>;
  readonly #verdicts = new Map<SymbolicTool, Map<Caller, SymbolicVerdict>>();

  /**
   * Runs after the last planning phase. The provider runs a hosted tool without asking, so such a tool is judged now,
   * with its arguments and its result unknown, and is dropped if any rule fires.
   */
  constructor(private readonly facts: SymbolicFacts) {
    const { policy, tools } = facts.draft;
    const rulesOf = (wanted: string): Rule[] =>
      policy.phases.flatMap(({ scope, rules }) => (scope === wanted ? rules : []));
    this.#rules = { call: rulesOf("call"), result: rulesOf("result") };
    for (const tool of tools) {
      for (const { target } of CALLERS.map((caller) => this.verdictOn(tool, caller))) {
        const partialEvaluator = new SymbolicEvaluator(facts, target, (leaf) =>
          factsOf(leaf).some(({ perCall }) => perCall),
        );
        evaluateRules(Object.values(this.#rules).flat(), target, tool.isAlive, facts, partialEvaluator);
      }
      if (tool.origin.source !== "hosted") continue;
      const { fired, result } = this.verdictOn(tool, "model");
      tool.refuse(and(tool.flag("listed"), any([...fired, ...result.fired].map(({ holds }) => holds))));
    }
  }

  /** The verdict on a call to the tool. For a hosted tool it is always the model's call, with unknown arguments. */
  verdictOn(tool: SymbolicTool, caller: Caller): SymbolicVerdict {
    return getOrInsert(
      getOrInsert(this.#verdicts, tool, () => new Map<Caller, SymbolicVerdict>()),
      caller,
      () => {
        const { id, exists, suppliedMcp, origin } = tool;
        const { inputs } = this.facts.draft;
        const given = { caller, ...finalArguments(tool, inputs), calledTools: this.#calledTools() };
        const targetOf = (result?: SymbolicJson): SymbolicTarget => {
          if (origin.source === "hosted") return tool;
          const having = (labels: SymbolicJson): SymbolicTarget => ({
            id,
            exists,
            suppliedMcp,
            tool,
            call: { ...given, labels, result },
          });
          return { ...having(inputs.history.certainLabels()), withAllLabels: having(inputs.history.possibleLabels()) };
        };
        const call = this.#evaluate(this.#rules.call, targetOf());
        const result = this.#evaluate(this.#rules.result, targetOf(inputs.result));
        return { ...call, isDenied: fires(call, "deny"), isStopped: fires(call, ...CALL_DECISIONS), result };
      },
    );
  }

  /**
   * Whether the caller can reach the tool.
   *
   * @param asLoaded Whether a searchable tool counts as loaded.
   */
  passesGate(
    tool: SymbolicTool,
    caller: Caller,
    asLoaded = isTrue(this.facts.draft.setting("searchDefines").value),
  ): Bool {
    if (tool.origin.source === "hosted") return and(bool(caller === "model"), tool.isOn("listed"));
    if (caller !== "model") return caller === "host" ? tool.has("registered") : tool.isOn("nested");
    const isLoaded = and(tool.flag("isLoaded"), not(isSet(this.facts.draft.setting("maxListed").value)));
    return or(tool.isOn("listed"), and(tool.isOn("searchable"), or(isLoaded, asLoaded)));
  }

  #evaluate(rules: readonly Rule[], target: SymbolicTarget): SymbolicEvaluation {
    const { draft } = this.facts;
    const evaluator = new SymbolicEvaluator(this.facts, target);
    const meets = (rule: Rule): Bool => or(evaluator.holds(rule.judged), this.#holdsForLock(rule, target));
    const fired = rules
      .map((rule) => ({ rule, holds: and(meets(rule), draft.toggles.isOn(rule)) }))
      .filter(({ holds }) => holds !== FALSE);
    for (const { rule, holds } of fired)
      getOrInsert(draft.firings, rule, () => []).push({
        target,
        holds,
        fires: and(target.tool!.has("registered"), holds),
      });
    return { target, fired };
  }

  /** A locked rule also judges the call by the action that the tool has without the later layers. */
  #holdsForLock(rule: Rule, target: SymbolicTarget): Bool {
    const hasLaterSetter = target.tool!.actionSetters.some((each) => isAbove(each.rule.place.layer, rule.place.layer));
    if (!rule.locked || !target.call || !hasLaterSetter) return FALSE;
    const forLock = (each: SymbolicTarget): SymbolicTarget => ({ ...each, call: { ...each.call!, lock: rule } });
    const ofLock = { ...forLock(target), withAllLabels: forLock(target.withAllLabels!) };
    return new SymbolicEvaluator(this.facts, ofLock).holds(rule.judged);
  }

  #calledTools(): SymbolicJson {
    const { step, history, variables } = this.facts.draft.inputs;
    return variables.shared("called tools", () => {
      const [ofStep, ofCall] = [step, history.calledTools].map((each) => each.at(term(CALLED_TOOLS_ROOT))) as [
        SymbolicJson,
        SymbolicJson,
      ];
      const both = joined(onlyIf(ofStep.is("array"), ofStep.items), ofCall.items);
      return choose(
        and(
          ofCall.is("array"),
          ofCall.items(() => TRUE),
        ),
        ofList(both),
        ofStep,
      );
    });
  }
}
