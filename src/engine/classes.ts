import type { Phase } from "../policy/model";
import { keyOf } from "./caches/comparisons";
import type { Decision, Decisions, Shortlist } from "./caches/decisions";
import type { Facts } from "./facts";
import { evaluate } from "./judge";
import { STEP, Tool, type Target } from "./tool";

/** Targets that have one state, and for which the same rules hold. */
export interface TargetClass {
  readonly decision: Decision;
}

/** A phase's targets, and the class of each. */
export interface Classified {
  readonly targets: readonly Target[];
  readonly classes: readonly TargetClass[];
}

const NOTHING: Classified = { targets: [], classes: [] };

/** The classes within one state. */
interface Branch {
  readonly list: Shortlist;
  readonly classes: Map<string, TargetClass>;
}

/**
 * Sorts a phase's targets into classes. json-rules-engine is asked about a class only if it has met none like it.
 *
 * @param select Gives the targets. It is not called if no rule can fire in this step.
 */
export async function classify(
  phase: Phase,
  select: () => readonly Target[],
  facts: Facts,
  decisions: Decisions,
): Promise<Classified> {
  const narrow = (
    list: Shortlist,
    target: Target,
    key = keyOf(list.parts, target, facts),
  ): Shortlist | Promise<Shortlist> => (list.decision ? list : decisions.narrow(list, key, target, facts));
  const ofStep = await narrow(decisions.start(phase), STEP);
  if (ofStep.decision?.length === 0) return NOTHING;

  const targets = select();
  const classes: TargetClass[] = [];
  const branches = new Map<object, Branch>();
  let shared: object | undefined;
  let branch: Branch | undefined;
  for (const target of targets) {
    const state = target instanceof Tool ? target.state : target;
    if (state !== shared) branch = branches.get((shared = state));
    // Awaiting what is known already would cost more than all the rest.
    if (!branch) {
      const list = narrow(ofStep, target);
      branches.set(state, (branch = { list: list instanceof Promise ? await list : list, classes: new Map() }));
    }
    const key = keyOf(branch.list.parts, target, facts);
    let found = branch.classes.get(key);
    if (!found) {
      const list = narrow(branch.list, target, key);
      branch.classes.set(key, (found = { decision: (list instanceof Promise ? await list : list).decision! }));
    }
    classes.push(found);
  }
  return { targets, classes };
}

/** Asks json-rules-engine about each target, which makes a class of its own. */
export async function classifyEach(phase: Phase, select: () => readonly Target[], facts: Facts): Promise<Classified> {
  const targets = select();
  const conditions = phase.rules.map(({ judged }) => judged);
  const classes: TargetClass[] = [];
  for (const target of targets) {
    const verdicts = await evaluate(conditions, (fact) => facts.read(fact, target));
    const all = phase.rules.map((rule, at) => ({ rule, verdict: verdicts[at]! }));
    classes.push({ decision: all.filter(({ verdict }) => verdict.holds || phase.scope === "step") });
  }
  return { targets, classes };
}
