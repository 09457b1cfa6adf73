import { kept } from "../common/caches";
import { compareUtf8 } from "../common/text";
import type { Phase, Rule } from "../policy/model";
import { actionsOf, paramsReader, type Action } from "./actions";
import type { Decider, Decision, DecisionCache } from "./decision-cache";
import { readerOf, STEP, type Facts } from "./facts";
import { MUTATIONS, type AnyMutation } from "./mutations";
import type { PlanState } from "./state";
import { Tool, type Subject } from "./tool";

/** A decision, made ready to apply in one plan. */
interface Script {
  readonly decision: Decision;
  readonly actions: readonly Action[];
  readonly steps: readonly { action: Action; mutate: AnyMutation; paramsFor: (subject: Subject) => object }[];
}

const NOTHING: Decision = [];

/** Adds the known decisions for the next subjects of one group. It stops at one that has none yet, and gives that. */
function recall(
  subjects: readonly Subject[],
  group: number,
  decider: Decider | null,
  facts: Facts,
  decisions: Decision[],
): Subject | undefined {
  while (subjects[decisions.length]?.group === group) {
    const subject = subjects[decisions.length]!;
    const decision = decider ? decider.known(subject, facts) : NOTHING;
    if (!decision) return subject;
    decisions.push(decision);
  }
  return undefined;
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
    const groups = await this.cache.judgeOf(phase).for(STEP, facts);
    if (!groups) return;

    const subjects = phase.order.length > 0 ? this.#ordered(select(), phase) : select();
    const decisions: Decision[] = [];
    while (decisions.length < subjects.length) {
      const first = subjects[decisions.length]!;
      const decider = await groups.for(first, facts);
      for (let missed; (missed = recall(subjects, first.group, decider, facts, decisions));) {
        decisions.push(await decider!.decide(missed, facts));
      }
    }
    this.#applyAll(decisions, subjects);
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

  #applyAll(decisions: readonly Decision[], subjects: readonly Subject[]): void {
    let script: Script | undefined;
    decisions.forEach((decision, at) => {
      if (decision.length === 0) return;
      if (script?.decision !== decision) script = kept(this.#scripts, decision, () => this.#script(decision));
      const subject = subjects[at]!;
      if (subject instanceof Tool) subject.beginVisit(script.actions);
      else this.plan.actions.push(...script.actions);
      for (const { action, mutate, paramsFor } of script.steps) mutate(this.plan, subject, paramsFor(subject), action);
    });
  }

  #script(decision: Decision): Script {
    const actions = actionsOf(decision, this.plan.toggles);
    const steps = actions
      .filter(({ outcome }) => outcome === "applied")
      .map((action) => {
        const paramsFor = kept(this.#params, action.rule, () => paramsReader(action.rule, this.plan.facts));
        return { action, mutate: MUTATIONS[action.rule.event.type], paramsFor };
      });
    return { decision, actions, steps };
  }
}
