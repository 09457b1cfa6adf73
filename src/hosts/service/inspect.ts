// All that the inspector shows of a step, in one answer, and so of one revision.
import pick from "lodash/pick";
import { applyEdits, type Edit } from "../../runtime/planner/toggle-edits";
import { formatDiagnostic, type Diagnostic } from "../../util/diagnostics";
import { Document } from "../../util/document";
import { InvalidPolicyError, InvalidStepError, SpecplanError, UnreadableError } from "../../util/errors";
import { withoutKeys, type JsonObject } from "../../util/json";
import { BOOLEAN, closed, STRING } from "../../util/validate";
import type { ToolCall } from "../../core/plan/authorize";
import { attempt } from "../../runtime/planner/compare/plans";
import { entryOf, fateOf, type Entry } from "../../core/plan/entries";
import { candidatesOf, withCauses, type Match } from "../../core/plan/match";
import type { Plan } from "../../runtime/planner/plan";
import type { Planner } from "../../runtime/planner/planner";
import { sourceAt } from "../../core/policy/report";
import { policyDocument } from "../../core/policy/documents";
import { snapshotOf, type PolicySnapshot } from "../../core/policy/snapshot";
import { SECTIONS, SWITCHES, togglesFor, type Toggles } from "../../core/policy/toggles";
import { diagnoseToggles } from "../../core/policy/toggles/checks";
import { itemsOf, keyOf, toggleText } from "../../core/policy/toggles/items";
import { CALL_KEYS } from "../../core/step/schema";
import type { NamedCatalogs } from "./catalogs";
import { tryToggles, type Occasion, type Trial } from "./trial";

const MOST_PROBLEMS = 10;
/** Each costs a plan. */
const MOST_SWITCHES = 32;

const EDIT = closed({ section: { enum: SECTIONS }, name: STRING, value: {} }, ["section", "name"]);
const CALL = closed({ ...pick(CALL_KEYS, "arguments", "caller", "calledTools"), asLoaded: BOOLEAN });

export const INSPECTION = closed(
  { step: STRING, toggles: STRING, edits: { type: "array", items: EDIT, maxItems: 100 }, tool: STRING, call: CALL },
  ["step", "toggles"],
);

/** The step and the toggles are text as it was typed. */
export interface Inspection {
  readonly step: string;
  readonly toggles: string;
  /** To make in the toggles' text first. */
  readonly edits?: readonly Edit[];
  /** A key. */
  readonly tool?: string;
  readonly call?: Omit<ToolCall, "name">;
}

function trialOf({ toggles, edits = [] }: Inspection): Document {
  return edits.reduce(
    (document, edit) =>
      edit.value === undefined && !itemsOf(document.value).has(keyOf(edit)) ? document : applyEdits(document, [edit]),
    policyDocument("toggles", toggles.trim() === "" ? "{\n}" : toggles),
  );
}

/** Each switch in force without which the tool would end elsewhere. A trace has only the rules that held. */
async function switchesBehind(
  match: Match,
  { planner, step, now }: Occasion,
  release: PolicySnapshot,
): Promise<object[]> {
  const toggles = togglesFor(release.toggles, step as JsonObject, now);
  const switches = SWITCHES.flatMap((kind) => Object.keys(toggles[kind]).map((name) => [kind, name] as const));
  const found: object[] = [];
  for (const [kind, name] of switches.slice(0, MOST_SWITCHES)) {
    const others = { ...toggles, scoped: undefined, [kind]: withoutKeys(toggles[kind], [name]) };
    const plan = await attempt(planner.preview(snapshotOf(release.policy, [others]), step, now));
    if (plan instanceof SpecplanError) continue;
    const entry = plan.entries.find(({ key, source }) => key === match.key && source === match.source);
    const [without, fate] = [entry, match.offered && match].map((each) => (each ? fateOf(each) : "not offered"));
    if (without !== fate) found.push({ toggle: toggleText(toggles, kind, name, toggles[kind][name]), without });
  }
  return found;
}

function nameOf(entry: Entry, { caller }: Omit<ToolCall, "name">): Pick<ToolCall, "name" | "namespace"> {
  return caller === "code" && entry.nestedAs !== null
    ? { name: entry.nestedAs }
    : { name: entry.wireName, namespace: entry.wireNamespace };
}

async function detailsOf({ tool, call }: Inspection, occasion: Occasion, { plan, release }: Trial): Promise<object> {
  const matches = candidatesOf(plan.result)
    .filter(({ names }) => names.includes(tool!))
    .map((candidate) => candidate.match())
    .filter(({ key }) => key === tool);
  const main = matches.find(({ registered }) => registered) ?? matches[0];
  if (!main) return { matches, switches: [], sources: {} };
  const explained = call && (await plan.explainCall({ ...call, ...nameOf(main, call) }));
  const steps = [...matches, ...(explained ? [explained] : [])].flatMap((each) => each.steps.flatMap(withCauses));
  const planned = plan.result.tools.find(({ names, status }) => names.key === tool && status === "registered");
  return {
    matches,
    switches: await switchesBehind(main, occasion, release),
    parameters: planned?.parameters,
    call: explained,
    sources: Object.fromEntries(steps.map(({ rule }) => [rule, sourceAt(release.policy.rules.get(rule)!.place)])),
  };
}

function listOf(plan: Plan): object {
  const { entries, cost, warnings, denyMatches, scoped, result } = plan;
  return {
    entries,
    cost,
    warnings,
    denyMatches,
    scoped,
    absent: result.trace.unoffered().map(({ tool }) => entryOf(tool)),
  };
}

/** With line and column, where the mistake is in one of the texts. */
function wordsFor(error: unknown, step: Document | undefined): string {
  const listed = (diagnostics: readonly Diagnostic[]): string => diagnostics.map(formatDiagnostic).join("\n");
  if (error instanceof UnreadableError) return listed([error.diagnostic]);
  if (error instanceof InvalidPolicyError) return listed(error.diagnostics.slice(0, MOST_PROBLEMS));
  if (error instanceof InvalidStepError)
    return listed(error.problems.slice(0, MOST_PROBLEMS).map((problem) => step!.diagnose(problem)));
  if (error instanceof SpecplanError) return `This step gets no plan (${error.code}). ${error.message}`;
  throw error;
}

/** A mistake in what was typed is part of the answer. Nothing here is logged, counted or shadowed. */
export async function inspect(asked: Inspection, planner: Planner, catalogs: NamedCatalogs): Promise<object> {
  const [{ release }, now] = [planner, planner.now()];
  const head: JsonObject = { revision: release.revision, catalogsRevision: catalogs.revision };
  let step: Document | undefined;
  try {
    const toggles = trialOf(asked);
    head.trial = { text: asked.edits?.length ? toggles.text : asked.toggles, value: toggles.value };
    const diagnostics = diagnoseToggles(toggles, release.policy);
    if (diagnostics.length > 0) throw new InvalidPolicyError(diagnostics);

    step = new Document("step", asked.step.trim() === "" ? "{}" : asked.step);
    const occasion = { planner, release, now, step: catalogs.fillIn(step.value, planner) };
    const inForce = await attempt(planner.preview(release, occasion.step, now));
    const trial = await tryToggles(occasion, inForce, toggles.value as Toggles);
    const details = asked.tool === undefined ? undefined : await detailsOf(asked, occasion, trial);
    return { ...head, plan: listOf(trial.plan), changes: trial.changes, details };
  } catch (error) {
    return { ...head, problem: wordsFor(error, step) };
  }
}
