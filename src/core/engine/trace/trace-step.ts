// Describes what one rule did to a tool or a call, with the facts and toggles that decided it.
import attempt from "lodash/attempt";
import isError from "lodash/isError";
import partition from "lodash/partition";
import reject from "lodash/reject";
import { own } from "../../../util/json";
import { printable, quote } from "../../../util/text";
import { isCallInput } from "../../policy/facts";
import { factsOf, factsReadBy, pathsOf, type Fact, type Rule } from "../../policy/model";
import { Level, type NameList, type Reason, type Value } from "../../policy/terms";
import { listIn, scopeNote, switchOf, toggledValue } from "../../policy/toggles";
import { toggleText } from "../../policy/toggles/items";
import { PARAMETERS_AS_CALLED } from "../../policy/undeclared-arguments";
import type { PlanDraft } from "../draft";
import { UNKNOWN } from "../evaluate/conditions";
import type { TraceStep } from "../result";
import { STEP, OfferedTool, type RuleRun, type RuleTarget } from "../tools/offered-tool";
import { notesOn } from "./history-notes";
import { findingsOf, scriptNotes } from "./script-notes";

const DEEPEST_CAUSE = 4;

/** Adds the matching entries of the `deny` or `ask` toggle to a reason, if the rule reads that toggle. */
export function withToggle(
  reason: Reason,
  list: NameList,
  entries: readonly string[],
  { policy, toggles }: PlanDraft,
): Reason {
  const rule = entries.length > 0 && policy.rules.get(reason.rule);
  if (!rule || !factsReadBy(rule).some((fact) => listIn(fact) === list)) return reason;
  return Object.freeze({
    rule: reason.rule,
    text: printable(
      `${reason.text} Toggle: ${list} ${entries.map((glob) => quote(glob) + scopeNote(toggles, list, glob)).join(", ")}.`,
    ),
  });
}

export function ruleLocation({
  name,
  description,
  place,
}: Rule): Pick<TraceStep, "rule" | "description" | "file" | "line"> {
  return { rule: name, description, file: place.document.file, line: place.document.locate(place.path).line };
}

function settingOf(fact: Fact): [string, string][] {
  const path = pathsOf(fact).find((each) => each.startsWith("config."));
  return path === undefined || path.endsWith(fact.name) ? [] : [[fact.name, path.slice("config.".length)]];
}

function causesOf(fact: Fact, draft: PlanDraft, depth: number): TraceStep[] {
  if (fact.origin !== "derived" || fact.level !== Level.step) return [];
  const setter = draft.setters.get(fact);
  if (setter) return [traceStep(draft, setter.run, setter.target, depth)];
  const missed = draft.ruleRuns.filter(({ rule, outcome }) => rule.event.writes === fact && outcome !== "applied");
  return missed.map((run) => traceStep(draft, run, STEP, depth));
}

export function traceStep(
  draft: PlanDraft,
  { rule, result, outcome }: RuleRun,
  target: RuleTarget,
  depth = 0,
): TraceStep {
  const { facts, toggles } = draft;
  // Of a toggle's list, show only the entries that match this tool.
  const valueOf = (fact: Fact): Value => {
    const list = listIn(fact);
    if (!list) return facts.read(fact, target);
    return target instanceof OfferedTool ? facts.toolContext.entries(list, target) : [];
  };
  // The parameters of a rule that is switched off were never read, and may name a fact that is missing.
  const isReadable = (fact: Fact): boolean => !isError(attempt(valueOf, fact));
  const read = new Set([
    ...result.deciding.flatMap(factsOf),
    ...(outcome === "failed" ? [] : rule.event.reads.filter(isReadable)),
    ...factsReadBy(rule).filter(isCallInput),
  ]);
  // The parameters as called are worth showing only if the call adds to the declared parameters.
  const isRedundant = (fact: Fact): boolean =>
    fact.name === PARAMETERS_AS_CALLED && valueOf(fact) === (target as OfferedTool).origin.parameters;
  const [unknown, deciding] = partition(reject([...read], isRedundant), (fact) => valueOf(fact) === UNKNOWN);
  const switched = own(toggles.rules, rule.name);
  const toggled = deciding.flatMap((fact) => {
    const list = listIn(fact);
    if (list) return (valueOf(fact) as string[]).map((glob) => toggleText(toggles, list, glob));
    return toggledValue(fact, toggles) === undefined ? [] : toggleText(toggles, ...switchOf(fact), valueOf(fact));
  });
  const notes = {
    ...scriptNotes(findingsOf(result.deciding, valueOf)),
    ...(target.call && notesOn([...read], target.call)),
  };
  return {
    phase: rule.phase,
    ...ruleLocation(rule),
    event: { type: rule.event.type, params: rule.event.params },
    outcome,
    facts: Object.fromEntries(deciding.map((fact) => [fact.name, valueOf(fact)])),
    ...(unknown.length > 0 && { unknown: unknown.map(({ name }) => name) }),
    ...(Object.keys(notes).length > 0 && { notes }),
    settings: Object.fromEntries(deciding.flatMap(settingOf)),
    toggles: [
      ...(switched === undefined || outcome === "failed" ? [] : [toggleText(toggles, "rules", rule.name, switched)]),
      ...toggled,
    ],
    causes: depth < DEEPEST_CAUSE ? deciding.flatMap((fact) => causesOf(fact, draft, depth + 1)) : [],
  };
}
