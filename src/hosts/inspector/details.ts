// Why one tool is where it is, and how a call to it is decided.
import type { Details, Match, TraceStep, TriedCall } from "./answers.js";
import { button, byId, disclosure, el, type Child } from "./dom.js";
import { editTrial } from "./state.js";
import { badges, wireNameOf } from "./tools.js";

/** Events that only count or convert. They are shown as one line. */
const BOOKKEEPING = ["tally", "shape", "claim", "charge", "setFact", "append", "offer"];
const OUTCOMES: Record<string, string> = { failed: "not met", off: "switched off", overruled: "overruled" };

const json = (value: unknown): HTMLElement => el("pre", "", JSON.stringify(value ?? null, null, 2));
const togglesIn = (step: TraceStep): string[] => [...step.toggles, ...step.causes.flatMap(togglesIn)];

function factItems({ facts, unknown = [], settings }: TraceStep): HTMLElement[] {
  return [
    ...Object.entries(facts).map(([name, value]) =>
      el("li", "", `${name} = `, el("b", "", JSON.stringify(value)), settings[name] && ` (config: ${settings[name]})`),
    ),
    ...unknown.map((name) => el("li", "", `${name} is unknown`)),
  ];
}

/** @param at Tells this path from others on the page. */
function pathOf(
  steps: readonly TraceStep[],
  decider: string | undefined,
  details: Details,
  at: string,
  isCause = false,
): HTMLElement {
  const item = (step: TraceStep, index: number): HTMLElement => {
    const [name, decides, facts] = [`${at} ${index} ${step.rule}`, step.rule === decider, factItems(step)];
    const outcome = [step.event.type, OUTCOMES[step.outcome]].filter(Boolean).join(", ");
    const causes = step.causes.length > 0 && pathOf(step.causes, undefined, details, name, true);
    const shown = disclosure(
      name,
      "",
      decides || isCause || !BOOKKEEPING.includes(step.event.type),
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

function toggleNotes(match: Match, { switches }: Details): Child[] {
  const read = new Set(match.steps.flatMap(togglesIn));
  const others = [...read].filter((toggle) => !switches.some((each) => each.toggle === toggle));
  return [
    ...switches.map(({ toggle, without }) =>
      el("p", "toggled", `The toggle ${toggle} decides. With no such toggle: ${without}.`),
    ),
    ...others.map((toggle) => el("p", "toggled", `The toggle ${toggle} has a part in it.`)),
  ];
}

/** A tool's way through the phases. Several tools may have one key. */
export function detailsOf(details: Details): Child[] {
  if (details.matches.length === 0) return [el("p", "empty", "This step has no such tool.")];
  return details.matches.flatMap((match, index) => [
    el("p", "names", badges(match, match.offered), match.offered && ` called as ${wireNameOf(match)}`),
    match.description !== "" && el("p", "description", match.description),
    !match.offered && el("p", "", match.reason.text),
    ...toggleNotes(match, details),
    (match.registered || match.listed) &&
      button("secondary", "deny", () => editTrial({ section: "deny", name: match.key, value: true }), "Try denying it"),
    match.offered && button("secondary", "call", () => byId("arguments").focus(), "Try a call"),
    pathOf(match.steps, match.reason.rule, details, `${match.key} ${index}`),
    match.outcome !== null && el("p", "notice", match.outcome),
    ...match.callRules.map(({ decision, rule, description }) =>
      el("p", "", `A call may get “${decision}” from `, el("span", "rule-name", rule), `. ${description}`),
    ),
  ]);
}

export function parametersOf({ parameters }: Details): Child[] {
  return [parameters !== undefined && disclosure("parameters", "more", false, ["Its parameters"], json(parameters))];
}

export function verdictOf({ verdict, steps }: TriedCall, details: Details): Child[] {
  const { decision, code, reason, message, arguments: final } = verdict;
  return [
    el("p", "", el("span", `badge ${decision}`, decision), code && ` ${code}`),
    el(
      "p",
      "",
      ...(reason ? [el("span", "rule-name", reason.rule), ` ${reason.text}`] : [!code && "No rule stops it."]),
    ),
    message !== undefined && el("p", "", `The model is told: ${message}`),
    final !== undefined && disclosure("final", "more", true, ["The tool would get"], json(final)),
    steps.length > 0 && pathOf(steps, reason?.rule, details, "call"),
  ];
}
