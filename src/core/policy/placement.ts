// Checks that each rule is in a phase that allows its event and has values for its facts.
import { own } from "../../util/json";
import { quote } from "../../util/text";
import { EVENTS } from "./events";
import { isInternal } from "./internal-names";
import { factsOf, leavesOf, type Fact, type PhaseDeclaration, type SourceLocation, type Rule } from "./model";
import { isRegistration } from "./phases";
import { within, type DiagnosticReport } from "./report";
import { Level } from "./terms";

/**
 * Each fact that a rule reads, with the position for an error. If an earlier layer's condition reads it, that is the
 * rule.
 */
function readsOf(rule: Rule): [Fact, SourceLocation][] {
  const inConditions = leavesOf(rule.condition).flatMap((leaf) =>
    factsOf(leaf).map((fact, index): [Fact, SourceLocation] => {
      const exact = within(index === 0 ? leaf.place : leaf.valuePlace, "fact");
      return [fact, leaf.place.layer.index < rule.place.layer.index ? rule.conditionPlace : exact];
    }),
  );
  return [
    ...inConditions,
    ...rule.event.reads.map((fact): [Fact, SourceLocation] => [fact, within(rule.place, "event", "params")]),
  ];
}

function whyNoTool(phase: PhaseDeclaration): string {
  if (phase.scope === "step") return "runs once a step, and sees no tool";
  if (phase.scope === "server") return "runs once for each server, and sees no tool";
  return phase.scope === "raw"
    ? 'runs before tools are named; use "tool.key" or "tool.rawName"'
    : "runs before schemas are converted";
}

function whyUnavailable({ name, level }: Fact, phase: PhaseDeclaration): string {
  if (level === Level.result)
    return `${quote(name)} is a fact of a result, and the phase ${quote(phase.name)} runs before the tool does. Use the phase "result". To read an earlier call's result, give the fact "calls".`;
  return level === Level.call
    ? `${quote(name)} is a fact of a call, and the phase ${quote(phase.name)} runs before any is made. Use the phase "call".`
    : `${quote(name)} is a tool fact, and the phase ${quote(phase.name)} ${whyNoTool(phase)}.`;
}

function checkEvent(
  rule: Rule,
  phase: PhaseDeclaration,
  phases: readonly PhaseDeclaration[],
  report: DiagnosticReport,
): void {
  const { type, params, writes } = rule.event;
  const ofCall = Object.keys(params).find((key) => own(EVENTS[type].params, key)?.ofCall);
  const place = within(rule.place, "event", "type");
  if (!phase.events.includes(type)) {
    const suitable = phases
      .filter((other) => other.events.includes(type) && !isInternal(other))
      .map((other) => quote(other.name));
    const message = `The phase ${quote(phase.name)} takes ${phase.events.join(", ")}, and not ${quote(type)}.`;
    report.error(
      place,
      "event_not_in_phase",
      suitable.length > 0 ? `${message} That belongs in ${suitable.join(" or ")}.` : message,
    );
  } else if (ofCall && phase.scope !== "call") {
    const message = `${quote(type)} takes a ${quote(ofCall)} only in the phase "call".`;
    report.errorAtKey(within(rule.place, "event", "params", ofCall), "unknown_parameter", message);
  } else if (writes && writes.level > phase.level) {
    report.error(place, "fact_not_in_phase", whyUnavailable(writes, phase));
  } else if (writes && isRegistration(phase) && writes.level !== Level.raw) {
    report.error(
      place,
      "fact_not_in_phase",
      `The phase ${quote(phase.name)} runs for each batch of tools, so it can set only a tool's own facts.`,
    );
  }
}

/** Checks that each rule's phase allows its event, and that its facts have their final values by then. */
export function checkPlacement(
  rules: readonly Rule[],
  phases: readonly PhaseDeclaration[],
  report: DiagnosticReport,
): void {
  const phaseOf = (rule: Rule): PhaseDeclaration => phases.find(({ name }) => name === rule.phase)!;
  const lastSetter = new Map<Fact, Rule>();
  for (const rule of rules.toSorted((a, b) => phaseOf(a).index - phaseOf(b).index)) {
    if (rule.event.writes) lastSetter.set(rule.event.writes, rule);
  }

  const checkRead = (fact: Fact, place: SourceLocation, phase: PhaseDeclaration): void => {
    const setter = lastSetter.get(fact);
    if (fact.level > phase.level) {
      report.error(place, "fact_not_in_phase", whyUnavailable(fact, phase));
    } else if (setter && phaseOf(setter).index >= phase.index) {
      const blamed = setter.place.layer.index > place.layer.index ? within(setter.place, "event") : place;
      const message = `${quote(fact.name)} is read in the phase ${quote(phase.name)}, but ${quote(setter.name)} sets it in ${quote(setter.phase)}. A fact can be read only after the last phase that sets it.`;
      report.error(blamed, "fact_read_too_early", message);
    }
  };
  for (const rule of rules) {
    checkEvent(rule, phaseOf(rule), phases, report);
    for (const [fact, place] of readsOf(rule)) checkRead(fact, place, phaseOf(rule));
  }
  for (const phase of phases) for (const { fact } of phase.order) checkRead(fact, within(phase.place, "order"), phase);
}
