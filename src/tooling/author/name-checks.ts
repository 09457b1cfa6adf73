// The warnings of `check` about tool names and globs that match no known tool.
import { leavesOf, type Fact, type Leaf, type Policy, type Rule } from "../../core/policy/model";
import type { Value } from "../../core/policy/terms";
import { KillSwitch } from "../../core/tools/kill-switch";
import { aliasesOf, PossibleNames, type NamedTool, type ToolNames } from "../../core/tools/names/spellings";
import type { Diagnostic } from "../../util/diagnostics";
import { hasWildcard, matchesGlob } from "../../util/glob";
import { isArray, toArray } from "../../util/json";
import { suggest } from "../../util/suggest";
import { quote } from "../../util/text";

export const isNameFact = ({ name }: Fact): boolean =>
  /^tool\.(key|id|name|rawName|namespace|server|names|codeName|identifier)$/.test(name);

export const isGlob = (leaf: Leaf): boolean => leaf.operator.endsWith("glob");

/** The values that a comparison tests its fact against: its literals, or the default of the other fact. */
export function literalsOf({ value, other }: Leaf): Value[] {
  return [...toArray(other ? other.default : value)].filter((item) => typeof item !== "object") as Value[];
}

function namesBy({ name }: Fact, tool: NamedTool): string[] {
  return name === "tool.names"
    ? aliasesOf(tool)
    : [tool.names[name.slice("tool.".length) as keyof ToolNames] as string];
}

/** Warns of each name and glob in a condition that matches none of the tools. */
export function unmatchedNames({ condition }: Pick<Rule, "condition">, tools: readonly NamedTool[]): Diagnostic[] {
  return leavesOf(condition)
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

/** The entries of a `deny` or `ask` toggle that match none of the tools. */
export function unusedEntries(entries: readonly string[], tools: readonly NamedTool[], { prefixes }: Policy): string[] {
  const globs = new KillSwitch(entries);
  const used = new Set(tools.flatMap((tool) => globs.entriesFor(new PossibleNames(tool, prefixes))));
  return entries.filter((entry) => !used.has(entry));
}
