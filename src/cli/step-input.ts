import type { Diagnostic, Problem } from "../util/diagnostics";
import { Document } from "../util/document";
import { describeProblem, InvalidStepError, LimitExceededError } from "../util/errors";
import { decode, readDocument } from "../util/io/files";
import { isArray, isObject, overlay, type JsonObject } from "../util/json";
import { LIMITS } from "../util/limits";
import { didYouMean, suggest } from "../util/suggest";
import { quote } from "../util/text";
import { readToml } from "../util/io/toml";
import { readStep } from "../core/step/context";
import type { Api } from "../core/step/types";
import { readCatalogs } from "./catalog-files";
import { EXIT, Findings, misuse } from "./output";

export interface StepOptions {
  readonly config?: string;
  readonly models?: string;
  readonly model?: string;
  readonly mcp?: string[];
  readonly api?: Api;
}

export interface StepInput {
  readonly step: unknown;
  /** Puts an invalid step's problems at their places in the files. Other errors pass as they are. */
  locate(error: unknown): unknown;
}

async function readStdin(): Promise<Document> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > LIMITS.inputBytes)
      throw new LimitExceededError("The step", LIMITS.inputBytes, "bytes");
    chunks.push(chunk);
  }
  return new Document("stdin", decode(Buffer.concat(chunks), "stdin"));
}

/** A catalog is `{ "models": [...] }`, a bare list, or one entry. */
function pickModel(file: string, slug: unknown): unknown {
  const { value } = readDocument(file);
  const list = isObject(value) ? (value.models ?? [value]) : value;
  const models = isArray(list) ? list.filter(isObject).filter((model) => typeof model.slug === "string") : [];
  const slugs = models.map((model) => model.slug as string);
  if (models.length === 0) throw misuse(`${quote(file)} is no model catalog: it has no entry with a "slug".`);
  if (typeof slug !== "string") {
    if (models.length === 1) return models[0];
    throw misuse(`Choose a model with --model. ${file} has ${slugs.join(", ")}.`);
  }
  if (slugs.includes(slug)) return models[slugs.indexOf(slug)];
  throw misuse(
    `${file} has no model ${quote(slug)}.${didYouMean(suggest(slug, slugs)) || ` It has ${slugs.join(", ")}.`}`,
  );
}

/** Builds a step from a step file or stdin, with what the flags give laid over it. */
export async function readStepInput(file: string | undefined, options: StepOptions): Promise<StepInput> {
  if (options.model !== undefined && options.models === undefined)
    throw misuse("--model picks an entry of the catalog that --models gives.");
  const document = file === undefined ? undefined : file === "-" ? await readStdin() : readDocument(file);
  if (document?.duplicateKeys.length) throw new Findings(document.duplicateKeys, EXIT.finding);

  let step = document ? document.value : { environments: [{ id: "local" }] };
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

  const place = (problem: Problem): Diagnostic => {
    const other =
      problem.path[0] === "config" ? options.config : problem.path[0] === "model" ? options.models : undefined;
    const message = describeProblem({ ...problem, suggestion: undefined });
    if (document && other === undefined) return document.diagnose({ ...problem, message });
    return {
      severity: "error",
      code: problem.code,
      file: other ?? "step",
      line: 0,
      column: 0,
      message: describeProblem(problem),
    };
  };
  return {
    step,
    locate: (error) =>
      error instanceof InvalidStepError ? new Findings(error.problems.slice(0, 50).map(place), EXIT.finding) : error,
  };
}

/** Several steps, by file name. Each is checked here, where its problems can be given their places. */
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
