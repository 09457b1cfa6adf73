// The warnings of `check` about parameter names that match nothing in the given catalogs.
import { partiallyEvaluate, evaluate, type PlanResult } from "../../core/engine";
import { ARGUMENTS_ROOT } from "../../core/policy/facts";
import {
  factsOf,
  leavesOf,
  type Fact,
  type Leaf,
  type SourceLocation,
  type Policy,
  type Rule,
} from "../../core/policy/model";
import { within } from "../../core/policy/report";
import { Level } from "../../core/policy/terms";
import { propertiesOf } from "../../core/tools/schema/parameters";
import type { Diagnostic } from "../../util/diagnostics";
import { isObject, isStringArray } from "../../util/json";
import { suggest } from "../../util/suggest";
import { quote } from "../../util/text";
import { isNameFact, literalsOf } from "./name-checks";

/** A place where a rule names a tool's parameter. A fact with several paths has several names, and any may match. */
interface ParameterMention {
  readonly names: readonly string[];
  readonly place: SourceLocation;
}

const isParameters = ({ origin, name }: Fact): boolean => origin === "core" && name === "tool.parameters";

function mentionsIn({ condition, event, place }: Rule): ParameterMention[] {
  const inLeaf = (leaf: Leaf): ParameterMention[] => {
    if (isParameters(leaf.fact) && leaf.operator === "contains")
      return [{ names: literalsOf(leaf) as string[], place: within(leaf.place, "value") }];
    return factsOf(leaf).map(({ from = [] }, side) => ({
      names: from.flatMap(([root, key]) => (root === ARGUMENTS_ROOT && typeof key === "string" ? key : [])),
      place: within(leaf.place, side === 0 ? "fact" : "value"),
    }));
  };
  const bound =
    event.type === "bind"
      ? [{ names: [String(event.params.name)], place: within(place, "event", "params", "name") }]
      : [];
  const { omitParameters } = event.params;
  const omitted = (isStringArray(omitParameters) && !event.expressions.has("omitParameters") ? omitParameters : []).map(
    (name, at) => ({ names: [name], place: within(place, "event", "params", "omitParameters", at) }),
  );
  return [...leavesOf(condition).flatMap(inLeaf), ...bound, ...omitted].filter(({ names }) => names.length > 0);
}

/** True if a catalog alone decides the comparison, as it does for a tool's name. `tool.parameters` does not count. */
function picksTools(leaf: Leaf): boolean {
  const isGiven = (fact: Fact): boolean =>
    fact.origin === "value" ||
    (fact.origin === "core" &&
      fact.level > Level.step &&
      (isNameFact(fact) || (fact.level <= Level.raw && !isParameters(fact))));
  return factsOf(leaf).every(isGiven);
}

/**
 * Warns of each argument that a rule reads, binds or omits, but that none of the tools which the rule can match has.
 *
 * @param result The plan that the shipped packs make of the catalogs.
 */
export async function unmatchedArguments(
  rule: Rule,
  policy: Policy,
  { tools, trace, calls }: PlanResult,
): Promise<Diagnostic[]> {
  const patched = [...policy.rules.values()].flatMap(({ event: { params } }) =>
    isObject(params.parameters) ? Object.keys(params.parameters) : [],
  );
  let open = mentionsIn(rule).filter(({ names }) => !names.some((name) => patched.includes(name)));
  const condition = partiallyEvaluate(rule.condition, (leaf) => !picksTools(leaf));
  const known = new Set<string>();
  let matches = 0;
  for (const [index, tool] of tools.entries()) {
    if (open.length === 0) break;
    const [verdict] = await evaluate([condition], (fact) => fact.default ?? trace.read(index, fact));
    if (!verdict!.holds) continue;
    matches++;
    for (const name of [...calls.constraints(index, "host").parameters, ...Object.keys(propertiesOf(tool.parameters))])
      known.add(name);
    open = open.filter(({ names }) => !names.some((name) => known.has(name)));
  }
  return (matches === 0 ? [] : open).map(({ names, place: { document, path } }) => {
    const message = `No tool that ${quote(rule.name)} can match has the parameter ${names.map(quote).join(" or ")}.`;
    return document.diagnose(
      { code: "matches_nothing", path, message, suggestion: suggest(names[0]!, known) },
      "warning",
    );
  });
}
