import { own } from "../common/json";
import { quote } from "../common/text";
import type { Action } from "../engine/actions";
import { STEP } from "../engine/facts";
import type { PlanState } from "../engine/state";
import type { Subject, Tool } from "../engine/tool";
import type { EventType } from "../policy/events";
import { factsOf, Level, pathsOf, type Fact, type Value } from "../policy/model";

const DEEPEST_CAUSE = 4;

/** One rule's part in a tool's fate. */
export interface TraceStep {
  readonly phase: string;
  readonly rule: string;
  readonly description: string;
  readonly file: string;
  readonly line: number;
  readonly event: { readonly type: EventType; readonly params: Readonly<Record<string, unknown>> };
  /** `overruled`: an earlier rule set the same thing. `off`: it is switched off. `failed`: its conditions did not hold. */
  readonly outcome: Action["outcome"];
  /** The facts that decided, with their values in this plan. */
  readonly facts: Readonly<Record<string, Value>>;
  /** Where in the config each of those facts is set, if its name does not say. */
  readonly settings: Readonly<Record<string, string>>;
  /** The toggles that had a part in it, such as `features.NAME = false`. */
  readonly toggles: readonly string[];
  /** The rules that set those facts, or that would have. */
  readonly causes: readonly TraceStep[];
}

function settingOf(fact: Fact): [string, string][] {
  const path = pathsOf(fact).find((each) => each.startsWith("config."));
  return path === undefined || path.endsWith(fact.name) ? [] : [[fact.name, path.slice("config.".length)]];
}

export function withCauses(step: TraceStep): TraceStep[] {
  return [step, ...step.causes.flatMap(withCauses)];
}

/** Builds the steps of one tool's explanation from what the engine evaluated. */
export class Tracer {
  constructor(private readonly state: PlanState) {}

  /** @param globs Those of the kill switch that match the tool. The others are none of its business. */
  step(action: Action, subject: Subject, globs: readonly string[] = [], depth = 0): TraceStep {
    const { facts, toggles } = this.state;
    const { rule, verdict, outcome } = action;
    const deciding = [
      ...new Set([...verdict.deciding.flatMap(factsOf), ...(outcome === "failed" ? [] : rule.event.reads)]),
    ];
    const valueOf = (fact: Fact): Value => (fact.name === "toggles.deny" ? globs : facts.read(fact, subject));
    const switched = own(toggles.rules, rule.name);
    const toggled = deciding.flatMap((fact) => {
      if (fact.name === "toggles.deny") return globs.map((glob) => `deny ${quote(glob)}`);
      const toggle = facts.toggleBehind(fact);
      return toggle === undefined ? [] : [`${toggle} = ${quote(valueOf(fact))}`];
    });
    return {
      phase: rule.phase,
      rule: rule.name,
      description: rule.description,
      file: rule.place.document.file,
      line: rule.place.document.locate(rule.place.path).line,
      event: { type: rule.event.type, params: rule.event.params },
      outcome,
      facts: Object.fromEntries(deciding.map((fact) => [fact.name, valueOf(fact)])),
      settings: Object.fromEntries(deciding.flatMap(settingOf)),
      toggles: [
        ...(switched === undefined || outcome === "failed" ? [] : [`rules.${rule.name} = ${switched}`]),
        ...toggled,
      ],
      causes: depth < DEEPEST_CAUSE ? deciding.flatMap((fact) => this.#causes(fact, depth + 1)) : [],
    };
  }

  #causes(fact: Fact, depth: number): TraceStep[] {
    if (fact.origin !== "derived" || fact.level !== Level.step) return [];
    const setter = this.state.setters.get(fact);
    if (setter) return [this.step(setter.action, setter.subject, [], depth)];
    const missed = this.state.actions.filter(
      ({ rule, outcome }) => rule.event.writes === fact && outcome !== "applied",
    );
    return missed.map((action) => this.step(action, STEP, [], depth));
  }

  /** The rule that offered the tool, then each rule that held for it. */
  steps(tool: Tool, globs: readonly string[]): TraceStep[] {
    const visited = tool.visits.flatMap((visit) =>
      visit.actions.map((action) => this.step(action, tool.asOf(visit), globs)),
    );
    return [this.step(tool.entrance.action, STEP), ...visited];
  }
}
