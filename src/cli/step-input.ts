// Builds the step that a command plans, from a file and from flags such as `--config` and `--mcp`.
import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import { readStep } from "../core/step/context";
import type { Api } from "../core/step/types";
import type { Diagnostic, Problem } from "../util/diagnostics";
import { JsonDocument } from "../util/document";
import { describeProblem, InvalidStepError, LimitExceededError } from "../util/errors";
import { decode, readDocument } from "../util/io/files";
import { readToml } from "../util/io/toml";
import { isArray, isObject, overlay, type JsonObject } from "../util/json";
import { LIMITS } from "../util/limits";
import { didYouMean, suggest } from "../util/suggest";
import { quote } from "../util/text";
import { readCatalogs } from "./catalog-files";
import { EXIT, DiagnosticsError, usageError } from "./output";

export interface StepOptions {
  readonly config?: string;
  readonly models?: string;
  readonly model?: string;
  readonly mcp?: string[];
  readonly api?: Api;
}

export interface StepInput {
  readonly step: unknown;
  /** Adds file positions to the problems of an `InvalidStepError`. Any other error is returned unchanged. */
  locate(error: unknown): unknown;
}

async function readStdin(): Promise<JsonDocument> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > LIMITS.inputBytes)
      throw new LimitExceededError("The step", LIMITS.inputBytes, "bytes");
    chunks.push(chunk);
  }
  return new JsonDocument("stdin", decode(Buffer.concat(chunks), "stdin"));
}

/** A model catalog is `{ "models": [...] }`, a bare list, or one entry. */
function pickModel(file: string, slug: unknown): unknown {
  const { value } = readDocument(file);
  const list = isObject(value) ? (value.models ?? [value]) : value;
  const models = isArray(list) ? list.filter(isObject).filter((model) => typeof model.slug === "string") : [];
  const slugs = models.map((model) => model.slug as string);
  if (models.length === 0) throw usageError(`${quote(file)} is not a model catalog: it has no entry with a "slug".`);
  if (typeof slug !== "string") {
    if (models.length === 1) return models[0];
    throw usageError(`Choose a model with --model. ${file} has ${slugs.join(", ")}.`);
  }
  if (slugs.includes(slug)) return models[slugs.indexOf(slug)];
  throw usageError(
    `${file} has no model ${quote(slug)}.${didYouMean(suggest(slug, slugs)) || ` It has ${slugs.join(", ")}.`}`,
  );
}

/** The step to use if none is given: one local environment, whose project is the current folder. */
function localStep(): JsonObject {
  const [cwd, home] = [process.cwd(), homedir()];
  return { environments: [{ id: "local" }], workspace: { project: cwd, cwd, ...(isAbsolute(home) && { home }) } };
}

/** Builds a step from a step file or stdin, and merges the flags' values over it. */
export async function readStepInput(file: string | undefined, options: StepOptions): Promise<StepInput> {
  if (options.model !== undefined && options.models === undefined)
    throw usageError("--model picks an entry of the catalog that --models gives.");
  const document = file === undefined ? undefined : file === "-" ? await readStdin() : readDocument(file);
  if (document?.duplicateKeys.length) throw new DiagnosticsError(document.duplicateKeys, EXIT.finding);

  let step = document ? document.value : localStep();
  if (isObject(step)) {
    const config =
      options.config === undefined
        ? undefined
        : options.config.endsWith(".json")
          ? readDocument(options.config).value
          : readToml(options.config);
    const merged = overlay(step, {
      ...(config !== undefined && { config }),
      ...(options.api && { provider: { api: options.api } }),
    }) as JsonObject;
    const slug =
      options.model ??
      (isObject(merged.config) ? merged.config.model : undefined) ??
      (isObject(merged.model) ? merged.model.slug : undefined);
    if (options.models !== undefined) merged.model = pickModel(options.models, slug);
    if (options.mcp && isObject(merged.mcp ?? {}))
      merged.mcp = { ...(merged.mcp as object), ...readCatalogs(options.mcp) };
    step = merged;
  }

  const diagnose = (problem: Problem): Diagnostic => {
    const flagFile =
      problem.path[0] === "config" ? options.config : problem.path[0] === "model" ? options.models : undefined;
    const message = describeProblem({ ...problem, suggestion: undefined });
    if (document && flagFile === undefined) return document.diagnose({ ...problem, message });
    return {
      severity: "error",
      code: problem.code,
      file: flagFile ?? "step",
      line: 0,
      column: 0,
      message: describeProblem(problem),
    };
  };
  return {
    step,
    locate: (error) =>
      error instanceof InvalidStepError
        ? new DiagnosticsError(error.problems.slice(0, 50).map(diagnose), EXIT.finding)
        : error,
  };
}

/** Reads several steps, keyed by file name. Each is validated here, while file positions are still known. */
export async function readSteps(files: readonly string[], options: StepOptions): Promise<Map<string, unknown>> {
  const steps = new Map<string, unknown>();
  for (const file of files) {
    const input = await readStepInput(file, options);
    try {
      readStep(input.step);
    } catch (error) {
      throw input.locate(error);
    }
    steps.set(file, input.step);
  }
  return steps;
}
