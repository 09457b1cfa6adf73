// The details panel: the rules that gave the selected tool its outcome, and the verdict on a trial call.
import { button, byId, disclosure, el, type DomChild } from "./dom.js";
import type { ToolDetails, ToolMatch, TraceStep, ExplainedCall } from "./responses.js";
import { editTrial } from "./state.js";
import { badges, wireNameOf } from "./tools.js";

/** Events that only count or convert. Their trace steps start collapsed. */
const BOOKKEEPING_EVENTS = ["tally", "shape", "claim", "charge", "setFact", "append", "offer"];
const OUTCOME_LABELS: Record<string, string> = { failed: "not met", off: "switched off", overruled: "overruled" };
/** Introduces a rule that does not decide a call. */
const EFFECT_PHRASES: Record<string, string> = {
  label: "A call may add a label to its conversation, by ",
  redact: "Parts of a result may be masked by ",
  withhold: "A result may be withheld by ",
};

const json = (value: unknown): HTMLElement => el("pre", "", JSON.stringify(value ?? null, null, 2));
const togglesIn = (step: TraceStep): string[] => [...step.toggles, ...step.causes.flatMap(togglesIn)];

function factItems({ facts, unknown = [], notes = {}, settings }: TraceStep): HTMLElement[] {
  return [
    ...Object.entries(facts).map(([name, value]) =>
      el("li", "", `${name} = `, el("b", "", JSON.stringify(value)), settings[name] && ` (config: ${settings[name]})`),
    ),
    ...unknown.map((name) => el("li", "", `${name} is unknown`)),
    ...Object.entries(notes).map(([name, note]) => el("li", "", `${name}: ${note}`)),
  ];
}

/** @param listName A name for this list that is unique on the page. */
function traceList(
  steps: readonly TraceStep[],
  decidingRules: readonly string[],
  details: ToolDetails,
  listName: string,
  isCause = false,
): HTMLElement {
  const item = (step: TraceStep, index: number): HTMLElement => {
    const [name, decides, facts] = [
      `${listName} ${index} ${step.rule}`,
      decidingRules.includes(step.rule),
      factItems(step),
    ];
    const outcome = [step.event.type, OUTCOME_LABELS[step.outcome]].filter(Boolean).join(", ");
    const causes = step.causes.length > 0 && traceList(step.causes, [], details, name, true);
    const shown = disclosure(
      name,
      "",
      decides || isCause || !BOOKKEEPING_EVENTS.includes(step.event.type),
      [el("span", "phase", `${step.phase} · ${outcome}`), el("span", "rule-name", step.rule)],
      el("p", "", step.description),
      facts.length > 0 && el("ul", "facts", ...facts),
      ...step.toggles.map((toggle) => el("p", "toggled", `Toggle: ${toggle}`)),
      causes &&
        disclosure(
          `${name} causes`,
          "more",
          decides && step.outcome === "failed",
          ["Where these facts come from"],
          causes,
        ),
      disclosure(`${name} source`, "more", false, [`${step.file}:${step.line}`], json(details.sources[step.rule])),
    );
    return el("li", decides ? "step decides" : "step", shown);
  };
  return el("ol", "path", ...steps.map(item));
}

function toggleNotes(match: ToolMatch, { switches }: ToolDetails): DomChild[] {
  const read = new Set(match.steps.flatMap(togglesIn));
  const others = [...read].filter((toggle) => !switches.some((each) => each.toggle === toggle));
  return [
    ...switches.map(({ toggle, without }) =>
      el("p", "toggled", `The toggle ${toggle} decides. Without it: ${without}.`),
    ),
    ...others.map((toggle) => el("p", "toggled", `The toggle ${toggle} affects this tool.`)),
  ];
}

/** Shows a tool's path through the phases. If several tools have the same key, shows each of them. */
export function toolDetails(details: ToolDetails): DomChild[] {
  if (details.matches.length === 0) return [el("p", "empty", "This step has no such tool.")];
  return details.matches.flatMap((match, index) => [
    el("p", "names", badges(match, match.offered), match.offered && ` called as ${wireNameOf(match)}`),
    match.description !== "" && el("p", "description", match.description),
    !match.offered && el("p", "", match.reason.text),
    ...toggleNotes(match, details),
    (match.registered || match.listed) &&
      button("secondary", "deny", () => editTrial({ section: "deny", name: match.key, value: true }), "Try denying it"),
    match.offered && button("secondary", "call", () => byId("arguments").focus(), "Try a call"),
    traceList(match.steps, [match.reason.rule], details, `${match.key} ${index}`),
    match.outcome !== null && el("p", "notice", match.outcome),
    ...match.callRules.map(({ decision, rule, description }) =>
      el(
        "p",
        "",
        EFFECT_PHRASES[decision] ?? `A call may get “${decision}” from `,
        el("span", "rule-name", rule),
        `. ${description}`,
      ),
    ),
  ]);
}

export function parametersSection({ parameters }: ToolDetails): DomChild[] {
  return [parameters !== undefined && disclosure("parameters", "more", false, ["Parameter schema"], json(parameters))];
}

export function verdictSection({ verdict, steps, notes }: ExplainedCall, details: ToolDetails): DomChild[] {
  const { decision, code, reason, reasons = reason ? [reason] : [], message, arguments: finalArguments } = verdict;
  return [
    ...notes.map((note) => el("p", "notice", note)),
    el("p", "", el("span", `badge ${decision}`, decision), code && ` ${code}`),
    ...reasons.map(({ rule, text }) => el("p", "", el("span", "rule-name", rule), ` ${text}`)),
    !reason && !code && el("p", "", "No rule stops this call."),
    message !== undefined && el("p", "", `The model is told: ${message}`),
    finalArguments !== undefined &&
      disclosure("final", "more", true, ["Arguments that the tool would get"], json(finalArguments)),
    steps.length > 0 &&
      traceList(
        steps,
        reasons.map(({ rule }) => rule),
        details,
        "call",
      ),
  ];
}
