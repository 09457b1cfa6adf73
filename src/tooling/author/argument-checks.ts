// The warnings of `check` about arguments that match nothing in the given catalogs.
import { partiallyEvaluate, evaluate, type PlanResult } from "../../core/engine";
import { isValidCondition } from "../../core/policy/conditions";
import { ARGUMENTS_ROOT } from "../../core/policy/fact-declaration";
import {
  EVERY_ITEM,
  factsOf,
  leavesOf,
  withInputs,
  type Fact,
  type Invariant,
  type Leaf,
  type SourceLocation,
  type Policy,
  type Rule,
} from "../../core/policy/model";
import { within } from "../../core/policy/report";
import { Level } from "../../core/policy/terms";
import { PARAMETERS, readsParameters } from "../../core/policy/undeclared-arguments";
import { propertiesOf } from "../../core/tools/schema/parameters";
import { getOrInsert } from "../../util/caches";
import type { Diagnostic, Problem } from "../../util/diagnostics";
import { isObject, isStringArray } from "../../util/json";
import { suggest } from "../../util/suggest";
import { quote } from "../../util/text";
import { comparedTexts } from "../prove/written-values";
import { factProblems, placesOf } from "./argument-facts";
import { isNameFact } from "./name-checks";
import { SchemaNode } from "./schema-paths";

type Position = Pick<SourceLocation, "document" | "path" | "atKey">;

/** A place where a rule names a tool's parameter. If there are several names, any of them may match. */
interface ParameterMention {
  readonly names: readonly string[];
  readonly place: Position;
  readonly fact?: Fact;
}

/** A tool of the catalogs. */
interface CatalogTool {
  readonly parameters: readonly string[];
  readonly schema: SchemaNode;
}

const readsArguments = ({ from = [] }: Fact): boolean => from.some(([root]) => root === ARGUMENTS_ROOT);

function warning({ document, path, atKey }: Position, problem: Partial<Problem> & { message: string }): Diagnostic {
  const at = [...path, ...(problem.path ?? [])];
  return document.diagnose({ code: "matches_nothing", atKey, ...problem, path: at }, "warning");
}

function mentionsInLeaf(leaf: Leaf, policy: Policy): ParameterMention[] {
  if (readsParameters(leaf)) {
    const texts = comparedTexts(leaf, policy).filter(({ syntax }) => syntax === "literal");
    return texts.length > 0 ? [{ names: texts.map(({ text }) => text), place: texts[0]! }] : [];
  }
  return factsOf(leaf).flatMap((fact, side) => {
    const keys = (fact.from ?? []).flatMap(([root, key]) => (root === ARGUMENTS_ROOT ? [key] : []));
    const names = keys.filter((key): key is string => typeof key === "string" && key !== EVERY_ITEM);
    // In a `when`, the fact's name is the comparison's key.
    const place = side === 1 ? leaf.valuePlace : leaf.place.atKey ? leaf.place : within(leaf.place, "fact");
    return names.length > 0 && names.length === keys.length ? { names, place, fact } : [];
  });
}

function mentionsInEvent({ event, place }: Rule): ParameterMention[] {
  const at = (...keys: (string | number)[]): Position => within(place, "event", "params", ...keys);
  if (event.type === "bind") return [{ names: [String(event.params.name)], place: at("name") }];
  const { omitParameters } = event.params;
  const omitted = isStringArray(omitParameters) && !event.expressions.has("omitParameters") ? omitParameters : [];
  return omitted.map((name, index) => ({ names: [name], place: at("omitParameters", index) }));
}

/** True if a catalog alone decides the comparison, as it does for a tool's name. `tool.parameters` does not count. */
function picksTools(leaf: Leaf): boolean {
  const isGiven = (fact: Fact): boolean =>
    fact.origin === "value" ||
    (fact.origin === "core" &&
      fact.level > Level.step &&
      (isNameFact(fact) || (fact.level <= Level.raw && fact.name !== PARAMETERS)));
  return factsOf(leaf).every(isGiven);
}

