import once from "lodash/once";
import { APIS, type Api, type Step } from "../../core/step/types";
import type { Plan, PlanJson } from "../../runtime/planner/plan";
import { Planner } from "../../runtime/planner/planner";
import { typedNameResolver } from "../../runtime/planner/typed-names";
import { HISTORY_KEYS } from "../../tooling/author/typed-history";
import { summarise } from "../../util/diagnostics";
import { readDocument } from "../../util/io/files";
import { isArray, isObject } from "../../util/json";
import { quote } from "../../util/text";
import { EXIT, usageError, note, print, printJson, type ExitCode } from "../output";
import { planTable } from "../plan-table";
import type { PolicyOptions } from "../stack";
import { readStepInput, type StepOptions } from "../step-input";

export interface PlanOptions extends PolicyOptions, StepOptions {
  readonly format: "table" | "text" | "json" | Api;
  readonly previous?: string;
}

const MAX_WARNINGS = 50;

/** A step file is planned as a program's step would be, so a name in its history that is no key is only reported. */
function historyWarnings(step: Step, { result }: Plan): string[] {
  const resolver = once(() => typedNameResolver(result));
  return HISTORY_KEYS.flatMap((list) =>
    (step[list] ?? []).slice(-MAX_WARNINGS).flatMap((name) => {
      const found = resolver()(name);
      if (found.kind === "elsewhere" || (found.kind === "tool" && found.key === name)) return [];
      return `${list}: ${found.kind === "tool" ? `${quote(name)} is not a key. Write ${quote(found.key)}.` : found.message}`;
    }),
  );
}

export interface PlannedStep {
  readonly planner: Planner;
  readonly step: Step;
  readonly plan: Plan;
}

export async function planFrom(file: string | undefined, options: PlanOptions): Promise<PlannedStep> {
  const formatApi = APIS.find((api) => api === options.format);
  if (formatApi && options.api && formatApi !== options.api)
    throw usageError(`--format ${formatApi} and --api ${options.api} name different APIs.`);
  const planner = new Planner({ rules: options.rules, toggles: options.toggles });
  for (const warning of planner.status().warnings) note(summarise(warning));
  const input = await readStepInput(file, { ...options, api: formatApi ?? options.api });
  const planned = await planner.plan(input.step as Step).catch((error: unknown) => {
    throw input.locate(error);
  });
  for (const warning of historyWarnings(input.step as Step, planned)) note(`warning: ${warning}`);
  return { planner, step: input.step as Step, plan: planned };
}

function readPrevious(file: string): PlanJson {
  const { value } = readDocument(file);
  if (isObject(value) && isObject(value.request) && isArray(value.entries) && value.entries.every(isObject))
    return value as unknown as PlanJson;
  throw usageError(`${quote(file)} is not a plan. Save one with --format json.`);
}

export async function plan(file: string | undefined, options: PlanOptions): Promise<ExitCode> {
  const previous = options.previous === undefined ? undefined : readPrevious(options.previous);
  const { plan: result } = await planFrom(file, options);
  if (options.format === "table") print(planTable(result));
  else printJson(options.format === "json" ? result : result.request());

  if (previous) (options.format === "table" ? print : note)(`\n${result.changesSince(previous).text}`);
  for (const { message } of result.warnings.slice(0, MAX_WARNINGS)) note(`warning: ${message}`);
  if (result.warnings.length > MAX_WARNINGS)
    note(`${result.warnings.length - MAX_WARNINGS} more warnings are in --format json.`);
  return EXIT.ok;
}
