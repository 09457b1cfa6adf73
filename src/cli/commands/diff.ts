import { PolicyStore } from "../../runtime/planner/load/policy-store";
import { diff as compare, type ChangeKind } from "../../tooling/author/diff/diff";
import { diffMarkdown, diffText } from "../../tooling/author/diff/report";
import { readCatalogs } from "../catalog-files";
import { EXIT, usageError, note, print, printJson, type ExitCode } from "../output";
import type { PolicyOptions } from "../stack";
import { readSteps } from "../step-input";

export interface DiffCommandOptions extends PolicyOptions {
  readonly before?: string[];
  readonly after?: string[];
  readonly beforeToggles?: string[];
  readonly afterToggles?: string[];
  readonly mcp?: string[];
  readonly derive: boolean;
  readonly failOn?: ChangeKind;
  readonly prove?: boolean;
  readonly timeout: number;
  readonly format: "text" | "markdown" | "json";
}

export async function diff(files: string[], options: DiffCommandOptions): Promise<ExitCode> {
  const {
    rules = [],
    toggles = [],
    before = [],
    after = [],
    beforeToggles = [],
    afterToggles = [],
    mcp,
    derive,
    prove,
    failOn = prove ? "widened" : undefined,
    timeout,
    format,
  } = options;
  if ([before, after, beforeToggles, afterToggles].flat().length === 0)
    throw usageError("Say what to compare: --before and --after, or --before-toggles and --after-toggles.");
  if (!derive && files.length === 0) throw usageError("With --no-derive, give at least one step.");
  if (!derive && prove) throw usageError("--prove needs the solver, which --no-derive leaves out.");
  const was = new PolicyStore([...rules, ...before], [...toggles, ...beforeToggles]).snapshot;
  const is = new PolicyStore([...rules, ...after], [...toggles, ...afterToggles]).snapshot;
  const report = await compare(was, is, {
    steps: await readSteps(files, { mcp }),
    catalogs: readCatalogs(mcp ?? []),
    derive,
    timeoutMs: timeout * 1000,
  });

  if (format === "json") printJson(report);
  else print(format === "markdown" ? diffMarkdown(report) : diffText(report));
  if (report.skipped) note(`note: ${report.skipped}`);
  const result = failOn && report.proofs[failOn].result;
  // A gate must not pass merely because nothing looked for the changes that would fail it.
  if (report.skipped && result === "unknown")
    throw usageError(
      prove
        ? "--prove needs the solver."
        : "--fail-on needs the solver. To judge only the given steps, add --no-derive.",
    );
  return result === "refuted" || (prove && result === "unknown") ? EXIT.finding : EXIT.ok;
}
