// As `policy/events/plan-events.ts`. These reach beyond one tool, so each also says what the tools that are not followed may do.
import uniqBy from "lodash/uniqBy";
import { digest } from "../../../util/hash";
import { quote } from "../../../util/text";
import { EVENTS } from "../../../core/policy/events";
import type { Encoding, PLAN_EVENTS } from "../../../core/policy/events/plan-events";
import type { Fact, Phase, Rule } from "../../../core/policy/model";
import { Level } from "../../../core/policy/terms";
import { and, any, atMost, FALSE, ifElse, not, ONE, or, plus, sameNumber, TRUE, xor, ZERO } from "../logic/formula";
import type { Bool, Num } from "../logic/formula";
import { term } from "../texts/terms";
import { ABSENT, choose, constant, ofNumber, type Json } from "../values/json";
import type { Params } from "./edits";
import { STEP, type Facts } from "./facts";
import { Judge } from "./judge";
import type { Slot } from "./slot";
import type { Target } from "./tool";
import { anyValueOf } from "./unconstrained";

/** One rule's event, for one target. */
export interface Turn {
  readonly target: Target;
  readonly fires: Bool;
  readonly params: Params;
}

/** One rule's event in one phase. */
export interface Action {
  readonly rule: Rule;
  readonly phase: Phase;
  readonly turns: readonly Turn[];
  /** The other actions of the phase that set the same fact. */
  readonly rivals: readonly Action[];
}

/** Whether several targets of the phase may set one value of the fact. */
const isJoint = ({ level }: Fact, { scope }: Phase): boolean =>
  level === Level.step ? scope !== "step" : level === Level.server && scope !== "server";

/** One value of a derived fact: that of the step, or of one server or tool. */
interface Row {
  readonly id: string;
  readonly slot: Slot;
}

function rowsOf(fact: Fact, targets: readonly Target[], { draft }: Facts): Row[] {
  return uniqBy(
    targets.map((target) => ({ id: fact.level === Level.step ? "" : target.id, slot: draft.slot(fact, target) })),
    "slot",
  );
}

const turnsOn = ({ slot }: Row, { rule, turns }: Action, { draft }: Facts): Turn[] =>
  turns.filter(({ target }) => draft.slot(rule.event.writes!, target) === slot);

/** Whether the rule fires for some tool or server that is not followed. It names the unknowns of that. */
function others({ rule, phase, turns }: Action, row: Row, facts: Facts): { name: string; fire: Bool } {
  const { draft } = facts;
  const fact = rule.event.writes!;
  const supplied = turns.filter(({ target: { tool } }) => !tool?.origin.defined);
  // Rules that treat the followed tools alike treat all tools alike.
  const alike = supplied.map(({ fires, params }) => [fires.key, (params.value ?? params.amount)?.identity()]);
  const name = `others ${fact.name} ${row.id} ${draft.isCommon(rule) ? rule.name : digest(`${phase.name} ${alike.join()}`, 32)}`;
  const canWitness = fact.level === Level.step && phase.scope !== "server" && rule.event.type === "setFact";
  if (!isJoint(fact, phase) || supplied.length === 0 || (canWitness && draft.inputs.witnessed.has(fact.name)))
    return { name, fire: FALSE };
  const stepAllows = new Judge(facts, STEP, ({ level }) => level > Level.step).holds(rule.judged);
  const doubt = draft.unknowns.doubt(
    name,
    `${quote(rule.name)} sets ${quote(fact.name)} from other tools too`,
    canWitness ? fact.name : undefined,
  );
  return { name, fire: and(doubt, stepAllows, draft.switches.isOn(rule)) };
}

/** Any value of the fact's type. */
function anyValue(name: string, { type }: Fact, { draft: { unknowns, inputs } }: Facts): Json {
  return unknowns.shared(`any ${name}`, () => anyValueOf(type, inputs));
}

/** What the action would set the row to: first for the tools that are not followed, then for each that is. */
function settings(action: Action, row: Row, facts: Facts): { fires: Bool; value: Json }[] {
  const { rule } = action;
  const { name, fire } = others(action, row, facts);
  const isOfStep = rule.event.type === "setFact" && rule.event.reads.every(({ level }) => level === Level.step);
  const theirs = (): Json => (isOfStep ? action.turns[0]!.params.value! : anyValue(name, rule.event.writes!, facts));
  return [
    ...(fire === FALSE ? [] : [{ fires: fire, value: theirs() }]),
    ...turnsOn(row, action, facts).map(({ fires, params }) => ({ fires, value: params.value ?? ABSENT })),
  ];
}

/** Where some rules add to a sum and others set it outright, it depends on the order of the tools. */
export function leaveOpenIfMixed(actions: readonly Action[], facts: Facts, targets: readonly Target[]): void {
  const { rule, phase } = actions[0]!;
  const fact = rule.event.writes;
  if (!fact || !isJoint(fact, phase) || new Set(actions.map((each) => each.rule.event.type)).size === 1) return;
  for (const { id, slot } of rowsOf(fact, targets, facts)) {
    const name = `mixed ${id} ${facts.draft.nameOf(rule)}`;
    const reason = `${quote(fact.name)} depends on the order of the tools`;
    slot.value = choose(facts.draft.unknowns.doubt(name, reason), anyValue(name, fact, facts), slot.value);
  }
}

