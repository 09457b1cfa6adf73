// Finds the names that an author's layer declares although the core or a shipped pack uses them for something else.
// Each collision is a load error, because the shipped rules would otherwise silently read the author's declaration.
import isEqual from "lodash/isEqual";
import { quote } from "../../util/text";
import { CORE_FACTS } from "./core-facts";
import { meaningOf } from "./facts";
import { prefixOf } from "./internal-names";
import { factsNeededBy } from "./invariants";
import type { NamedDeclaration } from "./merge";
import type { Layer, Policy } from "./model";
import { within, type DiagnosticReport } from "./report";

interface NameCollision {
  readonly code: "locked" | "shadowed_name";
  readonly message: string;
}

const shadowed = (message: string): NameCollision => ({ code: "shadowed_name", message });

/** Whether the layer lists under `unlock` a locked rule or an invariant that reads the fact. */
function unlocksFact({ unlock }: Layer, name: string, { facts, locks, invariants }: Policy): boolean {
  const fact = facts.get(name)!;
  return (
    locks.some((lock) => unlock.includes(lock.rule.name) && lock.facts.has(fact)) ||
    invariants.some((each) => unlock.includes(each.name) && factsNeededBy(each.condition, facts).has(fact))
  );
}

/** A layer may repeat a shipped fact with another default, enum or description. To change more, it must say so. */
function factCollision(own: NamedDeclaration, shipped: NamedDeclaration, policy: Policy): string | undefined {
  const [ownMeaning, shippedMeaning] = [meaningOf(own.name, own.body), meaningOf(own.name, shipped.body)];
  const key = Object.keys(shippedMeaning).find((each) => !isEqual(ownMeaning[each], shippedMeaning[each]));
  if (key === undefined) return undefined;
  // A layer below the shipped pack cannot replace anything: the pack's declaration comes later, and wins.
  const canReplace = own.place.layer.index > shipped.place.layer.index;
  if (canReplace && (own.body.replaces === true || unlocksFact(own.place.layer, own.name, policy))) return undefined;
  const alternative = canReplace ? ', or add "replaces": true to redefine it for the shipped rules too' : "";
  return `declares the fact ${quote(own.name)} with another ${quote(key)}. Rename your fact${alternative}.`;
}

function valueCollision({ name, body }: NamedDeclaration): string {
  const setting = `${quote(name)}: ${JSON.stringify(body.default ?? null)}`;
  return `already declares the value ${quote(name)}. Rename your value, or set the pack's value with "values": { ${setting} }.`;
}

/** Compares an author's declaration with the shipped declaration of the same kind and name. */
function collisionWith(own: NamedDeclaration, shipped: NamedDeclaration, policy: Policy): NameCollision | undefined {
  const { kind, name, body } = own;
  const pack = `The shipped pack ${quote(shipped.place.layer.name)}`;
  if (kind === "rule" && shipped.body.fixed)
    return {
      code: "locked",
      message: `${pack} has the rule ${quote(name)}, which no layer can replace. Rename your rule.`,
    };
  if (kind === "phase" && body.scope !== shipped.body.scope)
    return shadowed(
      `${pack} has a phase ${quote(name)} with the scope ${quote(shipped.body.scope)}. Rename your phase.`,
    );
  if (kind === "value") return shadowed(`${pack} ${valueCollision(own)}`);
  const problem = kind === "fact" ? factCollision(own, shipped, policy) : undefined;
  return problem === undefined ? undefined : shadowed(`${pack} ${problem}`);
}

function collisionOf(
  own: NamedDeclaration,
  shipped: NamedDeclaration | undefined,
  policy: Policy,
): NameCollision | undefined {
  const { kind, name } = own;
  if (kind === "fact" && Object.hasOwn(CORE_FACTS, name)) {
    const message = `The core supplies the fact ${quote(name)}, so it cannot be redeclared. Rename your fact, or remove the declaration to read the core's.`;
    return { code: "locked", message };
  }
  const owner = policy.layers.find((layer) => layer.shipped && name.startsWith(prefixOf(layer)));
  if (owner) {
    const reserved = `Names that start with ${quote(prefixOf(owner))} belong to the shipped pack ${quote(owner.name)}.`;
    return shadowed(`${reserved} Rename your ${kind} ${quote(name)}.`);
  }
  return shipped && collisionWith(own, shipped, policy);
}

/** Call this last: it removes the errors that a collision has caused in the shipped packs' own files. */
export function checkNameCollisions(
  declarations: readonly NamedDeclaration[],
  policy: Policy,
  report: DiagnosticReport,
): void {
  const idOf = ({ kind, name }: NamedDeclaration): string => `${kind} ${name}`;
  const shipped = new Map(declarations.filter(({ place }) => place.layer.shipped).map((each) => [idOf(each), each]));
  for (const own of declarations.filter(({ place }) => !place.layer.shipped)) {
    const collision = collisionOf(own, shipped.get(idOf(own)), policy);
    if (!collision) continue;
    report.discardErrorsInShippedFiles();
    // A rule, phase or invariant has its name in a "name" key. Everything else is named by its own key.
    if (typeof own.place.path.at(-1) === "number")
      report.error(within(own.place, "name"), collision.code, collision.message);
    else report.errorAtKey(own.place, collision.code, collision.message);
  }
}
