// Works out what each locked rule depends on, and refuses the layers that change any of it without `unlock`.
import { matchesGlob } from "../../util/glob";
import { quote } from "../../util/text";
import { factsBehind } from "./dependencies";
import { changesProtected, protectedFor, redirectedInputs } from "./history-threats";
import { changesTool, offersMcp, threatsTo, type PolicyParts } from "./lock-threats";
import { followsNaming, canMissRenamedTool } from "./locked-names";
import { describeLayerChange, type MergedLayers, type LayerChange } from "./merge";
import {
  factsOf,
  factsReadBy,
  isAbove,
  leavesOf,
  type Layer,
  type Lock,
  type Protected,
  type SourceLocation,
  type Rule,
} from "./model";
import { within, type DiagnosticReport } from "./report";
import { Level } from "./terms";

function lockOf(rule: Rule, policy: PolicyParts, changes: readonly LayerChange[]): Lock {
  const direct = protectedFor(rule, rule.place.layer, { rules: [rule] }, policy, changes);
  const protectsNaming = needsNamesFixed(rule, direct, policy);
  const offers = [...policy.rules.values()].filter(offersMcp);
  return {
    ...(protectsNaming ? protectedFor(rule, rule.place.layer, { rules: [rule, ...offers] }, policy, changes) : direct),
    rule,
    protectsNaming,
  };
}

/**
 * Whether the lock must protect how MCP tools are named, because `underAnyName` cannot make it match a renamed tool.
 */
function needsNamesFixed(rule: Rule, { rules, facts }: Protected, policy: PolicyParts): boolean {
  // The shipped locks make their exceptions for built-in tools alone, which keep their ids.
  if (rule.place.layer.shipped) return false;
  const readsName = ({ condition }: Rule): boolean => leavesOf(condition).flatMap(factsOf).some(followsNaming);
  const setters = [...rules]
    .map((name) => policy.rules.get(name)!)
    .filter((other) => other !== rule && (!other.place.layer.shipped || other.event.writes?.level !== Level.step));
  const hasOpenPrefix = [...policy.rules.values()].some(
    (other) => offersMcp(other) && other.event.expressions.has("prefix"),
  );
  return (
    canMissRenamedTool(rule.condition) ||
    (hasOpenPrefix && readsName(rule)) ||
    setters.some((setter) => factsReadBy(setter).some(followsNaming)) ||
    [...facts].some((fact) => factsBehind(fact, policy.facts).some(followsNaming))
  );
}

/** Whether a layer's change affects something that the lock depends on. */
function concerns(change: LayerChange, lock: Lock, policy: PolicyParts): boolean {
  if (change.kind === "phase") return true;
  if (change.kind === "tool") return changesTool(change, lock, policy);
  return changesProtected(change, lock) || (change.kind === "fact" && change.name === lock.rule.event.writes?.name);
}

/** The tool names that a locked rule compares with, as literals or as the defaults of facts. */
function namesIn({ rule }: Lock): string[] {
  return leavesOf(rule.condition)
    .filter(({ fact }) => /^tool\.(id|key|name|rawName|names)$/.test(fact.name))
    .flatMap(({ value, other }) => [other ? other.default : value].flat())
    .filter((name) => typeof name === "string");
}

/** Refuses each layer that would weaken a locked rule without naming it under `unlock`. */
export function checkLocks(
  policy: PolicyParts,
  { changes, invariant }: MergedLayers,
  report: DiagnosticReport,
): Lock[] {
  const guard = (name: string, owner: Layer, place: SourceLocation, what: string): void => {
    const { layer } = place;
    if (!isAbove(layer, owner) || layer.unlock.includes(name)) return;
    report.error(
      place,
      "locked",
      `This ${what}, which would weaken the locked rule ${quote(name)}. If that is meant, name the rule under "unlock" in pack.json.`,
    );
  };
  const removed = changes.filter(({ kind, before }) => kind === "rule" && before.body.locked === true);
  for (const change of removed)
    guard(change.name, change.before.place.layer, change.place, describeLayerChange(change));

  const locks = [...policy.rules.values()].filter((rule) => rule.locked).map((rule) => lockOf(rule, policy, changes));
  for (const lock of locks) {
    const protect = (place: SourceLocation, what: string): void =>
      guard(lock.rule.name, lock.rule.place.layer, place, what);
    for (const change of changes) {
      if (concerns(change, lock, policy)) protect(change.place, describeLayerChange(change));
    }
    for (const { name, place } of redirectedInputs(lock)) protect(place!, `declares the fact ${quote(name)}`);
    const threatFrom = threatsTo(lock, policy);
    for (const other of policy.rules.values()) {
      const what = isAbove(other.place.layer, lock.rule.place.layer) && threatFrom(other);
      if (what) protect(within(other.place, "event"), `rule, ${quote(other.name)}, ${what}`);
    }
    const names = namesIn(lock);
    for (const { id, name, namespaceFrom, place } of policy.tools.values()) {
      const isNamed = (known: string): boolean =>
        matchesGlob(id, known) || matchesGlob(name, namespaceFrom ? known.split(".").at(-1)! : known);
      if (names.some(isNamed)) protect(place, `defines the tool ${quote(id)}`);
    }
  }

  const gone = [...removed, ...changes.filter(({ kind }) => kind === "invariant")];
  const known = [...locks.map(({ rule }) => rule.name), ...invariant.keys(), ...gone.map(({ name }) => name)];
  for (const layer of policy.layers) {
    layer.unlock.forEach((name, index) => {
      const place = { layer, document: layer.documents[0]!, path: ["unlock", index] };
      if (!known.includes(name) && !policy.rules.has(name)) report.unknown(place, "rule", name, known);
    });
  }
  return locks;
}
