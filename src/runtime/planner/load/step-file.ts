// Reads the step that a host's `--step` names, and reports each problem with its line.
import { diagnoseAll } from "../../../core/policy/documents";
import { readStep } from "../../../core/step/context";
import type { Step } from "../../../core/step/types";
import type { Problem } from "../../../util/diagnostics";
import type { JsonDocument } from "../../../util/document";
import { InvalidPolicyError, InvalidStepError } from "../../../util/errors";
import { readDocument } from "../../../util/io/files";
import type { JsonPath } from "../../../util/json";

/** @param stepPath Where the step is in its file. */
export function problemsOfStep(step: unknown, stepPath: JsonPath): Problem[] {
  try {
    readStep(step);
    return [];
  } catch (error) {
    if (!(error instanceof InvalidStepError)) throw error;
    return error.problems.map((problem) => ({ ...problem, path: [...stepPath, ...problem.path] }));
  }
}

export function throwIfAny(document: JsonDocument, problems: readonly Problem[]): void {
  const diagnostics = diagnoseAll(document, problems);
  if (diagnostics.length > 0) throw new InvalidPolicyError(diagnostics);
}

export function readStepFile(file: string): Step {
  const document = readDocument(file);
  throwIfAny(document, problemsOfStep(document.value, []));
  return document.value as Step;
}
