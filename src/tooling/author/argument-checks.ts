// The warnings of `check` about arguments and result paths that match nothing in the given catalogs.
import differenceBy from "lodash/differenceBy";
import { PARAMETER_ROLES } from "../../core/actions/types";
import type { PlanResult } from "../../core/engine";
import { isValidCondition } from "../../core/policy/conditions";
import { ARGUMENTS_ROOT, RESULT_ROOT } from "../../core/policy/fact-declaration";
import { isCallInput } from "../../core/policy/facts";
import {
  EVERY_ITEM,
  factsOf,
  inputsOf,
  leavesOf,
  type Fact,
  type Invariant,
  type Leaf,
  type Policy,
  type Rule,
} from "../../core/policy/model";
import { within } from "../../core/policy/report";
import { readsParameters } from "../../core/policy/undeclared-arguments";
import { getOrInsert } from "../../util/caches";
import type { Diagnostic } from "../../util/diagnostics";
import { isStringArray, toArray } from "../../util/json";
import { suggest } from "../../util/suggest";
import { quote } from "../../util/text";
import { comparedTexts } from "../prove/written-values";
import { factProblems, placesOf } from "./fact-paths";
import { CatalogTools, type CatalogTool } from "./catalog-tools";
import { isUnnamed, unmatchedInputs } from "./history-checks";
import { fieldsOf, unmatchedFields } from "./result-checks";
import { positionOf, warning, type Position } from "./warnings";

/** A place where a rule names a tool's parameter. If there are several names, any of them may match. */
interface ParameterMention {
  readonly names: readonly string[];
  readonly place: Position;
  readonly fact?: Fact;
}

const readsToolData = ({ from = [] }: Fact): boolean =>
  from.some(([root]) => root === ARGUMENTS_ROOT || root === RESULT_ROOT);

/** The parameters that a fact's paths start with. Empty if one of the paths could start with any parameter. */
function parametersOf({ from = [] }: Fact): string[] {
  const keys = from.flatMap(([root, key]) => (root === ARGUMENTS_ROOT ? [key] : []));
  const names = keys.filter((key): key is string => typeof key === "string" && key !== EVERY_ITEM);
  return names.length === keys.length ? names : [];
}

function mentionsInLeaf(leaf: Leaf, policy: Policy): ParameterMention[] {
  if (readsParameters(leaf)) {
    const texts = comparedTexts(leaf, policy).filter(({ syntax }) => syntax === "literal");
    return texts.length > 0 ? [{ names: texts.map(({ text }) => text), place: texts[0]! }] : [];
  }
  return factsOf(leaf).flatMap((fact, side) => {
    const names = parametersOf(fact);
    // In a `when`, the fact's name is the comparison's key.
    const place = side === 1 ? leaf.valuePlace : leaf.place.atKey ? leaf.place : within(leaf.place, "fact");
    return names.length > 0 ? { names, place, fact } : [];
  });
}

function mentionsInEvent({ event, place }: Rule): ParameterMention[] {
  const at = (...keys: (string | number)[]): Position => within(place, "event", "params", ...keys);
  if (event.type === "bind") return [{ names: [String(event.params.name)], place: at("name") }];
  if (event.type === "setAction")
    return PARAMETER_ROLES.map((role) => ({ names: toArray(event.params[role]).map(String), place: at(role) })).filter(
      ({ names }) => names.length > 0,
    );
  const { omitParameters } = event.params;
  const omitted = isStringArray(omitParameters) && !event.expressions.has("omitParameters") ? omitParameters : [];
  return omitted.map((name, index) => ({ names: [name], place: at("omitParameters", index) }));
}

/** Warns of a literal that is not among the values which the schemas list for its fact, but is close to one. */
function misspeltChoices(
  leaf: Leaf,
  policy: Policy,
  catalog: CatalogTools,
  tools: readonly CatalogTool[],
): Diagnostic[] {
  return comparedTexts(leaf, policy).flatMap((compared) => {
    const { text, fact, syntax } = compared;
    const [source, readFor] = fact.history ? [fact.history.value, catalog.calledBy(fact.history)] : [fact, tools];
    if (syntax !== "literal" || source?.read !== "value" || text === fact.default) return [];
    const found = source.from!.map((path) => placesOf(path, readFor));
    if (found.includes(undefined)) return [];
    const places = found.flatMap((each) => each!).flatMap((place) => [place, ...place.items]);
    const choices = places.flatMap((place) => place.choices);
    const suggestion = suggest(text, choices);
    if (!suggestion || choices.includes(text) || !places.every((place) => place.hasOnlyChoices)) return [];
    return warning(compared, {
      message: `The given catalogs do not allow ${quote(text)} for ${fact.name}.`,
      suggestion,
    });
  });
}

