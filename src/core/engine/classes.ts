import { getOrInsert } from "../../util/caches";
import type { Phase } from "../policy/model";
import { keyOf } from "./caches/comparisons";
import type { Decision, Decisions, Shortlist } from "./caches/decisions";
import type { Facts } from "./facts";
import { evaluate, orThrow } from "./judge";
import { STEP, TargetClass, type Target } from "./tool";

/** Some targets in order, and their classes. Classes only ever split. */
export class Partition {
  readonly classes: TargetClass[] = [];

  constructor(readonly targets: readonly Target[]) {
    const seen = new Set<TargetClass>();
    let current: TargetClass | undefined;
    targets.forEach((target, place) => {
      if (target.itsClass !== current && !seen.has((current = target.itsClass))) {
        seen.add(current);
        this.classes.push(current);
        current.members = [];
      }
      target.place = place;
      current.members.push(target);
    });
  }

  /** Parts a class's members by a key. Those with the first key stay in it. */
  split<K>(whole: TargetClass, keyOf: (member: Target) => K): Map<K, TargetClass> {
    const { members, state } = whole;
    let key = keyOf(members[0]!);
    let part = whole;
    const parts = new Map([[key, part]]);
    let index = 1;
    while (index < members.length && keyOf(members[index]!) === key) index++;
    if (index < members.length) whole.members = members.slice(0, index);
    for (; index < members.length; index++) {
      const member = members[index]!;
      const next = keyOf(member);
      if (next !== key) part = getOrInsert(parts, (key = next), () => this.#add(new TargetClass(state)));
      member.itsClass = part;
      part.members.push(member);
    }
    return parts;
  }

  #add(part: TargetClass): TargetClass {
    this.classes.push(part);
    return part;
  }
}

/** The classes for which some rule came out, in the order of their first members. */
export type Judged = Map<TargetClass, Decision>;

export const byFirstMember = (a: TargetClass, b: TargetClass): number => a.members[0]!.place - b.members[0]!.place;

/** Splits classes until a phase's rules cannot tell their members apart. json-rules-engine is asked only about what is new. */
export async function judgeClasses(
  phase: Phase,
  all: Partition,
  isJudged: (each: TargetClass) => boolean,
  facts: Facts,
  decisions: Decisions,
): Promise<Judged> {
  // Most classes come out like the one before them.
  let last: { list: Shortlist; key: string; next: Shortlist | Promise<Shortlist> } | undefined;
  const narrow = (
    list: Shortlist,
    target: Target,
    key = keyOf(list.parts, target, facts),
  ): Shortlist | Promise<Shortlist> => {
    if (list.decision) return list;
    if (last?.list !== list || last.key !== key) last = { list, key, next: decisions.narrow(list, key, target, facts) };
    return last.next;
  };
  const judged: Judged = new Map();
  // Awaiting what is known already would cost more than all the rest.
  let next = narrow(decisions.start(phase), STEP);
  const ofStep = next instanceof Promise ? await next : next;
  if (ofStep.decision?.length === 0) return judged;

  const open: { part: TargetClass; list: Shortlist; key: string }[] = [];
  for (const whole of all.classes.filter(isJudged)) {
    const first = whole.members[0]!;
    next = narrow(ofStep, first);
    const list = next instanceof Promise ? await next : next;
    if (list.decision?.length === 0) continue;
    let common = "";
    let keyOfMember: ((member: Target) => string) | undefined;
    for (const part of list.parts) {
      const [earlier, own] = [keyOfMember, whole.members.length > 1 ? part.forMembers(first, facts) : undefined];
      if (own) keyOfMember = earlier ? (member) => earlier(member) + own(member) : own;
      else common += part.of(first, facts);
    }
    const parts = keyOfMember ? all.split(whole, keyOfMember) : [["", whole] as const];
    for (const [key, part] of parts) open.push({ part, list, key: common + key });
  }
  for (const { part, list, key } of open.sort((a, b) => byFirstMember(a.part, b.part))) {
    next = narrow(list, part.members[0]!, key);
    const { decision } = next instanceof Promise ? await next : next;
    if (decision!.length > 0) judged.set(part, decision!);
  }
  return judged;
}

/** Asks json-rules-engine about each target, which gets a class of its own. */
export async function judgeEach(
  phase: Phase,
  all: Partition,
  isJudged: (each: TargetClass) => boolean,
  facts: Facts,
): Promise<Judged> {
  const conditions = phase.rules.map(({ judged }) => judged);
  const judged: Judged = new Map();
  const singles = all.classes.filter(isJudged).flatMap((whole) => [...all.split(whole, (member) => member).values()]);
  for (const single of singles.sort(byFirstMember)) {
    const verdicts = (await evaluate(conditions, (fact) => facts.read(fact, single.members[0]!))).map(orThrow);
    const decision = phase.rules
      .map((rule, at) => ({ rule, verdict: verdicts[at]! }))
      .filter(({ verdict }) => verdict.holds || phase.scope === "step");
    if (decision.length > 0) judged.set(single, decision);
  }
  return judged;
}
