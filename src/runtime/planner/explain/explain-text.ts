// Formats the explanation of a tool or a call as text for a terminal.
import partition from "lodash/partition";
import uniqBy from "lodash/uniqBy";
import type { CallRule, ServerState, TraceStep } from "../../../core/engine";
import type { Verdict } from "../../../core/plan/authorize";
import { placementOf } from "../../../core/plan/entries";
import { printable, quote } from "../../../util/text";
import { withCauses, type Match } from "./find-tools";

const LABEL_WIDTH = 10;
/** Beside a rule that has decided a call, more unmet rules than this are only counted. */
const MOST_UNMET_SHOWN = 5;
const OUTCOMES = { overruled: "overruled", off: "off", failed: "not met" };

/** Indents the lines, and puts the label in the margin of the first. Empty lines are dropped. */
function labelledBlock(label: string, lines: readonly string[]): string[] {
  const width = Math.max(LABEL_WIDTH, label.length + 1);
  return lines
    .filter((line) => line !== "")
    .map((line, index) => printable(`  ${(index === 0 ? label : "").padEnd(width)}${line}`));
}

function factsLine({ facts, unknown = [] }: TraceStep): string {
  const known = Object.entries(facts).map(([name, value]) => `${name} = ${quote(value)}`);
  return [...known, ...unknown.map((name) => `${name} is unknown`)].join(", ");
}

const noteLines = ({ notes = {} }: TraceStep): string[] =>
  Object.entries(notes).map(([name, note]) => `${name}: ${note}`);

function ruleLines({ rule, file, line, description }: TraceStep | CallRule): string[] {
  return [`${rule}   ${file}:${line}`, description];
}

/** Says what a `label` or `redact` event adds or masks. Empty for other events, whose names say all. */
function effectLine({ type, params }: TraceStep["event"]): string {
  if (type === "label") return `adds the label ${quote(params.name)}`;
  const parts = Object.entries(type === "redact" ? params : {}).map(([key, value]) => `the ${key} ${quote(value)}`);
  return parts.length > 0 ? `masks ${parts.join(" and ")}` : "";
}

const possibleRuleBlock = (rule: CallRule): string[] =>
  labelledBlock(`may ${rule.decision}`, [...ruleLines(rule), effectLine({ type: rule.decision, params: rule.params })]);

const ruleBlock = (step: TraceStep): string[] =>
  labelledBlock(labelOf(step)!, [
    ...ruleLines(step),
    factsLine(step),
    ...noteLines(step),
    step.outcome === "applied" ? effectLine(step.event) : "",
  ]);
const toggleBlock = (steps: readonly TraceStep[]): string[] =>
  labelledBlock("toggle", [...new Set(steps.flatMap(withCauses).flatMap((step) => step.toggles))]);

/** A trace step's margin label. Undefined for bookkeeping events, such as counts, which the text leaves out. */
function labelOf({ event: { type, params }, outcome }: TraceStep): string | undefined {
  const labels: Partial<Record<typeof type, string>> = {
    deny: "denied",
    ask: "ask",
    label: "labelled",
    redact: "redacted",
    withhold: "withheld",
    drop: "dropped",
    setExposure: "exposure",
    pin: "pinned",
    patch: "patched",
    bind: "bound",
    warn: "warning",
    register: "added",
    setSurface:
      params.on === false ? "kept off" : params.surface === "searchable" ? "search" : (params.surface as string),
  };
  return labels[type] && (outcome === "applied" ? labels[type] : OUTCOMES[outcome]);
}

/** Says which earlier rule set, or did not set, a fact that the deciding rule read. */
function causeLine(step: TraceStep): string {
  const { fact = step.event.params.into } = step.event.params;
  const how =
    step.outcome === "applied"
      ? "is set by"
      : step.outcome === "off"
        ? "is not set by the switched-off"
        : "is not set by";
  const facts = factsLine(step);
  return `${fact as string} ${how} ${step.rule}${facts && `: ${facts}`}`;
}

/** Says where the tool came from. */
function sourceText({ source, server, rawName, offered }: Match): string {
  if (!offered) return "by no rule: a pack defines it";
  if (source === "mcp") return `MCP server ${quote(server)}, as ${rawName}`;
  return {
    builtin: "built in",
    hosted: "hosted by the provider",
    extension: "an extension",
    dynamic: "the client, as a dynamic tool",
  }[source];
}

export function explanationText(match: Match): string {
  const shown = match.steps.filter((step) => labelOf(step) !== undefined);
  const decisive = shown.filter((step) => step.rule === match.reason.rule || step.outcome === "failed");
  const causes = uniqBy(
    decisive.flatMap((step) => step.causes.flatMap(withCauses)),
    "rule",
  );
  // A tool is usually missing because of a setting, so the text for a missing tool names the settings involved.
  const settings = Object.assign(
    {},
    ...(match.registered || match.listed ? [] : decisive.map((step) => step.settings)),
  ) as Record<string, string>;
  return [
    printable(
      `${match.id}   ${placementOf(match)}${match.exposure && match.exposure !== "hidden" ? ` (${match.exposure})` : ""}`,
    ),
    ...labelledBlock("offered", [sourceText(match)]),
    ...shown.flatMap(ruleBlock),
    ...match.callRules.flatMap(possibleRuleBlock),
    ...labelledBlock("left out", [match.outcome === null ? "" : `${match.outcome} (${match.reason.rule})`]),
    ...labelledBlock("where", causes.map(causeLine)),
    ...labelledBlock(
      "config",
      Object.entries(settings).map(([fact, path]) => `${fact} is ${path}`),
    ),
    ...toggleBlock(match.steps),
  ].join("\n");
}

export function callText(name: string, verdict: Verdict, steps: readonly TraceStep[]): string {
  const { decision, message, reason } = verdict;
  const [unmet, others] = partition(steps, ({ outcome }) => outcome === "failed");
  const isCrowded = decision !== "allow" && unmet.length > MOST_UNMET_SHOWN;
  return [
    printable(`${name}   ${decision}${decision === "deny" ? ` (${verdict.code})` : ""}`),
    ...(isCrowded ? others : steps).flatMap(ruleBlock),
    ...labelledBlock(OUTCOMES.failed, [isCrowded ? `${unmet.length} other rules` : ""]),
    ...labelledBlock("rule", [reason && steps.length === 0 ? `${reason.text} (${reason.rule})` : ""]),
    ...toggleBlock(steps),
    ...labelledBlock("message", [message ?? ""]),
  ].join("\n");
}

/** @param shown What the model gets. */
export function resultText(outcome: string, steps: readonly TraceStep[], shown: string): string {
  return [
    `result   ${outcome}`,
    ...steps.flatMap(ruleBlock),
    ...toggleBlock(steps),
    ...labelledBlock("output", shown.split("\n")),
  ].join("\n");
}

export function noMatchText(query: string, near: readonly string[], servers: readonly ServerState[]): string {
  const down = servers.filter(({ status }) => status !== "ready");
  return [
    `No tool that was offered, or that a pack defines, is called ${quote(query)}.${near.length > 0 ? ` Did you mean ${near.map(quote).join(" or ")}?` : ""}`,
    ...down.map(
      ({ name, status, error }) =>
        `The MCP server ${quote(name)} ${status === "failed" ? "failed" : "is still starting"}, so its tools are unknown${error === null ? "." : `: ${error}`}`,
    ),
  ]
    .map(printable)
    .join("\n");
}
