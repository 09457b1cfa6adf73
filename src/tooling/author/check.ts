// What `specplan check` does: it collects the errors of loading a policy, and adds warnings of likely mistakes.
import differenceBy from "lodash/differenceBy";
import groupBy from "lodash/groupBy";
import pick from "lodash/pick";
import uniqBy from "lodash/uniqBy";
import { definedTools, type PlanResult } from "../../core/engine";
import type { NamedCondition, SourceLocation, Policy } from "../../core/policy/model";
import { snapshotOf } from "../../core/policy/snapshot";
import { NAME_LISTS } from "../../core/policy/terms";
import type { Toggles } from "../../core/policy/toggles";
import { diagnoseToggles, partsOf, salvageLists, togglesProblems } from "../../core/policy/toggles/checks";
import { hasExpired } from "../../core/policy/toggles/scopes";
import { aliasesOf, type NamedTool } from "../../core/tools/names/spellings";
import { inspectPolicy, loadPolicy } from "../../runtime/planner/load/load";
import { PolicyFiles } from "../../runtime/planner/load/sources";
import { unlistedFiles } from "../../runtime/planner/load/unlisted";
import { PlanMaker } from "../../runtime/planner/make-plan";
import { sortDiagnostics, type Diagnostic, type DiagnosticCode } from "../../util/diagnostics";
import type { JsonDocument } from "../../util/document";
import { toArray, type JsonObject } from "../../util/json";
import { suggest } from "../../util/suggest";
import { quote } from "../../util/text";
import { asImpossible, diagnoseImpossible } from "../prove/impossible-values";
import { allComparedTexts, type ComparedText } from "../prove/written-values";
import { unmatchedArguments } from "./argument-checks";
import { calledNames, notFromWarnings } from "./history-checks";
import { labelWarnings } from "./label-checks";
import { nameCheck, unusedEntries } from "./name-checks";
import { solverWarnings } from "./never-fires";
import { patternSyntaxWarning } from "./pattern-checks";
import { resultEventWarnings } from "./result-checks";
import { unfilledTemplates } from "./template-checks";
import { positionOf } from "./warnings";

export interface CheckOptions {
  /** Toggles files. */
  readonly toggles?: readonly string[];
  /** A step with the catalogs that names and globs should match. */
  readonly catalogs?: JsonObject;
}

export interface CheckReport {
  readonly policy: Policy;
  readonly diagnostics: Diagnostic[];
  /** Set if some checks needed the solver and it is not installed. Says which checks, and what to install. */
  readonly skipped?: string;
}

/**
 * Warns if a layer replaces a built-in named condition without saying so, since that also changes the shipped rules.
 */
function replacementWarnings(name: string, { unmarkedReplacement: place }: NamedCondition): Diagnostic[] {
  const message = `This replaces the built-in condition ${quote(name)}, for the shipped rules too. Rename yours, or add "replaces": true to it if that is meant.`;
  return place
    ? [place.document.diagnose({ code: "shadowed_name", path: place.path, atKey: true, message }, "warning")]
    : [];
}

/**
 * Plans the catalogs to learn their tools' names. Only the shipped layers are used, since an author's rules may need
 * facts that no catalog has.
 */
async function planned(catalogs: JsonObject, policy: Policy): Promise<PlanResult> {
  const shipped = loadPolicy(policy.layers.filter((layer) => layer.shipped).map((layer) => layer.path));
  const step = { environments: [{ id: "local" }], ...catalogs, model: { supports_search_tool: true } };
  return (await new PlanMaker().make(snapshotOf(shipped, []), step)).result;
}

/**
 * Warns of each text that cannot match a fact that it is compared with, or that matches none of the given tools. A
 * value may be compared with several facts, such as `tool.key` and `tool.name`. Each item need only suit one of them.
 */
function unmatchedTexts(policy: Policy, toggles: readonly JsonDocument[], tools?: readonly NamedTool[]): Diagnostic[] {
  const checkName = tools && nameCheck(tools);
  const warningOf = (compared: ComparedText): Diagnostic | undefined => {
    const [impossible, unmatched] = [asImpossible(compared, policy), checkName?.(compared)];
    if (!impossible) return unmatched ?? patternSyntaxWarning(compared);
    return unmatched?.suggestion || (unmatched && !impossible.suggestion) ? unmatched : diagnoseImpossible(impossible);
  };
  const texts = [...allComparedTexts(policy, toggles), ...calledNames(policy)];
  const byPlace = groupBy(texts, ({ document, path }) => [document.file, ...path].join());
  return Object.values(byPlace).flatMap((uses) => {
    const byFact = Object.values(groupBy(uses, ({ fact }) => fact.name));
    const warnings = byFact.map((ofFact) => ofFact.map(warningOf).find(Boolean));
    return warnings.every(Boolean) ? warnings[0]! : [];
  });
}