/** For each rule or invariant, the tools that it can match. */
async function matchingTools(
  owners: readonly (Rule | Invariant)[],
  { tools, trace, calls }: PlanResult,
): Promise<CatalogTool[][]> {
  const conditions = owners.map(({ condition }) => partiallyEvaluate(condition, (leaf) => !picksTools(leaf)));
  const matching = owners.map((): CatalogTool[] => []);
  for (const [index, { parameters, spec }] of owners.length > 0 ? tools.entries() : []) {
    const tool = {
      parameters: [...calls.constraints(index, "host").parameters, ...Object.keys(propertiesOf(parameters))],
      schema: new SchemaNode(spec?.ownSchema ?? parameters),
    };
    const results = await evaluate(conditions, (fact) => fact.default ?? trace.read(index, fact));
    results.forEach(({ holds }, at) => holds && matching[at]!.push(tool));
  }
  return matching;
}

/** Warns of a literal that is not among the values which the schemas list for an argument, but is close to one. */
function misspeltChoices(leaf: Leaf, policy: Policy, tools: readonly SchemaNode[]): Diagnostic[] {
  return comparedTexts(leaf, policy).flatMap((compared) => {
    const { text, fact, syntax } = compared;
    const isPlain = syntax === "literal" && fact.read === "value" && text !== fact.default;
    if (!isPlain || !fact.from!.every(([root]) => root === ARGUMENTS_ROOT)) return [];
    const places = fact.from!.flatMap((path) => placesOf(path, tools)).flatMap((place) => [place, ...place.items]);
    const choices = places.flatMap((place) => place.choices);
    const suggestion = suggest(text, choices);
    if (!suggestion || choices.includes(text) || !places.every((place) => place.hasOnlyChoices)) return [];
    return warning(compared, {
      message: `The given catalogs do not allow ${quote(text)} for ${fact.name}.`,
      suggestion,
    });
  });
}

/**
 * Warns of each argument that a rule or invariant reads, binds or omits, but that none of the tools which it can match
 * has, and of each fact that cannot read what those tools have at its paths.
 *
 * @param result The plan that the shipped packs make of the catalogs.
 */
export async function unmatchedArguments(
  all: readonly (Rule | Invariant)[],
  policy: Policy,
  result: PlanResult,
): Promise<Diagnostic[]> {
  const patched = new Set(
    [...policy.rules.values()].flatMap(({ event: { params } }) =>
      isObject(params.parameters) ? Object.keys(params.parameters) : [],
    ),
  );
  const owners = all.flatMap((owner) => {
    const leaves = leavesOf(owner.condition);
    const facts = [...withInputs([...leaves.flatMap(factsOf), ...("event" in owner ? owner.event.reads : [])])];
    const mentions = [
      ...leaves.flatMap((leaf) => mentionsInLeaf(leaf, policy)),
      ...("event" in owner ? mentionsInEvent(owner) : []),
    ];
    const isRelevant = isValidCondition(owner.condition) && (mentions.length > 0 || facts.some(readsArguments));
    return isRelevant ? { owner, leaves, mentions, facts: facts.filter(readsArguments) } : [];
  });
  const matching = await matchingTools(
    owners.map(({ owner }) => owner),
    result,
  );

  const found: Diagnostic[] = [];
  /** A fact may serve several rules, with some of its paths for the tools of each. */
  const readFor = new Map<Fact, Set<SchemaNode>>();
  for (const [index, { owner, leaves, mentions, facts }] of owners.entries()) {
    if (matching[index]!.length === 0) continue;
    const schemas = matching[index]!.map(({ schema }) => schema);
    const known = new Set(matching[index]!.flatMap(({ parameters }) => parameters));
    const unmatched = mentions.filter(({ names }) => !names.some((name) => known.has(name) || patched.has(name)));
    for (const { names, place } of unmatched) {
      const message = `No tool that ${quote(owner.name)} can match has the parameter ${names.map(quote).join(" or ")}.`;
      found.push(warning(place, { message, suggestion: suggest(names[0]!, known) }));
    }
    for (const fact of facts.filter((each) => !unmatched.some((mention) => mention.fact === each)))
      for (const schema of schemas) getOrInsert(readFor, fact, () => new Set()).add(schema);
    const isPatched = ({ from = [] }: Fact): boolean => from.some(([, key]) => patched.has(key as string));
    found.push(
      ...leaves.flatMap((leaf) => (factsOf(leaf).some(isPatched) ? [] : misspeltChoices(leaf, policy, schemas))),
    );
  }
  for (const [fact, schemas] of readFor) {
    const problems = factProblems(fact, [...schemas], (parameter) => !patched.has(parameter));
    found.push(...problems.map((problem) => warning(fact.place!, problem)));
  }
  return found;
}
