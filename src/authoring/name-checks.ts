import type { Diagnostic } from "../common/diagnostics";
import { hasWildcard, matchesGlob } from "../common/glob";
import { isArray } from "../common/json";
import { suggest } from "../common/suggest";
import { quote } from "../common/text";
import { definedTools } from "../engine";
import { isArgument, valueIfAbsent } from "../policy/facts";
import { leavesOf, type Fact, type Leaf, type Policy, type Rule } from "../policy/model";
import { Level } from "../policy/terms";
import { EMPTY } from "../policy/values";
import { KillSwitch } from "../specs/kill-switch";
import { aliasesOf, KnownNames, type Named, type ToolNames } from "../specs/spellings";
import { isGlob, literalsOf } from "./candidates";
import { exhaustively } from "./never-fires";
import { solve } from "./solver";

export const isNameFact = ({ name }: Fact): boolean =>
  /^tool\.(key|id|name|rawName|namespace|server|names|codeName|identifier)$/.test(name);

function namesBy({ name }: Fact, tool: Named): string[] {
  return name === "tool.names"
    ? aliasesOf(tool)
    : [tool.names[name.slice("tool.".length) as keyof ToolNames] as string];
}

/** The generated tools that a deny rule can take without naming them. */
export async function takenUnnamed(rule: Rule, policy: Policy): Promise<string[]> {
  const leaves = leavesOf(rule.condition);
  const ofStep = exhaustively(leaves, policy);
  const taken: string[] = [];
  for (const tool of definedTools(policy).filter((each) => each.read(policy.facts.get("tool.generated")!))) {
    const { name, id } = tool.names;
    const names = (leaf: Leaf): boolean =>
      leaf.fact.name === "tool.generated" ||
      (isNameFact(leaf.fact) && literalsOf(leaf).some((literal) => literal === name || literal === id));
    const found = await solve(rule.condition, {
      valuesOf: (fact) => {
        // An argument that the rule is about is absent from a call to such a tool.
        if (isArgument(fact)) return valueIfAbsent(fact) === undefined ? undefined : [valueIfAbsent(fact)!];
        if (fact.level === Level.step || fact.level === Level.call || fact.origin === "derived")
          return ofStep.valuesOf(fact);
        if (fact.origin === "core") return [tool.read(fact)];
        return fact.level === Level.server ? [fact.default ?? EMPTY[fact.type]] : undefined;
      },
      isOpen: (leaf, assignment) =>
        (leaf.fact.level === Level.step || leaf.other?.level === Level.step) && ofStep.isOpen!(leaf, assignment),
    });
    if (typeof found === "object" && !leaves.some(names)) taken.push(name);
  }
  return taken;
}

/** The names and globs in a rule that fit none of the tools. */
export function unmatchedNames(rule: Rule, tools: readonly Named[]): Diagnostic[] {
  return leavesOf(rule.condition)
    .filter((leaf) => isNameFact(leaf.fact) && !leaf.place.layer.shipped)
    .flatMap((leaf) => {
      const known = new Set(tools.flatMap((tool) => namesBy(leaf.fact, tool)));
      return (literalsOf(leaf) as string[]).flatMap((name, index) => {
        if (name === "" || (isGlob(leaf) ? [...known].some((each) => matchesGlob(each, name)) : known.has(name)))
          return [];
        const meant = tools.find((tool) => aliasesOf(tool).includes(name));
        const suggestion =
          meant && leaf.fact.name !== "tool.names" ? namesBy(leaf.fact, meant)[0] : suggest(name, known);
        const hint = !isGlob(leaf) && hasWildcard(name) ? ' Only the operator "glob" reads * and ?.' : "";
        const path = [...leaf.place.path, "value", ...(isArray(leaf.value) ? [index] : [])];
        const message = `${quote(name)} matches the ${leaf.fact.name} of no tool in the packs or the given catalogs.${hint}`;
        return [leaf.place.document.diagnose({ code: "matches_nothing", path, message, suggestion }, "warning")];
      });
    });
}

/** The entries of a toggle's list that name none of the tools. */
export function unusedEntries(entries: readonly string[], tools: readonly Named[], { prefixes }: Policy): string[] {
  const globs = new KillSwitch(entries);
  const used = new Set(tools.flatMap((tool) => globs.entriesFor(new KnownNames(tool, prefixes))));
  return entries.filter((entry) => !used.has(entry));
}
