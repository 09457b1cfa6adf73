import { existsSync } from "node:fs";
import { snapshotOf } from "../../core/policy/snapshot";
import { mergeToggles } from "../../core/policy/toggles";
import { diagnoseToggles, togglesProblems } from "../../core/policy/toggles/checks";
import { itemsOf, keyOf } from "../../core/policy/toggles/items";
import { inspectPolicy } from "../../runtime/planner/load/load";
import { PolicyFiles } from "../../runtime/planner/load/sources";
import { isAlwaysSafe, type ToggleChange } from "../../runtime/planner/toggle-edits";
import { editToggles } from "../../tooling/operate/edit-toggles";
import { readJournal } from "../../tooling/operate/journal";
import { statusUrlOf, type ExpectedToggles } from "../../tooling/operate/replicas";
import { formatDiagnostic, type Diagnostic } from "../../util/diagnostics";
import { InvalidPolicyError, messageOf, SpecplanError } from "../../util/errors";
import { didYouMean, suggest } from "../../util/suggest";
import { quote } from "../../util/text";
import { EXIT, usageError, note, printJson, type ExitCode } from "../output";
import { readStepInput, readSteps } from "../step-input";
import { requestedEdits, ITEM_ACTIONS, type RequestedEdits } from "../toggle/actions";
import { TogglesFiles } from "../toggle/files";
import * as report from "../toggle/reports";
import { SCOPE_FLAGS, type ScopeOptions } from "../toggle/scope-flags";
import { waitForReplicas } from "../toggle/wait";
import { readToken } from "../token";

export interface ToggleOptions extends ScopeOptions {
  readonly rules?: string[];
  readonly toggles: string[];
  readonly edit?: string;
  readonly step?: string[];
  readonly mcp?: string[];
  readonly dryRun?: boolean;
  readonly wait?: string[];
  readonly timeout: number;
  readonly tokenFile?: string;
  readonly format: "text" | "json";
}

const ENTRY_ACTIONS = ["scope", "drop"];
const FILE_ACTIONS = ["show", "history", "undo", "prune", "restore"];
const ACTIONS = [...ITEM_ACTIONS, ...ENTRY_ACTIONS, ...FILE_ACTIONS];

function checkUsage(action: string, args: readonly string[], options: ToggleOptions): void {
  if (!ACTIONS.includes(action))
    throw usageError(
      `The actions are ${ACTIONS.join(", ")}, not ${quote(action)}.${didYouMean(suggest(action, ACTIONS))}`,
    );
  if (ENTRY_ACTIONS.includes(action) && args.length === 0)
    throw usageError(`toggle ${action} needs the name of a scoped entry. toggle show lists them.`);
  if (FILE_ACTIONS.includes(action) && action !== "show" && args.length > 0)
    throw usageError(`toggle ${action} takes no argument.`);
  const flag = SCOPE_FLAGS.find((each) => options[each] !== undefined);
  if (flag && !ITEM_ACTIONS.includes(action) && (action !== "scope" || flag === "name"))
    throw usageError(`toggle ${action} takes no --${flag}.`);
  if (options.edit !== undefined && !options.toggles.includes(options.edit))
    throw usageError("--edit must name one of the --toggles files.");
}

function show(files: TogglesFiles, { format }: ToggleOptions): ExpectedToggles {
  const document = new PolicyFiles().read(files.file, files.file, false);
  const diagnostics = diagnoseToggles(document, files.policy);
  if (togglesProblems(document.value).length > 0) throw new InvalidPolicyError(diagnostics);
  const [toggles, revisions] = [mergeToggles(files.parts(document.value)), files.revisionsOf(document.value)];
  if (format === "json") printJson({ ...revisions, toggles });
  else report.printLines(report.toggleLines(toggles));
  if (diagnostics.length > 0) throw new InvalidPolicyError(diagnostics);
  if (format === "text") report.printRevisions(revisions, files.policy);
  return { togglesRevision: revisions.togglesRevision, changes: [] };
}

