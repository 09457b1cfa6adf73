import { kept } from "../common/caches";
import { FormatMismatchError, PolicyFailureError, ToolCollisionError } from "../common/errors";
import { printable } from "../common/text";
import type { EventType } from "../policy/events";
import { Level, type Value } from "../policy/model";
import type { Exposure } from "../step/types";
import type { Action } from "./actions";
import type { Params, Patch } from "./params";
import type { PlanState } from "./state";
import { Tool, type Subject } from "./tool";

/** Loading has checked that an event which changes a tool stands in a phase that judges tools. */
type Mutation<T extends EventType, S = Tool> = (plan: PlanState, subject: S, params: Params[T], action: Action) => void;

const WHEN_PINNED: Partial<Record<Exposure, Exposure>> = {
  deferred: "direct",
  codeModeOnly: "direct",
  deferredModelOnly: "directModelOnly",
};

/** The first value given to a derived fact stays. */
export function setOnce(plan: PlanState, subject: Subject, value: Value, action: Action): void {
  const fact = action.rule.event.writes!;
  if (plan.facts.isSet(fact, subject)) return;
  plan.facts.write(fact, subject, value);
  if (fact.level === Level.step) plan.setters.set(fact, { action, subject });
}

/** Within a phase the first patch of a field wins, and a later phase wins over an earlier one. */
function merged(patches: Tool["patches"]): Patch {
  const ordered = patches
    .toReversed()
    .sort((a, b) => a.turn - b.turn)
    .map(({ patch }) => patch);
  return ordered.reduce((sum, patch) => ({
    ...sum,
    ...patch,
    parameters: { ...sum.parameters, ...patch.parameters },
    omitParameters: [...(sum.omitParameters ?? []), ...(patch.omitParameters ?? [])],
  }));
}

const onTools: { [T in Exclude<EventType, keyof typeof onAnything>]: Mutation<T> } = {
  deny(_, tool, __, { reason }) {
    tool.state.status = "denied";
    tool.reason = reason;
  },
  drop(plan, tool, { warn }, { reason }) {
    tool.state.status = "dropped";
    tool.reason = reason;
    if (warn) plan.warn(reason.rule, tool.offer.key, `Left out. ${reason.text}`);
  },
  setExposure(_, tool, { exposure, final = false }, { rule, reason }) {
    const { state } = tool;
    if (state.final || !tool.isAlive || (state.pinned && WHEN_PINNED[exposure])) return;
    state.exposure = tool.offer.source === "hosted" && exposure !== "hidden" ? "directModelOnly" : exposure;
    state.exposedIn = rule.phase;
    state.final = final;
    tool.reason = reason;
  },
  pin(_, tool, __, { reason }) {
    const { state } = tool;
    if (state.final || !tool.isAlive || state.exposure === "hidden") return;
    state.pinned = true;
    state.exposure = WHEN_PINNED[state.exposure] ?? state.exposure;
    tool.reason = reason;
  },
  patch(plan, tool, patch, { rule }) {
    tool.patches = [...tool.patches, { turn: plan.policy.phases.findIndex(({ name }) => name === rule.phase), patch }];
    tool.state.patch = merged(tool.patches);
  },
  shape(plan, tool, shape) {
    tool.shape = (tool.shape ?? plan.shapes).with(shape);
  },
  setSurface(_, tool, { surface, on = true, last }, { reason }) {
    if (!tool.isAlive || (on && tool.state.exposure === "hidden")) return;
    tool.state[surface] = on;
    if (last) tool.state.last = true;
    if (!on || last) tool.reason = reason;
  },
  append(_, tool, part) {
    tool.appended = tool.appended ? [...tool.appended, part] : [part];
  },
  claim(plan, tool, { key, value }, action) {
    const claims = kept(plan.claims, action.rule.event.writes!, () => new Map<string, string | undefined>());
    const isFirst = !claims.has(key);
    if (isFirst) claims.set(key, value);
    setOnce(plan, tool, isFirst || (value !== undefined && claims.get(key) === value) ? "won" : "lost", action);
  },
  charge(plan, tool, { amount, limit, reserve = [], maxAmount = limit, key }, action) {
    const budget = kept(plan.budgets, action.rule.event.writes!, () => ({
      spent: 0,
      outcomes: new Map<string, boolean>(),
    }));
    let fits = key === undefined ? undefined : budget.outcomes.get(key);
    if (fits === undefined) {
      fits = amount <= maxAmount && reserve.reduce((sum, part) => sum + part, budget.spent + amount) <= limit;
      if (fits) budget.spent += amount;
      if (key !== undefined) budget.outcomes.set(key, fits);
    }
    setOnce(plan, tool, fits ? "fits" : "over", action);
  },
};

const onAnything: {
  [T in "warn" | "fail" | "register" | "offer" | "configure" | "setFact" | "tally"]: Mutation<T, Subject>;
} = {
  warn(plan, subject, { message }, { reason }) {
    plan.warn(reason.rule, subject instanceof Tool ? subject.offer.key : null, message ?? reason.text);
  },
  fail(_, __, { message, code, tool = "" }, { reason }) {
    if (code === "tool_collision") throw new ToolCollisionError(tool, reason.rule);
    if (code === "format_mismatch") throw new FormatMismatchError(printable(message ?? reason.text), reason.rule);
    throw new PolicyFailureError(reason.rule, message ?? reason.text);
  },
  register: (plan, _, params, action) => plan.waiting.push({ action, params }),
  offer: (plan, _, params, action) => plan.waiting.push({ action, params }),
  configure(plan, _, encoding) {
    plan.encoding = { ...encoding, ...plan.encoding };
  },
  setFact: (plan, subject, { value }, action) => setOnce(plan, subject, value, action),
  tally({ facts }, subject, { amount = 1 }, { rule }) {
    const fact = rule.event.writes!;
    facts.write(fact, subject, (facts.read(fact, subject) as number) + amount);
  },
};

export type AnyMutation = (plan: PlanState, subject: Subject, params: object, action: Action) => void;

export const MUTATIONS = { ...onTools, ...onAnything } as Record<EventType, AnyMutation>;
