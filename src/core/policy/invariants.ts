import union from "lodash/union";
import { quote } from "../../util/text";
import type { ConditionCompiler } from "./conditions";
import { factsBehind, namedIn } from "./dependencies";
import { readsLabels } from "./facts";
import { changesProtected, protectedFor, redirectedInputs, threatToHistory } from "./history-threats";
import { describeLayerChange, type MergedLayers, type LayerChange } from "./merge";
import {
  factsOf,
  isAbove,
  leavesOf,
  type Condition,
  type Fact,
  type Invariant,
  type Layer,
  type Policy,
  type Protected,
  type SourceLocation,
} from "./model";
import { firingWhenUnknown } from "./operators";
import { within, type DiagnosticReport } from "./report";
import { Level, type InvariantOutcome } from "./terms";
import { firingOnUndeclaredKeys } from "./undeclared-arguments";

interface InvariantBody {
  description?: string;
  never?: InvariantOutcome;
}

/** The facts that a condition reads, directly or through other facts. */
export function factsNeededBy(condition: Condition, facts: ReadonlyMap<string, Fact>): Set<Fact> {
  const needed = new Set(leavesOf(condition).flatMap(factsOf));
  // A set's iterator also visits the items that are added during the loop.
  for (const fact of needed) for (const behind of factsBehind(fact, facts)) needed.add(behind);
  return needed;
}

/** The layer changes that affect a fact or a named condition which the condition reads. */
function changesAffecting(
  condition: Condition,
  changes: readonly LayerChange[],
  facts: ReadonlyMap<string, Fact>,
): LayerChange[] {
  const read = factsNeededBy(condition, facts);
  const conditions = namedIn(condition);
  return changes.filter(({ kind, name }) =>
    kind === "fact" ? read.has(facts.get(name)!) : kind === "condition" && conditions.includes(name),
  );
}

/** A declaration that changes what an invariant claims. */
interface Conflict {
  readonly what: string;
  readonly place: SourceLocation;
}

const conflictOf = (change: LayerChange): Conflict => ({ what: describeLayerChange(change), place: change.place });

/** The new rules and facts that would change what the history says to an invariant. */
function additionsAffecting(history: Protected, policy: Pick<Policy, "phases" | "rules">): Conflict[] {
  const ofRules = [...policy.rules.values()].flatMap((rule) => {
    const threat = threatToHistory(rule, history, policy);
    return threat ? { what: `rule, ${quote(rule.name)}, ${threat}`, place: within(rule.place, "event") } : [];
  });
  const ofFacts = redirectedInputs(history).map(({ name, place }) => ({
    what: `declares the fact ${quote(name)}`,
    place: place!,
  }));
  return [...ofRules, ...ofFacts];
}

/** Checks the invariants, and refuses each layer that changes what one claims without naming it under `unlock`. */
export function compileInvariants(
  { invariant: written, changes }: MergedLayers,
  policy: Pick<Policy, "facts" | "phases" | "rules">,
  conditions: ConditionCompiler,
  report: DiagnosticReport,
): Invariant[] {
  const { facts } = policy;
  const isBound = ({ place: { layer } }: Pick<Conflict, "place">, name: string, owner: Layer): boolean =>
    !layer.shipped && isAbove(layer, owner) && !layer.unlock.includes(name);
  const refuse = ({ what, place }: Conflict, name: string): undefined =>
    report.error(
      place,
      "locked",
      `This ${what}, which would change what ${quote(name)} claims. If that is meant, name the invariant under "unlock" in pack.json.`,
    );
  for (const change of changes)
    if (change.kind === "invariant" && isBound(change, change.name, change.before.place.layer))
      refuse(conflictOf(change), change.name);

  return [...written].flatMap(([name, { body, place }]): Invariant[] => {
    const { description = "", never } = body as InvariantBody;
    const own = conditions.compileOwn(body, place);
    if (!own || !never) return [];
    const { condition } = own;
    for (const leaf of leavesOf(condition)) {
      const late = factsOf(leaf).find(({ level }) => level > (never === "allowed" ? Level.call : Level.shaped));
      const why =
        late?.level === Level.result
          ? "a result, which no invariant can read"
          : 'a call, which only an invariant with "never": "allowed" can read';
      if (late) report.error(leaf.place, "fact_not_in_phase", `${quote(late.name)} is a fact of ${why}.`);
    }
    const judged = firingWhenUnknown(never === "allowed" ? firingOnUndeclaredKeys(condition) : condition);
    const fromHistory = [...factsNeededBy(condition, facts)].filter(
      (fact) => fact.history ?? fact.notFrom ?? readsLabels(fact),
    );
    const history = protectedFor({ judged }, place.layer, { facts: fromHistory }, policy, changes);
    const affecting = changesAffecting(condition, changes, facts).filter((change) =>
      isBound(change, name, place.layer),
    );
    // Only an author's invariant refuses such changes. A shipped one is marked as changed, unless a value was just set.
    const ofHistory = changes.filter((change) => changesProtected(change, history));
    const conflicts = [...union(affecting, ofHistory).map(conflictOf), ...additionsAffecting(history, policy)];
    for (const conflict of place.layer.shipped ? [] : conflicts)
      if (isBound(conflict, name, place.layer)) refuse(conflict, name);
    const redeclared = affecting.find(({ verb }) => verb !== "sets");
    const changedBy = redeclared && conflictOf(redeclared);
    return [{ name, description, never, ...own, judged, changedBy, place }];
  });
}
