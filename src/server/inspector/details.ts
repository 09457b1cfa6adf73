import type { Match, TraceStep } from "./api.js";
import { button, el, type Child } from "./dom.js";
import { badges } from "./tools.js";

/** Events that only count or convert. They are shown as one line. */
const BOOKKEEPING = ["tally", "shape", "claim", "charge", "setFact", "append", "offer"];

function stepItem(step: TraceStep, decides: boolean, source: unknown): HTMLElement {
  const isMinor = !decides && BOOKKEEPING.includes(step.event.type);
  const facts = Object.entries(step.facts).map(([name, value]) =>
    el("li", "", `${name} = `, el("b", "", JSON.stringify(value))),
  );
  const body: Child[] = [
    el("p", "", step.description),
    facts.length > 0 && el("ul", "facts", ...facts),
    ...step.toggles.map((toggle) => el("p", "toggled", `Toggle: ${toggle}`)),
    el(
      "details",
      "source-text",
      el("summary", "", `${step.file}:${step.line}`),
      el("pre", "", JSON.stringify(source ?? null, null, 2)),
    ),
  ];
  const outcome = step.outcome === "applied" ? step.event.type : `${step.event.type}, ${step.outcome}`;
  const item = el(
    "details",
    "",
    el("summary", "", el("span", "phase", `${step.phase} · ${outcome}`), el("span", "rule-name", step.rule)),
    ...body,
  );
  item.open = !isMinor;
  return el("li", decides ? "step decides" : "step", item);
}

/** A tool's way through the phases. */
export function detailsOf(match: Match, sources: ReadonlyMap<string, unknown>, onDeny: () => void): Child[] {
  return [
    el("h2", "tool-title", match.key),
    el("p", "names", badges(match), ` called as ${match.wireName}`),
    el("p", "description", match.description),
    el(
      "ol",
      "path",
      ...match.steps.map((step) => stepItem(step, step.rule === match.reason.rule, sources.get(step.rule))),
    ),
    match.outcome !== null && el("p", "notice", match.outcome),
    (match.registered || match.listed) && button("secondary", onDeny, "Try denying it"),
  ];
}
