// What `toggle` prints.
import type { Policy } from "../../core/policy/model";
import type { PolicySnapshot } from "../../core/policy/snapshot";
import { NAME_LISTS } from "../../core/policy/terms";
import { isList, type ActiveToggles } from "../../core/policy/toggles";
import { itemsOf, itemText, liveItemsOf, addressText, type ToggleItem } from "../../core/policy/toggles/items";
import { hasExpired, type ToggleScope } from "../../core/policy/toggles/scopes";
import { aliasesOf } from "../../core/tools/names/spellings";
import { PlanMaker } from "../../runtime/planner/make-plan";
import type { ToggleChange, ToggleEdit } from "../../runtime/planner/toggle-edits";
import { diff } from "../../tooling/author/diff/diff";
import { effectLines } from "../../tooling/author/diff/report";
import { unusedEntries } from "../../tooling/author/name-checks";
import type { EditResult } from "../../tooling/operate/edit-toggles";
import type { Journal, JournalEntry, JournalRevisions } from "../../tooling/operate/journal";
import { formatDiagnostic } from "../../util/diagnostics";
import { messageOf } from "../../util/errors";
import { didYouMean, suggest } from "../../util/suggest";
import { printable, quote } from "../../util/text";
import { note, print } from "../output";
import type { RequestedEdits } from "./actions";

export const printLines = (lines: readonly string[]): void => print(lines.map(printable).join("\n"));

export function printRevisions({ togglesRevision, revision }: JournalRevisions, policy: Policy | undefined): void {
  if (togglesRevision) print(`togglesRevision ${togglesRevision}`);
  if (revision)
    printLines([`revision        ${revision}   (with ${policy!.layers.map(({ name }) => name).join(", ")})`]);
}

function itemLine(item: ToggleItem): string {
  if (item.section) return item.scope === undefined ? itemText(item) : `  ${itemText({ ...item, scope: undefined })}`;
  const scope = item.value as ToggleScope;
  const state = hasExpired(scope, Date.now()) ? "   (expired)" : "";
  return `${itemText(item)}${state}${scope.reason === undefined ? "" : `   # ${scope.reason}`}`;
}

export function toggleLines({ scoped = [], ...common }: ActiveToggles): string[] {
  const lines = [common, ...scoped.map((entry) => ({ scoped: [entry] }))].flatMap((part) =>
    [...itemsOf(part).values()].map(itemLine),
  );
  return lines.length > 0 ? lines : ["No toggle is set."];
}

export function changeLines(changes: readonly ToggleChange[]): string[] {
  return changes.flatMap(({ from, to, ...place }) => [
    ...(from === undefined ? [] : [`- ${itemText({ ...place, value: from })}`]),
    ...(to === undefined ? [] : [`+ ${itemText({ ...place, value: to })}`]),
  ]);
}

export function historyLines(journal: Journal | undefined): string[] {
  const linesOf = ({ id, time, user, action, undoes, reason, before, after, changes }: JournalEntry): string[] => [
    `${id}  ${time}  ${user}  ${action}${undoes === undefined ? "" : ` of ${undoes}`}`,
    ...[
      ...(reason === undefined ? [] : [`reason: ${reason}`]),
      ...changeLines(changes),
      `togglesRevision ${before.togglesRevision ?? "unknown"} to ${after.togglesRevision ?? "unknown"}`,
    ].map((line) => `   ${line}`),
  ];
  return journal?.entries.flatMap(linesOf) ?? ["No change is recorded."];
}

export function headline(action: string, { before, after, createdFrom }: EditResult, dryRun: boolean): string {
  if (dryRun) return "A dry run: nothing was written.";
  if (createdFrom) return `${createdFrom === "journal" ? "Restored" : "Created"} ${after.file}.`;
  if (after !== before) return `Updated ${after.file}.`;
  const noChange = { prune: "has no expired entry", restore: "already exists", undo: "is unchanged" }[action];
  return `${after.file} ${noChange ?? "already has that setting"}.`;
}

export function warningsOf(
  { after, createdFrom, remainingProblems, journalError }: EditResult,
  { undone }: RequestedEdits,
): string[] {
  const warning = (applies: unknown, text: string): string[] => (applies ? [printable(`warning: ${text}`)] : []);
  return [
    ...warning(
      createdFrom === "journal",
      `${after.file} was missing, so it was recreated from its journal. Manual edits made after the last journal entry are lost. To clear all toggles, write {} to the file.`,
    ),
    ...warning(journalError, `The change is not recorded, since the journal does not load. ${messageOf(journalError)}`),
    ...(undone?.conflicts ?? []).flatMap((change) =>
      warning(true, `${addressText(change)} has been edited since, so it was not reverted.`),
    ),
    ...remainingProblems.map((diagnostic) => formatDiagnostic({ ...diagnostic, severity: "warning" })),
    ...warning(
      remainingProblems.length > 0,
      "If --rules names the service's own stack, the service keeps its last good toggles and adds only new deny and ask entries, until these problems are fixed.",
    ),
  ];
}

/** Warns if another entry still overrides an edit for some steps, such as a scoped deny after a global `undeny`. */
export function warnOfOverlaps(edits: readonly ToggleEdit[], toggles: ActiveToggles): void {
  const items = [...liveItemsOf(toggles, Date.now()).values()];
  for (const edit of edits) {
    const { scope, section, name, value } = edit;
    if (!section || (isList(section) ? value !== undefined : scope !== undefined)) continue;
    const others = items.filter((item) => item.section === section && item.name === name);
    for (const item of others.filter((each) => JSON.stringify(each.value) !== JSON.stringify(value)))
      note(printable(`warning: Another entry still applies to ${addressText({ section, name })}: ${itemText(item)}.`));
  }
}

/** Prints how the change affects the given steps, and warns of globs that match none of their tools. */
export async function preview(
  before: PolicySnapshot,
  after: PolicySnapshot,
  steps: ReadonlyMap<string, unknown>,
): Promise<void> {
  const { effects } = await diff(before, after, { steps, derive: false });
  print(effectLines(effects, steps.size > 1).join("\n"));

  const maker = new PlanMaker();
  const plans = await Promise.all([...steps.values()].map((step) => maker.make(after, step)));
  const tools = plans.flatMap(({ result }) => result.tools);
  const names = [
    ...tools.flatMap(aliasesOf),
    ...plans.flatMap(({ servers }) => servers.map(({ name }) => `${name}/*`)),
  ];
  for (const list of NAME_LISTS) {
    const globs = new Set([after.toggles, ...(after.toggles.scoped ?? [])].flatMap((part) => part[list] ?? []));
    for (const glob of unusedEntries([...globs], tools, after.policy))
      note(
        `warning: The ${list} ${quote(glob)} matches no tool in the given steps and catalogs.${didYouMean(suggest(glob, names))}`,
      );
  }
}
