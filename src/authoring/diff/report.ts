import { plural, printable } from "../../common/text";
import { markdownText } from "../markdown";
import { MOST_STEPS } from "./derive-steps";
import type { DiffReport, Effect } from "./diff";

const MOST_SHOWN = 12;

function some(names: readonly string[]): string {
  return (
    names.slice(0, MOST_SHOWN).join(", ") + (names.length > MOST_SHOWN ? ` and ${names.length - MOST_SHOWN} more` : "")
  );
}

function headline({ gained, lost, note, rule }: Effect): string {
  const parts = [
    gained.length > 0 && `gains ${gained.join(", ")}`,
    lost.length > 0 && `loses ${lost.join(", ")}`,
    note,
  ];
  return `${parts.filter(Boolean).join("; ")} (${rule})`;
}

const subject = ({ tools }: Effect): string => some(tools) || "the whole plan";
const exampleOf = ({ example }: Effect): string => (typeof example === "string" ? example : JSON.stringify(example));

function coverageLines({ coverage }: DiffReport): string[] {
  const { changedRules, notExercised, givenSteps, derivedSteps, variedFacts, notVaried, isTruncated } = coverage;
  const list = (label: string, names: readonly string[]): string[] =>
    names.length > 0 ? [`${label}: ${some(names)}.`] : [];
  return [
    `Covered ${plural(givenSteps, "given step")} and ${plural(derivedSteps, "derived step")}, for ${plural(changedRules.length, "changed rule")}. That is a sample, not a proof.`,
    ...list("Varied", variedFacts),
    ...list("Not varied", notVaried),
    ...list("Fired in no step, so their effect is unknown", notExercised),
    ...(isTruncated ? [`Derived steps stop at ${MOST_STEPS}. Compare a smaller change to cover more of it.`] : []),
  ];
}

const NO_EFFECT = "No tool gains or loses a surface.";

export function effectLines(effects: readonly Effect[], withExamples = true): string[] {
  const lines = effects.flatMap((effect) => [
    `${effect.direction.padEnd(9)} ${headline(effect)}`,
    `  tools   ${subject(effect)}`,
    ...(withExamples ? [`  example ${exampleOf(effect)}`] : []),
  ]);
  return (effects.length > 0 ? lines : [NO_EFFECT]).map(printable);
}

export function diffText(report: DiffReport): string {
  return [...effectLines(report.effects), "", ...coverageLines(report).map(printable)].join("\n");
}

export function diffMarkdown(report: DiffReport): string {
  const effects = report.effects.flatMap((effect) => [
    `### ${effect.direction}: ${markdownText(headline(effect))}`,
    `Tools: ${markdownText(subject(effect))}`,
    "Example step:",
    `    ${printable(exampleOf(effect))}`,
  ]);
  return [
    "## Policy diff",
    ...(effects.length > 0 ? effects : [NO_EFFECT]),
    "### Coverage",
    coverageLines(report)
      .map((line) => `- ${markdownText(line)}`)
      .join("\n"),
  ].join("\n\n");
}