/** The facts that are read from the call being judged. A history fact reads its `value` from other calls. */
function factsOfCall(read: readonly Fact[]): Fact[] {
  const all = new Set(read);
  for (const fact of all) for (const input of inputsOf(fact)) if (input !== fact.history?.value) all.add(input);
  return [...all];
}

/** The arguments by which a history fact picks its earlier calls. The call being judged must have them too. */
function mentionsInHistory({ history }: Fact): ParameterMention[] {
  const inputs = history ? [...history.same, ...toArray(history.per)].filter(isUnnamed) : [];
  return inputs.flatMap((input) => {
    const names = parametersOf(input);
    return names.length > 0 ? { names, place: input.place! } : [];
  });
}

/** An error does not follow its tool's output schema. */
const isForErrors = ({ fact, operator, value }: Leaf): boolean =>
  fact.name === `${RESULT_ROOT}.isError` && value === (operator === "equal");

/**
 * Warns of each argument that a rule or invariant reads, binds, omits or gives an action, but that none of the tools which it can match
 * has, and of each fact that cannot read what those tools' arguments or results have at its paths.
 *
 * @param result The plan that the shipped packs make of the catalogs.
 */
export async function unmatchedArguments(
  all: readonly (Rule | Invariant)[],
  policy: Policy,
  result: PlanResult,
): Promise<Diagnostic[]> {
  const catalog = new CatalogTools(result, policy);
  const owners = all.flatMap((owner) => {
    const leaves = leavesOf(owner.condition);
    const read = factsOfCall([...leaves.flatMap(factsOf), ...("event" in owner ? owner.event.reads : [])]);
    const mentions = [
      ...leaves.flatMap((leaf) => mentionsInLeaf(leaf, policy)),
      ...("event" in owner ? mentionsInEvent(owner) : []),
      ...read.flatMap(mentionsInHistory),
    ];
    const isRelevant = mentions.length > 0 || read.some(isCallInput) || fieldsOf(owner).length > 0;
    const facts = read.filter((fact) => readsToolData(fact) && !isUnnamed(fact));
    return isRelevant && isValidCondition(owner.condition) ? { owner, leaves, mentions, facts } : [];
  });
  const matching = await catalog.matching(owners.map(({ owner }) => owner.condition));

  const ofHistory = [...policy.facts.values()].flatMap((fact) => unmatchedInputs(fact, catalog));
  const found: Diagnostic[] = [];
  /** A fact may serve several rules, with some of its paths for the tools of each. */
  const readFor = new Map<Fact, Set<CatalogTool>>();
  for (const [index, { owner, leaves, mentions, facts }] of owners.entries()) {
    const tools = matching[index]!.map((tool) => (leaves.some(isForErrors) ? { ...tool, output: undefined } : tool));
    if (tools.length === 0) continue;
    const known = new Set(tools.flatMap(({ parameters }) => parameters));
    const isKnown = (name: string): boolean => known.has(name) || catalog.patched.has(name);
    const unmatched = mentions.filter(({ names }) => !names.some(isKnown));
    for (const { names, place } of unmatched) {
      const message = `No tool that ${quote(owner.name)} can match has the parameter ${names.map(quote).join(" or ")}.`;
      found.push(warning(place, { message, suggestion: suggest(names[0]!, known) }));
    }
    for (const fact of facts.filter((each) => !unmatched.some((mention) => mention.fact === each)))
      for (const tool of tools) getOrInsert(readFor, fact, () => new Set()).add(tool);
    found.push(
      ...leaves.flatMap((leaf) => misspeltChoices(leaf, policy, catalog, tools)),
      ...unmatchedFields(owner, tools),
    );
  }
  for (const [fact, tools] of readFor)
    found.push(...factProblems(fact, [...tools]).map((problem) => warning(fact.place!, problem)));
  return [...ofHistory, ...differenceBy(found, ofHistory, positionOf)];
}
