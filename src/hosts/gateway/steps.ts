// Reads and watches the files of `--step` and `--callers`, which give the step that the gateway plans for each caller.
import type { Step } from "../../core/step/types";
import { problemsOfStep, readStepFile, throwIfAny } from "../../runtime/planner/load/step-file";
import { Watched } from "../../runtime/planner/load/watched";
import type { Problem } from "../../util/diagnostics";
import { readDocument } from "../../util/io/files";
import { overlay, withoutKeys, type JsonObject } from "../../util/json";
import { closed, OBJECT, STRING, validator } from "../../util/validate";

export interface CallerSteps {
  /** The step from `--step`, which all callers share. */
  readonly common: Step;
  /**
   * Each caller's own step merged over `common`, keyed by the hash of the caller's token. Undefined without
   * `--callers`.
   */
  readonly callers: ReadonlyMap<string, Step> | undefined;
}

const validateCallers = validator(closed({ $schema: STRING, callers: OBJECT }, ["callers"]));

/** A step file written for `specplan plan` may contain catalogs. The gateway ignores them, and uses its server list. */
const withoutServers = (step: unknown): Step => withoutKeys(step as JsonObject, ["mcp"]);

function readCallers(file: string, common: Step): Map<string, Step> {
  const document = readDocument(file);
  throwIfAny(document, validateCallers(document.value));
  const entries = Object.entries((document.value as { callers: JsonObject }).callers);
  const callers = new Map<string, Step>();
  const problems = entries.flatMap(([key, step]): Problem[] => {
    const [hash, path] = [key.toLowerCase(), ["callers", key]];
    const message =
      "A caller's key must be the SHA-256 of its token, as 64 hex digits. No two callers may share a token.";
    if (!/^[\da-f]{64}$/.test(hash) || callers.has(hash))
      return [{ code: "invalid_value", path, atKey: true, message }];
    const stepProblems = problemsOfStep(step, path);
    if (stepProblems.length === 0) callers.set(hash, overlay(common, withoutServers(step)) as Step);
    return stepProblems;
  });
  throwIfAny(document, problems);
  return callers;
}

export function watchSteps(stepFile: string | undefined, callersFile: string | undefined): Watched<CallerSteps> {
  return new Watched({
    paths: () => [stepFile, callersFile].filter((file) => file !== undefined),
    read() {
      const common = stepFile === undefined ? {} : withoutServers(readStepFile(stepFile));
      return { common, callers: callersFile === undefined ? undefined : readCallers(callersFile, common) };
    },
  });
}
