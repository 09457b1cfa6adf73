// Turns a stack of parsed layers into a checked policy.
import get from "lodash/get";
import { digest } from "../../util/hash";
import { deepFreeze, type JsonObject } from "../../util/json";
import { quote } from "../../util/text";
import type { Source } from "../step/types";
import { ConditionCompiler } from "./conditions";
import { EVENTS } from "./events";
import { FactTable } from "./facts";
import { hintValues } from "./hints";
import { isInternal } from "./internal-names";
import { compileInvariants } from "./invariants";
import { underAnyName } from "./locked-names";
import { checkLocks } from "./locks";
import { mergeLayers, type MergedLayers, type RawDeclaration } from "./merge";
import type { Layer, PhaseDeclaration, Policy, Rule, ToolDefinition } from "./model";
import { checkNameCollisions } from "./name-collisions";
import { firingWhenUnknown } from "./operators";
import { comparedPatterns, patternFacts, patternProblemIn } from "./patterns";
import { compilePhases } from "./phases";
import { checkPlacement } from "./placement";
import { within, type DiagnosticReport } from "./report";
import { EventCompiler } from "./rule-events";
import { Level, runsPerCall, type ToolKind } from "./terms";
import { firingOnUndeclaredKeys } from "./undeclared-arguments";

export const REVISION_LENGTH = 16;

interface RuleBody {
  description?: string;
  phase?: string;
  priority?: number;
  locked?: boolean;
  fixed?: boolean;
  enabled?: boolean;
  event?: JsonObject;
}

function compileTool(
  id: string,
  { body, place }: RawDeclaration,
  facts: FactTable,
  report: DiagnosticReport,
): ToolDefinition {
  const { source = "builtin", kind = body.grammar === undefined ? "function" : "custom" } = body as {
    source?: Source;
    kind?: ToolKind;
  };
  const namespaceFrom =
    typeof body.namespaceFrom === "string" ? facts.find(body.namespaceFrom, within(place, "namespaceFrom")) : undefined;
  if (namespaceFrom && (namespaceFrom.type !== "string" || namespaceFrom.level !== Level.step)) {
    report.error(
      within(place, "namespaceFrom"),
      "wrong_type",
      `A namespace must come from a string fact of the step, and ${quote(namespaceFrom.name)} is not one.`,
    );
  }
  if (kind === "custom" && body.grammar === undefined)
    report.errorAtKey(place, "missing_key", 'A custom tool needs a "grammar".');
  if ((kind === "webSearch") !== (source === "hosted"))
    report.errorAtKey(place, "invalid_value", 'The source "hosted" and the kind "webSearch" go together.');
  const dot = id.indexOf(".");
  return {
    id,
    namespace: id.slice(0, dot),
    name: id.slice(dot + 1),
    source,
    kind,
    namespaceFrom,
    body: deepFreeze(body),
    place,
  };
}

function compileRules(
  merged: MergedLayers,
  facts: FactTable,
  conditions: ConditionCompiler,
  phases: readonly PhaseDeclaration[],
  report: DiagnosticReport,
): Rule[] {
  const events = new EventCompiler(facts, [...merged.tool.keys()], report);
  const phaseNames = phases.map(({ name }) => name);

  const rules = [...merged.rule].flatMap(([name, { body, place }]): Rule[] => {
    const {
      description = "",
      phase,
      priority = 1,
      locked = false,
      fixed = false,
      enabled = true,
      ...written
    } = body as RuleBody;
    const own = conditions.compileOwn(body, place);
    const event = written.event && events.compile(written.event, within(place, "event"));
    if (fixed && !place.layer.shipped)
      report.errorAtKey(within(place, "fixed"), "unknown_key", '"fixed" is for shipped packs.', "locked");
    if (phase === undefined) {
      report.error(
        place,
        "missing_key",
        'The rule has no phase. Give it or its file a "phase", such as "admission" or "override".',
      );
    } else if (!phaseNames.includes(phase)) {
      const isFileWide = (place.document.value as JsonObject).phase === phase;
      const known = phases.flatMap((each) => (isInternal(each) ? [] : each.name));
      report.unknown(isFileWide ? { ...place, path: ["phase"] } : within(place, "phase"), "phase", phase, known);
    } else if (own && event) {
      const reason = Object.freeze({ rule: name, text: description || `The rule says ${event.type}.` });
      const isCallRule = phases.some((each) => each.name === phase && runsPerCall(each.scope));
      const inCall = isCallRule ? firingOnUndeclaredKeys(own.condition) : own.condition;
      const byAnyName = locked ? underAnyName(inCall) : inCall;
      const judged = EVENTS[event.type].refuses ? firingWhenUnknown(byAnyName) : byAnyName;
      return [{ name, description, phase, priority, locked, fixed, enabled, ...own, judged, event, reason, place }];
    }
    return [];
  });
  checkPlacement(rules, phases, report);
  return rules;
}

/**
 * The prefixes of MCP namespaces. Replaced rules count too, since a lock or kill switch may use the names they gave.
 */
function prefixesOf({ rule, changes }: MergedLayers): string[] {
  const versions = [...rule.values(), ...changes.flatMap(({ kind, before }) => (kind === "rule" ? before : []))];
  const given = versions.map(({ body }) => get(body, ["event", "params", "prefix"]) as unknown);
  return [...new Set([...given.filter((prefix) => typeof prefix === "string"), ""])];
}

/** Adds every error to the report. The returned policy may be used for planning only if there are no errors. */
export function compilePolicy(layers: readonly Layer[], report: DiagnosticReport): Policy {
  const merged = mergeLayers(layers, report);
  const table = new FactTable(merged.fact, report);
  const declared = compilePhases(merged.phases, table, report);
  const conditions = new ConditionCompiler(merged.condition, table, report);
  const compiled = compileRules(merged, table, conditions, declared, report);
  const ordered = compiled.toSorted((a, b) => b.priority - a.priority || b.place.layer.index - a.place.layer.index);
  const matched = [...table.facts.values()].flatMap(({ matches }) => matches ?? []);
  const patterns = new Set([...patternFacts(compiled), ...hintValues(table), ...matched]);
  const rules = new Map(compiled.map((rule) => [rule.name, rule]));
  const phases = declared.map((phase) => ({ ...phase, rules: ordered.filter((rule) => rule.phase === phase.name) }));
  const invariants = compileInvariants(merged, { facts: table.facts, phases, rules }, conditions, report);
  const regexes = new Set(comparedPatterns([...compiled, ...invariants], "regex"));
  for (const fact of new Set([...patterns, ...regexes])) {
    const problem = patternProblemIn({ patterns, regexes }, fact, fact.default, []);
    if (problem) report.add(merged.changes.findLast(({ name }) => name === fact.name)?.place ?? fact.place!, problem);
  }
  const parts = {
    layers,
    facts: table.facts,
    phases,
    rules,
    tools: new Map([...merged.tool].map(([id, tool]) => [id, compileTool(id, tool, table, report)])),
  };
  const policy = {
    ...parts,
    revision: digest(
      JSON.stringify(layers.map(({ documents }) => documents.map(({ value }) => value))),
      REVISION_LENGTH,
    ),
    conditions: conditions.named(merged.changes),
    prefixes: prefixesOf(merged),
    patterns,
    regexes,
    needsUserWords: [...table.facts.values()].some(({ notFrom }) => notFrom?.user),
    locks: checkLocks(parts, merged, report),
    invariants,
  };
  checkNameCollisions(merged.declarations, policy, report);
  return policy;
}