/** Edits the file and prints the result. `isPartial` is true if an undo could not revert everything. */
async function change(
  action: string,
  args: readonly string[],
  options: ToggleOptions,
  files: TogglesFiles,
  ruleErrors: readonly Diagnostic[],
): Promise<ExpectedToggles & { isPartial: boolean }> {
  const [{ file, policy, revisionsOf }, { step = [], mcp, reason, dryRun = false }] = [files, options];
  const steps = await readSteps(step, { mcp });
  if (mcp && steps.size === 0) steps.set("the catalogs", (await readStepInput(undefined, { mcp })).step);

  let requested: RequestedEdits = { edits: [] };
  const result = await editToggles(file, {
    ...{ action, reason, policy, dryRun, revisionsOf },
    editsFor(before, journal) {
      requested = requestedEdits(action, args, options, policy, before, journal);
      // The kill switch must work while a rule file is broken. Other toggles cannot be checked then.
      if (!policy && !requested.edits.every(isAlwaysSafe)) throw new InvalidPolicyError(ruleErrors);
      return { edits: requested.edits, undoes: requested.undone?.entry.id };
    },
  });
  const { before, after, edits, changes } = result;
  const isUnscoped = !requested.undone && edits.every(({ scope }) => scope === undefined);
  report.printLines([
    report.headline(action, result, dryRun),
    ...(requested.undone
      ? [`This reverts change ${requested.undone.entry.id}, by ${requested.undone.entry.user}:`]
      : []),
    ...(isUnscoped ? [] : report.changeLines(changes)),
  ]);
  for (const warning of report.warningsOf(result, requested)) note(warning);
  report.warnOfOverlaps(edits, mergeToggles(files.parts(after.value)));
  report.printRevisions(revisionsOf(after.value), policy);
  if (policy && steps.size > 0) {
    const [oldSnapshot, newSnapshot] = [before, after].map(({ value }) => snapshotOf(policy, files.parts(value)));
    await report.preview(oldSnapshot!, newSnapshot!, steps).catch((error: unknown) => {
      if (!(error instanceof SpecplanError)) throw error;
      note(`warning: The change cannot be previewed, because planning a step failed. ${messageOf(error)}`);
    });
  }
  // `--wait` also checks the requested toggles that the file already had, which are not among the changes.
  const items = itemsOf(after.value);
  const asked = edits.flatMap((edit): ToggleChange[] => {
    const { value, ...place } = items.get(keyOf(edit)) ?? {};
    return value === undefined ? [] : [{ ...place, to: value }];
  });
  const isPartial = Boolean(requested.undone?.conflicts.length);
  return { togglesRevision: revisionsOf(after.value).togglesRevision, changes: [...changes, ...asked], isPartial };
}

export async function toggle(action: string, args: string[], options: ToggleOptions): Promise<ExitCode> {
  checkUsage(action, args, options);
  const file = options.edit ?? options.toggles.at(-1)!;
  if (![...ITEM_ACTIONS, "show"].includes(action) && !existsSync(file) && !readJournal(file))
    throw usageError(`There is no file ${file}, and no journal of it.`);
  if (action === "history") {
    const journal = readJournal(file);
    if (options.format === "json") printJson({ entries: journal?.entries ?? [] });
    else report.printLines(report.historyLines(journal));
    return EXIT.ok;
  }
  const replicas = new Map(options.wait?.map((given) => [given, statusUrlOf(given)]));
  const token = replicas.size > 0 ? readToken(options.tokenFile) : undefined;
  const { policy, diagnostics } = inspectPolicy(options.rules ?? []);
  if (diagnostics.length > 0)
    note(
      `${formatDiagnostic(diagnostics[0]!)}\nwarning: The rules do not load, so names in the toggles are not checked.`,
    );
  const files = new TogglesFiles(options.toggles, file, diagnostics.length === 0 ? policy : undefined);
  const { isPartial, ...wanted } =
    action === "show"
      ? { ...show(files, options), isPartial: false }
      : await change(action, args, options, files, diagnostics);
  return (await waitForReplicas(replicas, wanted, token, options.timeout)) && !isPartial ? EXIT.ok : EXIT.finding;
}
