// Models core/engine/call-phase.ts, with the gate of core/plan/resolve.ts.
import { CALLED_TOOLS_ROOT } from "../../../core/policy/fact-declaration";
import { factsOf, type Rule } from "../../../core/policy/model";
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

/** The verdict of the call rules on a symbolic call by one caller. */
export interface SymbolicVerdict {
  readonly target: SymbolicTarget;
  readonly isDenied: Bool;
  /** The call is denied or needs approval. */
  readonly isStopped: Bool;
}

export class SymbolicCallPhase {
  readonly #rules: readonly Rule[];
  readonly #verdicts = new Map<SymbolicTool, Map<Caller, SymbolicVerdict>>();

  /**
   * Runs after the last planning phase. The provider runs a hosted tool without asking, so such a tool is judged now,
   * with its arguments unknown.
   */
  constructor(private readonly facts: SymbolicFacts) {
    const { policy, tools } = facts.draft;
    this.#rules = policy.phases.flatMap(({ scope, rules }) => (scope === "call" ? rules : []));
    for (const tool of tools) {
      for (const { target } of CALLERS.map((caller) => this.verdictOn(tool, caller))) {
        const partialEvaluator = new SymbolicEvaluator(facts, target, (leaf) =>
          factsOf(leaf).some(({ perCall }) => perCall),
        );
        evaluateRules(this.#rules, target, tool.isAlive, facts, partialEvaluator);
      }
      if (tool.origin.source === "hosted") tool.refuse(and(tool.flag("listed"), this.#evaluate(tool).isStopped));
    }
  }

  /** The verdict on a call to the tool. For a hosted tool it is always the model's call, with unknown arguments. */
  verdictOn(tool: SymbolicTool, caller: Caller): SymbolicVerdict {
    return getOrInsert(
      getOrInsert(this.#verdicts, tool, () => new Map<Caller, SymbolicVerdict>()),
      caller,
      () => {
        const { id, exists, suppliedMcp, origin } = tool;
        const call = { caller, ...finalArguments(tool, this.facts.draft.inputs), history: this.#history() };
        return this.#evaluate(origin.source === "hosted" ? tool : { id, exists, suppliedMcp, tool, call });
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

  #evaluate(target: SymbolicTarget): SymbolicVerdict {
    const { draft } = this.facts;
    const evaluator = new SymbolicEvaluator(this.facts, target);
    const firings = this.#rules.map((rule) => {
      const holds = and(evaluator.holds(rule.judged), draft.toggles.isOn(rule));
      if (holds !== FALSE)
        getOrInsert(draft.firings, rule, () => []).push({
          target,
          holds,
          fires: and(target.tool!.has("registered"), holds),
        });
      return { holds, denies: rule.event.type === "deny" };
    });
    return {
      target,
      isDenied: any(firings.map(({ holds, denies }) => (denies ? holds : FALSE))),
      isStopped: any(firings.map(({ holds }) => holds)),
    };
  }

  #history(): SymbolicJson {
    const { step, history, variables } = this.facts.draft.inputs;
    return variables.shared("history", () => {
      const [ofStep, ofCall] = [step, history].map((each) => each.at(term(CALLED_TOOLS_ROOT))) as [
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
