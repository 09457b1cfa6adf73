import { quote } from "../../util/text";
import type { ConditionCompiler } from "./conditions";
import { factsBehind, namedIn } from "./dependencies";
import { isAbove } from "./locks";
import { describeLayerChange, type MergedLayers, type LayerChange } from "./merge";
import { factsOf, leavesOf, type Condition, type Fact, type Invariant, type Layer } from "./model";
import { firingWhenUnknown } from "./operators";
import type { DiagnosticReport } from "./report";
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

/** Checks the invariants, and refuses each layer that changes what one claims without naming it under `unlock`. */
export function compileInvariants(
  { invariant: written, changes }: MergedLayers,
  facts: ReadonlyMap<string, Fact>,
  conditions: ConditionCompiler,
  report: DiagnosticReport,
): Invariant[] {
  const isBound = ({ place: { layer } }: LayerChange, name: string, owner: Layer): boolean =>
    !layer.shipped && isAbove(layer, owner) && !layer.unlock.includes(name);
  const refuse = (change: LayerChange, name: string): undefined =>
    report.error(
      change.place,
      "locked",
      `This ${describeLayerChange(change)}, which would change what ${quote(name)} claims. If that is meant, name the invariant under "unlock" in pack.json.`,
    );
  for (const change of changes)
    if (change.kind === "invariant" && isBound(change, change.name, change.before.place.layer))
      refuse(change, change.name);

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
    const affecting = changesAffecting(condition, changes, facts).filter((change) =>
      isBound(change, name, place.layer),
    );
    // Only an author's invariant refuses such changes. A shipped one is marked as changed, unless a value was just set.
    if (!place.layer.shipped) for (const change of affecting) refuse(change, name);
    const redeclared = affecting.find(({ verb }) => verb !== "sets");
    const changedBy = redeclared && { what: describeLayerChange(redeclared), place: redeclared.place };
    const judged = firingWhenUnknown(never === "allowed" ? firingOnUndeclaredKeys(condition) : condition);
    return [{ name, description, never, ...own, judged, changedBy, place }];
  });
}
