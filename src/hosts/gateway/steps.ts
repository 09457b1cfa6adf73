// The step of each caller.
import type { Problem } from "../../util/diagnostics";
import type { Document } from "../../util/document";
import { InvalidPolicyError, InvalidStepError } from "../../util/errors";
import { readDocument } from "../../util/io/files";
import { overlay, withoutKeys, type JsonObject, type JsonPath } from "../../util/json";
import { closed, OBJECT, STRING, validator } from "../../util/validate";
import { diagnoseAll } from "../../core/policy/documents";
import { Watched } from "../../runtime/planner/load/watched";
import { readStep } from "../../core/step/context";
import type { Step } from "../../core/step/types";

export interface Steps {
  readonly common: Step;
  /** By the hash of each token. Undefined if the gateway has no such file. */
  readonly callers: ReadonlyMap<string, Step> | undefined;
}

const validateCallers = validator(closed({ $schema: STRING, callers: OBJECT }, ["callers"]));

function problemsOf(step: unknown, at: JsonPath): Problem[] {
  try {
    readStep(step);
    return [];
  } catch (error) {
    if (!(error instanceof InvalidStepError)) throw error;
    return error.problems.map((problem) => ({ ...problem, path: [...at, ...problem.path] }));
  }
}

function check(document: Document, problems: readonly Problem[]): void {
  const diagnostics = diagnoseAll(document, problems);
  if (diagnostics.length > 0) throw new InvalidPolicyError(diagnostics);
}

/** A step that was saved for `plan` has catalogs. Here the servers are those of the list. */
const withoutServers = (step: unknown): Step => withoutKeys(step as JsonObject, ["mcp"]);

function readCommon(file: string): Step {
  const document = readDocument(file);
  check(document, problemsOf(document.value, []));
  return withoutServers(document.value);
}

function readCallers(file: string, common: Step): Map<string, Step> {
  const document = readDocument(file);
  check(document, validateCallers(document.value));
  const entries = Object.entries((document.value as { callers: JsonObject }).callers);
  const callers = new Map<string, Step>();
  const problems = entries.flatMap(([key, step]): Problem[] => {
    const [hash, path] = [key.toLowerCase(), ["callers", key]];
    const message = "A caller's key is the SHA-256 of a token of its own, as 64 hex digits.";
    if (!/^[\da-f]{64}$/.test(hash) || callers.has(hash))
      return [{ code: "invalid_value", path, atKey: true, message }];
    const wrong = problemsOf(step, path);
    if (wrong.length === 0) callers.set(hash, overlay(common, withoutServers(step)) as Step);
    return wrong;
  });
  check(document, problems);
  return callers;
}

export function watchSteps(stepFile: string | undefined, callersFile: string | undefined): Watched<Steps> {
  return new Watched({
    paths: () => [stepFile, callersFile].filter((file) => file !== undefined),
    read() {
      const common = stepFile === undefined ? {} : readCommon(stepFile);
      return { common, callers: callersFile === undefined ? undefined : readCallers(callersFile, common) };
    },
  });
}