/** Numbers that are not whole may be rounded as they are added. */
function add(a: Num, b: Num, { draft: { unknowns } }: Facts): Num {
  const sum = plus(a, b);
  if (sum.sort !== "real" || sum.isConstant) return sum;
  const name = `rounding ${sum.key}`;
  const isRounded = and(
    unknowns.doubt(name, "a sum of fractions is rounded"),
    not(or(sameNumber(a, ZERO), sameNumber(b, ZERO))),
  );
  return ifElse(isRounded, unknowns.variable(name, "real"), sum);
}

/** Gives a tool the first of the event's two outcomes if it would win alone, unless other tools change that. */
function contest(reason: string, winsAlone: (params: Params) => Bool): Model {
  return ({ rule, turns }, { draft }) => {
    const [won, lost] = EVENTS[rule.event.type].params.into!.sets!.enum!.map(constant) as [Json, Json];
    for (const { target, fires, params } of turns) {
      const name = `${draft.nameOf(rule)} ${target.id}`;
      const wins = draft.unknowns.shared(`outcome ${name}`, () =>
        xor(winsAlone(params), draft.unknowns.doubt(name, `${quote(rule.name)} ${reason}`)),
      );
      draft.slot(rule.event.writes!, target).set(rule, fires, choose(wins, won, lost), "first");
    }
  };
}

const bringIn: Model = ({ rule, turns }, { draft }) =>
  void draft.waiting.push(...turns.map((turn) => ({ ...turn, rule })));

/** @param targets All that the phase judges. */
type Model = (action: Action, facts: Facts, targets: readonly Target[]) => void;

export const MODELS: Record<keyof typeof PLAN_EVENTS, Model> = {
  warn: () => undefined,
  fail: ({ rule, turns }, { draft }) => draft.fail(any(turns.map(({ fires }) => fires)), rule),
  register: bringIn,
  offer: bringIn,

  configure({ rule, turns }, { draft }) {
    for (const { fires, params } of turns)
      for (const [key, value] of Object.entries(params))
        draft.setting(key as keyof Encoding).set(rule, fires, value, EVENTS.configure.merge);
  },

  setFact(action, facts, targets) {
    const { rule, phase, rivals } = action;
    const [fact, { draft }] = [rule.event.writes!, facts];
    for (const row of rowsOf(fact, targets, facts)) {
      const own = settings(action, row, facts);
      const later = isJoint(fact, phase)
        ? rivals.slice(rivals.indexOf(action) + 1).flatMap((rival) => settings(rival, row, facts))
        : [];
      own.forEach(({ fires, value }, at) => {
        // The first tool to set it wins, and any tool may be the first.
        const challengers = [...own.slice(at + 1), ...later].filter(
          (other) => other.value.identity() !== value.identity(),
        );
        const order = draft.unknowns.doubt(
          `late ${row.id} ${at} ${draft.nameOf(rule)}`,
          `the first tool to set ${quote(fact.name)} wins`,
        );
        const isLate = and(order, any(challengers.map((other) => other.fires)));
        row.slot.set(rule, and(fires, not(isLate)), value, EVENTS.setFact.merge);
      });
    }
  },

  tally(action, facts, targets) {
    const { rule, phase, rivals } = action;
    const [fact, { draft }] = [rule.event.writes!, facts];
    const amountOf = ({ params }: Turn): Num => params.amount?.number() ?? ONE;
    const sort = action.turns.map((turn) => ifElse(turn.fires, amountOf(turn), ZERO)).reduce(plus).sort;
    for (const row of rowsOf(fact, targets, facts)) {
      const { name, fire } = others(action, row, facts);
      // Two followed servers may be one, so only the first is counted here.
      const own = turnsOn(row, action, facts).filter(
        ({ target }) => target.tool || !isJoint(fact, phase) || target.supplier!.rank === 0,
      );
      const amounts = [
        ...own.map((turn) => ifElse(turn.fires, amountOf(turn), ZERO)),
        ifElse(fire, draft.unknowns.variable(`${name} ${rivals.indexOf(action)}`, sort), ZERO),
      ];
      row.slot.set(
        rule,
        TRUE,
        ofNumber(amounts.reduce((sum, amount) => add(sum, amount, facts), row.slot.value.number())),
        EVENTS.tally.merge,
      );
    }
  },

  claim: contest("lets tools contest a key", () => TRUE),

  charge: contest("charges all tools to one budget", ({ amount, limit, maxAmount = limit, reserve }) => {
    const reserved = Array.from({ length: reserve?.count(undefined).value ?? 0 }, (_, at) =>
      reserve!.at(term(`${at}`)).number(),
    );
    return and(
      atMost(amount!.number(), maxAmount!.number()),
      atMost(reserved.reduce(plus, amount!.number()), limit!.number()),
    );
  }),
};