/** One mistake can fail several checks. Keeps the first warning at each position that has no diagnostic yet. */
function oneForEachPosition(warnings: readonly Diagnostic[], reported: readonly Diagnostic[]): Diagnostic[] {
  return differenceBy(uniqBy(warnings, positionOf), reported, positionOf);
}

function unmatchedToggles(document: JsonDocument, tools: readonly NamedTool[], policy: Policy): Diagnostic[] {
  const names = tools.flatMap(aliasesOf);
  return partsOf(document.value).flatMap(({ part, at }) =>
    NAME_LISTS.flatMap((list) => {
      const unused = new Set(unusedEntries(salvageLists(pick(part, list))[list] ?? [], tools, policy));
      return toArray(part[list]).flatMap((glob, index) => {
        if (typeof glob !== "string" || !unused.has(glob)) return [];
        const message = `${quote(glob)} matches no tool in the packs or the given catalogs.`;
        const path = [...at, list, index];
        return document.diagnose(
          { code: "matches_nothing", path, message, suggestion: suggest(glob, names) },
          "warning",
        );
      });
    }),
  );
}

/** Warns of scoped entries that can no longer apply to any step. */
function inactiveScopeWarnings(document: JsonDocument): Diagnostic[] {
  const { scoped = [] } = togglesProblems(document.value).length === 0 ? (document.value as Toggles) : {};
  return scoped.flatMap((entry, index) => {
    const warning = (code: DiagnosticCode, key: string, text: string): Diagnostic =>
      document.diagnose({ code, path: ["scoped", index, key], message: `${quote(entry.name)} ${text}` }, "warning");
    if (hasExpired(entry, Date.now())) return warning("run_out", "until", "has expired. toggle prune removes it.");
    const isEmpty = Object.values(entry.where ?? {}).some((inside) => inside.length === 0);
    return isEmpty ? warning("matches_nothing", "where", "has an empty list, so it applies to no step.") : [];
  });
}

/** Finds the errors and warnings of a stack and its toggles. The errors are the same that loading the stack gives. */
export async function check(stack: readonly string[], options: CheckOptions = {}): Promise<CheckReport> {
  const { policy, diagnostics: errors } = inspectPolicy(stack);
  const toggles = (options.toggles ?? []).map((file) => new PolicyFiles().read(file, file));
  const diagnostics = [
    ...errors,
    ...toggles.flatMap((document) => diagnoseToggles(document, errors.length === 0 ? policy : undefined)),
  ];

  const own = policy.layers.filter((layer) => !layer.shipped);
  const result = options.catalogs && (await planned(options.catalogs, policy));
  const tools = result && [...result.tools, ...definedTools(policy)];
  const isChecked = ({ layer }: SourceLocation): boolean => !layer.shipped || own.length === 0;
  const checked = [...policy.rules.values(), ...policy.invariants].filter(({ place }) => isChecked(place));
  if (result) diagnostics.push(...(await unmatchedArguments(checked, policy, result)));
  const { warnings, skipped } = await solverWarnings(policy, errors);
  diagnostics.push(
    ...warnings,
    ...oneForEachPosition(
      [
        ...unfilledTemplates(policy, toggles),
        ...unmatchedTexts(policy, toggles, tools),
        ...labelWarnings(policy, toggles),
        ...resultEventWarnings(policy),
      ],
      diagnostics,
    ),
    ...unlistedFiles(policy),
    ...toggles.flatMap(inactiveScopeWarnings),
    ...[...policy.conditions].flatMap(([name, condition]) => replacementWarnings(name, condition)),
    ...(tools ? toggles.flatMap((document) => unmatchedToggles(document, tools, policy)) : []),
  );
  diagnostics.push(...oneForEachPosition(notFromWarnings(policy, diagnostics), diagnostics));
  return { policy, diagnostics: sortDiagnostics(diagnostics), skipped };
}
