import type { JsonObject } from "../../util/json";
import { quote } from "../../util/text";
import type { ConditionCompiler } from "./conditions";
import { factsBehind, isAbove, namedIn } from "./locks";
import { describeTouch, type Merged, type Touch } from "./merge";
import { factsOf, leavesOf, type Condition, type Fact, type Invariant, type Layer } from "./model";
import { firingOnUnknownPaths } from "./operators";
import { within, type Report } from "./report";
import { Level, type Outcome } from "./terms";

interface InvariantBody {
  description?: string;
  never?: Outcome;
  conditions?: JsonObject;
}

/** The facts that a condition reads, directly or through other facts. */
export function factsNeededBy(condition: Condition, facts: ReadonlyMap<string, Fact>): Set<Fact> {
  const needed = new Set(leavesOf(condition).flatMap(factsOf));
  // A set's iterator also visits the items that are added during the loop.
  for (const fact of needed) for (const behind of factsBehind(fact, facts)) needed.add(behind);
  return needed;
}

/** The layer changes that affect a fact or a named condition which the condition reads. */
function touchesOn(condition: Condition, touches: readonly Touch[], facts: ReadonlyMap<string, Fact>): Touch[] {
  const read = factsNeededBy(condition, facts);
  const conditions = namedIn(condition);
  return touches.filter(({ kind, name }) =>
    kind === "fact" ? read.has(facts.get(name)!) : kind === "condition" && conditions.includes(name),
  );
}

/** Checks the invariants, and refuses each layer that changes what one claims without naming it under `unlock`. */
export function compileInvariants(
  { invariant: written, touches }: Merged,
  facts: ReadonlyMap<string, Fact>,
  conditions: ConditionCompiler,
  report: Report,
): Invariant[] {
  const isBound = ({ place: { layer } }: Touch, name: string, owner: Layer): boolean =>
    !layer.shipped && isAbove(layer, owner) && !layer.unlock.includes(name);
  const refuse = (touch: Touch, name: string): undefined =>
    report.error(
      touch.place,
      "locked",
      `This ${describeTouch(touch)}, which would change what ${quote(name)} claims. If that is meant, name the invariant under "unlock" in pack.json.`,
    );
  for (const touch of touches)
    if (touch.kind === "invariant" && isBound(touch, touch.name, touch.before.place.layer)) refuse(touch, touch.name);

  return [...written].flatMap(([name, { body, place }]): Invariant[] => {
    const { description = "", never, conditions: given } = body as InvariantBody;
    const condition = given && conditions.compile(given, within(place, "conditions"));
    if (!condition || !never) return [];
    for (const leaf of never === "allowed" ? [] : leavesOf(condition)) {
      const ofCall = factsOf(leaf).find(({ level }) => level === Level.call);
      if (ofCall)
        report.error(
          leaf.place,
          "fact_not_in_phase",
          `${quote(ofCall.name)} is a fact of a call, which only an invariant with "never": "allowed" can read.`,
        );
    }
    const changes = touchesOn(condition, touches, facts).filter((touch) => isBound(touch, name, place.layer));
    // Only an author's invariant refuses such changes. A shipped one is marked as changed, unless a value was just set.
    if (!place.layer.shipped) for (const touch of changes) refuse(touch, name);
    const redeclared = changes.find(({ verb }) => verb !== "sets");
    const changedBy = redeclared && { what: describeTouch(redeclared), place: redeclared.place };
    return [{ name, description, never, condition, judged: firingOnUnknownPaths(condition), changedBy, place }];
  });
}
