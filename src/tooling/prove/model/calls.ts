// As `engine/calls.ts`, with the gate of `plan/resolve.ts` and the arguments of `plan/authorize.ts`.
import { getOrInsert } from "../../../util/caches";
import { HISTORY_ROOT } from "../../../core/policy/facts";
import { factsOf, type Rule } from "../../../core/policy/model";
import { CALLERS, type Caller } from "../../../core/step/types";
import { and, any, FALSE, not, or, truth, TRUE, type Bool } from "../logic/formula";
import { equal } from "../texts/relations";
import { term, type Term } from "../texts/terms";
import { ABSENT, choose, firstOf, isSet, isTrue, ofKind, ofList, type Json } from "../values/json";
import { joined, onlyIf } from "../values/lists";
import type { Facts } from "./facts";
import { Judge } from "./judge";
import { judgeRules } from "./phase";
import type { Target, Tool } from "./tool";

/** What the call rules say of any call by one caller. */
export interface Ruling {
  readonly target: Target;
  readonly isDenied: Bool;
  /** It is denied, or needs approval. */
  readonly isStopped: Bool;
}

export const isBound = (tool: Tool, name: string): Bool =>
  and(isSet(tool.edits.boundValue(name)), tool.hasParameter(name));

export class Calls {
  readonly #rules: readonly Rule[];
  readonly #rulings = new Map<Tool, Map<Caller, Ruling>>();

  /** Runs after the last phase. A hosted tool passes no gate, so it is judged now, with its arguments unknown. */
  constructor(private readonly facts: Facts) {
    const { policy, tools } = facts.draft;
    this.#rules = policy.phases.flatMap(({ scope, rules }) => (scope === "call" ? rules : []));
    for (const tool of tools) {
      for (const { target } of CALLERS.map((caller) => this.ruling(tool, caller))) {
        const foresight = new Judge(facts, target, (leaf) => factsOf(leaf).some(({ perCall }) => perCall));
        judgeRules(this.#rules, target, tool.isAlive, facts, foresight);
      }
      if (tool.origin.source === "hosted") tool.refuse(and(tool.flag("listed"), this.#judge(tool).isStopped));
    }
  }

  /** For a hosted tool it is the model's call, of which nothing is known. */
  ruling(tool: Tool, caller: Caller): Ruling {
    return getOrInsert(
      getOrInsert(this.#rulings, tool, () => new Map<Caller, Ruling>()),
      caller,
      () => {
        const { id, exists, supplier, origin } = tool;
        const call = { caller, arguments: this.#arguments(tool), history: this.#history() };
        return this.#judge(origin.source === "hosted" ? tool : { id, exists, supplier, tool, call });
      },
    );
  }

  /** @param asLoaded A searchable tool counts as loaded. */
  passesGate(tool: Tool, caller: Caller, asLoaded = isTrue(this.facts.draft.setting("searchDefines").value)): Bool {
    if (tool.origin.source === "hosted") return and(truth(caller === "model"), tool.isOn("listed"));
    if (caller !== "model") return caller === "host" ? tool.has("registered") : tool.isOn("nested");
    const isLoaded = and(tool.flag("isLoaded"), not(isSet(this.facts.draft.setting("maxListed").value)));
    return or(tool.isOn("listed"), and(tool.isOn("searchable"), or(isLoaded, asLoaded)));
  }

  #judge(target: Target): Ruling {
    const { draft } = this.facts;
    const judge = new Judge(this.facts, target);
    const firings = this.#rules.map((rule) => {
      const holds = and(judge.holds(rule.judged), draft.switches.isOn(rule));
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

  /** As the tool would get them. Its schema is not followed, so any may pass that. */
  #arguments(tool: Tool): Json {
    const { edits } = tool;
    const { inputs, unknowns } = this.facts.draft;
    const sent = inputs.arguments;
    if (edits.parameters.length === 0 && edits.hasOpenPatch === FALSE) return sent;
    const final = (name: string): Json =>
      choose(isBound(tool, name), edits.boundValue(name), choose(edits.omits(name), ABSENT, sent.at(term(name))));
    const at = (key: Term): Json =>
      firstOf(
        edits.parameters.flatMap((name) =>
          equal(key, term(name)) === FALSE ? [] : { when: equal(key, term(name)), value: final(name) },
        ),
        choose(edits.mayBeOtherwise(`omits ${key.text ?? key.key}`), ABSENT, sent.at(key)),
      );
    const identity = (): string => `arguments ${tool.id} ${edits.identity(() => true)}`;
    return ofKind("object", identity, {
      at,
      count: (where) => unknowns.variable(identity() + JSON.stringify(where), "natural"),
    });
  }

  #history(): Json {
    const { step, history, unknowns } = this.facts.draft.inputs;
    return unknowns.shared("history", () => {
      const [ofStep, ofCall] = [step, history].map((each) => each.at(term(HISTORY_ROOT))) as [Json, Json];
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
