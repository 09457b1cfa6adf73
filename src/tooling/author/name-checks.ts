// The warnings of `check` about tool names and globs that match no known tool.
import memoize from "lodash/memoize";
import type { Fact, Leaf, Policy } from "../../core/policy/model";
import type { Value } from "../../core/policy/terms";
import { KillSwitch } from "../../core/tools/kill-switch";
import { aliasesOf, PossibleNames, type NamedTool, type ToolNames } from "../../core/tools/names/spellings";
import type { Diagnostic } from "../../util/diagnostics";
import { hasWildcard, matchesGlob } from "../../util/glob";
import { toArray } from "../../util/json";
import { findsRegex } from "../../util/regex";
import { suggest } from "../../util/suggest";
import { quote } from "../../util/text";
import { GLOBS_ONLY, holdsToolKeys } from "../prove/impossible-values";
import type { ComparedText } from "../prove/written-values";

export const isNameFact = ({ name }: Fact): boolean =>
  /^tool\.(key|id|name|rawName|namespace|server|names|codeName|identifier)$/.test(name);

export const isGlob = (leaf: Leaf): boolean => leaf.operator.endsWith("glob");

/** The values that a comparison tests its fact against: its literals, or the default of the other fact. */
export function literalsOf({ value, other }: Leaf): Value[] {
  return [...toArray(other ? other.default : value)].filter((item) => typeof item !== "object") as Value[];
}

function namesBy(fact: Fact, tool: NamedTool): string[] {
  if (holdsToolKeys(fact)) return [tool.names.key];
  return fact.name === "tool.names"
    ? aliasesOf(tool)
    : [tool.names[fact.name.slice("tool.".length) as keyof ToolNames] as string];
}

export function matchesName({ text, syntax }: ComparedText, name: string): boolean {
  // A regular expression that does not compile has an error of its own.
  if (syntax === "regex") return findsRegex(name, text) !== false;
  return syntax === "glob" ? matchesGlob(name, text) : name === text;
}

function matchesSome(compared: ComparedText, names: ReadonlySet<string>): boolean {
  return compared.syntax === "literal"
    ? names.has(compared.text)
    : [...names].some((name) => matchesName(compared, name));
}

/** Returns a check that warns of a name or pattern which matches none of the tools. */
export function nameCheck(tools: readonly NamedTool[]): (compared: ComparedText) => Diagnostic | undefined {
  const namesOf = memoize((fact: Fact) => new Set(tools.flatMap((tool) => namesBy(fact, tool))));
  return (compared) => {
    const { text, fact, syntax, document, path } = compared;
    const isName = (isNameFact(fact) || holdsToolKeys(fact)) && text !== "" && syntax !== "folder";
    if (!isName || matchesSome(compared, namesOf(fact))) return undefined;
    const meant = tools.find((tool) => aliasesOf(tool).includes(text));
    const ofServers = syntax === "glob" && text.endsWith("/*") ? tools.map(({ names }) => `${names.server}/*`) : [];
    const suggestion =
      meant && fact.name !== "tool.names" ? namesBy(fact, meant)[0] : suggest(text, [...namesOf(fact), ...ofServers]);
    const hint = syntax === "literal" && hasWildcard(text) ? ` ${GLOBS_ONLY}` : "";
    const message = `${quote(text)} matches the ${isNameFact(fact) ? fact.name : "key"} of no tool in the packs or the given catalogs.${hint}`;
    return document.diagnose({ code: "matches_nothing", path, message, suggestion }, "warning");
  };
}

/** The entries of a `deny` or `ask` toggle that match none of the tools. */
export function unusedEntries(entries: readonly string[], tools: readonly NamedTool[], { prefixes }: Policy): string[] {
  const globs = new KillSwitch(entries);
  const used = new Set(tools.flatMap((tool) => globs.entriesFor(new PossibleNames(tool, prefixes))));
  return entries.filter((entry) => !used.has(entry));
}
