import { kept } from "../common/caches";
import { compareUtf8 } from "../common/text";
import type { Phase, Rule } from "../policy/model";
import { actionsOf, paramsReader, type Action } from "./actions";
import type { Decision, DecisionCache } from "./decision-cache";
import { readerOf } from "./facts";
import { MUTATIONS, type AnyMutation } from "./mutations";
import type { PlanState } from "./state";
import { Tool, type Subject } from "./tool";

/** A decision, made ready to apply in one plan. */
interface Script {
  readonly actions: readonly Action[];
  readonly steps: readonly { action: Action; mutate: AnyMutation; paramsFor: (subject: Subject) => object }[];
}

/** Runs phases for one plan. */
export class PhaseRunner {
  readonly #scripts = new Map<Decision, Script>();
  readonly #params = new Map<Rule, (subject: Subject) => object>();

  constructor(
    private readonly plan: PlanState,
    private readonly cache: DecisionCache,
  ) {}

  /**
   * Judges every subject against the state at the phase's start, then applies the events in order.
   *
   * @param select Gives the subjects. It is not called if no rule can fire.
   */
  async run(phase: Phase, select: () => readonly Subject[]): Promise<void> {
    if (phase.rules.length === 0) return;
    const { facts } = this.plan;
    const decider = await this.cache.deciderFor(phase, facts);
    if (decider.isIdle) return;

    const subjects = phase.order.length > 0 ? this.#ordered(select(), phase) : select();
    const decisions = subjects.map((subject) => decider.known(subject, facts));
    for (let at = decisions.indexOf(undefined); at >= 0; at = decisions.indexOf(undefined, at)) {
      decisions[at] = decider.known(subjects[at]!, facts) ?? (await decider.decide(subjects[at]!, facts));
    }
    subjects.forEach((subject, at) => this.#apply(decisions[at]!, subject));
  }

  #ordered(subjects: readonly Subject[], { order }: Phase): Subject[] {
    const { facts } = this.plan;
    const keys = order.map(({ fact, descending }) => ({ read: readerOf(fact), sign: descending ? -1 : 1 }));
    return subjects.toSorted((a, b) => {
      for (const { read, sign } of keys) {
        const [left, right] = [read(a, facts), read(b, facts)];
        if (left !== right)
          return sign * (typeof left === "string" ? compareUtf8(left, right as string) : Number(left) - Number(right));
      }
      return 0;
    });
  }

  #apply(decision: Decision, subject: Subject): void {
    if (decision.length === 0) return;
    const { actions, steps } = this.#scripts.get(decision) ?? this.#script(decision);
    if (subject instanceof Tool) {
      subject.visit = { actions, before: subject.state, previous: subject.visit };
      subject.state = { ...subject.state };
    } else {
      this.plan.actions.push(...actions);
    }
    for (const { action, mutate, paramsFor } of steps) mutate(this.plan, subject, paramsFor(subject), action);
  }

  #script(decision: Decision): Script {
    const actions = actionsOf(decision, this.plan.toggles);
    const steps = actions
      .filter(({ outcome }) => outcome === "applied")
      .map((action) => {
        const paramsFor = kept(this.#params, action.rule, () => paramsReader(action.rule, this.plan.facts));
        return { action, mutate: MUTATIONS[action.rule.event.type], paramsFor };
      });
    const script = { actions, steps };
    this.#scripts.set(decision, script);
    return script;
  }
}
