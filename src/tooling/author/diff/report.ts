// Formats the report of a diff as text or Markdown.
import { plural, printable } from "../../../util/text";
import { markdownText } from "../markdown";
import { CHANGE_KINDS, type DiffReport, type DiffEffect, type ChangeKind } from "./diff";

const MAX_SHOWN = 12;

function some(names: readonly string[]): string {
  return (
    names.slice(0, MAX_SHOWN).join(", ") + (names.length > MAX_SHOWN ? ` and ${names.length - MAX_SHOWN} more` : "")
  );
}

function headline({ gained, lost, note, rule }: DiffEffect): string {
  const parts = [
    gained.length > 0 && `gains ${gained.join(", ")}`,
    lost.length > 0 && `loses ${lost.join(", ")}`,
    note,
  ];
  return `${parts.filter(Boolean).join("; ")} (${rule})`;
}

const subject = ({ tools, example }: DiffEffect): string =>
  some(tools) || (example === undefined ? "any that it holds" : "the whole plan");

/** The parts of the example that shows the effect, each with its label. */
function evidenceOf({ example, at, call, history, result }: DiffEffect): [label: string, text: string][] {
  return Object.entries({ example, at, call, history, result }).flatMap(([label, part]): [string, string][] =>
    part === undefined ? [] : [[label, typeof part === "string" ? part : JSON.stringify(part)]],
  );
}

const CLAIMS: Record<ChangeKind, string> = {
  widened: "nothing is widened",
  narrowed: "nothing is narrowed",
  any: "nothing changes",
};

function proofLines({ proofs }: DiffReport): string[] {
  const kinds = proofs.any.result === "proved" ? (["any"] as const) : CHANGE_KINDS;
  const lines = kinds.flatMap((kind) => {
    const proof = proofs[kind];
    if (proof.result === "unknown") return `Not proved: that ${CLAIMS[kind]}. ${proof.reason}`;
    return proof.result === "proved" ? `Proved for every step, catalog and call: ${CLAIMS[kind]}.` : [];
  });
  const limit =
    "Capacity that one tool frees for another (a budget, an overflow, a name collision) is outside the proof.";
  return kinds.some((kind) => proofs[kind].result === "proved") ? [...lines, limit] : lines;
}

function coverageLines(report: DiffReport): string[] {
  const { changedRules, notExercised, givenSteps, derivedSteps, isTruncated } = report.coverage;
  const isSettled = CHANGE_KINDS.every((kind) => report.proofs[kind].result !== "unknown");
  return [
    `Planned ${plural(givenSteps, "given step")} and ${plural(derivedSteps, "derived step")}, for ${plural(changedRules.length, "changed rule")}.`,
    ...(notExercised.length > 0 && (isTruncated || !isSettled)
      ? [`Fired in no step, so their effect is unknown: ${some(notExercised)}.`]
      : []),
    ...(isTruncated
      ? [
          "More changes than these may exist: there are too many to list, or the time limit has passed. Compare a smaller change to see all.",
        ]
      : []),
    ...proofLines(report),
  ];
}

const NO_EFFECT = "No tool gains or loses a surface.";

/** What a report with no effects says. Without the solver, it must not read as "nothing changes". */
const noEffectLine = ({ skipped }: DiffReport): string =>
  skipped ? "No difference was found, but the comparison is incomplete." : NO_EFFECT;

export function effectLines(effects: readonly DiffEffect[], withExamples = true): string[] {
  const lines = effects.flatMap((effect) => [
    `${effect.direction.padEnd(9)} ${headline(effect)}`,
    `  tools   ${subject(effect)}`,
    ...(withExamples ? evidenceOf(effect).map(([label, text]) => `  ${label.padEnd(7)} ${text}`) : []),
  ]);
  return (effects.length > 0 ? lines : [NO_EFFECT]).map(printable);
}

export function diffText(report: DiffReport): string {
  const effects = report.effects.length > 0 ? effectLines(report.effects) : [noEffectLine(report)];
  return [...effects, "", ...coverageLines(report).map(printable)].join("\n");
}

export function diffMarkdown(report: DiffReport): string {
  const effects = report.effects.flatMap((effect) => [
    `### ${effect.direction}: ${markdownText(headline(effect))}`,
    `Tools: ${markdownText(subject(effect))}`,
    ...evidenceOf(effect).flatMap(([label, text]) => [
      `Example ${{ example: "step", at: "time" }[label] ?? label}:`,
      `    ${printable(text)}`,
    ]),
  ]);
  return [
    "## Policy diff",
    ...(effects.length > 0 ? effects : [noEffectLine(report)]),
    "### Coverage",
    coverageLines(report)
      .map((line) => `- ${markdownText(line)}`)
      .join("\n"),
  ].join("\n\n");
}
