// Lists the keys of a call's arguments that rules look at. The authorizer refuses such a key in another letter case,
// and a number there that rules cannot judge exactly.
import { holdsLargeNumber } from "../../util/exact-numbers";
import { toArray, type JsonObject } from "../../util/json";
import { parametersIn } from "../actions/action";
import { ARGUMENTS_ROOT } from "../policy/fact-declaration";
import { readsAction } from "../policy/facts";
import {
  EVERY_ITEM,
  factsOf,
  factsReadBy,
  leavesOf,
  withInputs,
  type Fact,
  type Leaf,
  type Rule,
} from "../policy/model";
import { READINGS } from "../policy/readings";
import type { Value } from "../policy/terms";
import { readsParameters } from "../policy/undeclared-arguments";
import type { ArgumentPath, CallConstraints } from "./result";
import type { OfferedTool } from "./tools/offered-tool";
import { actionDefinitionOf } from "./tools/tool-action";

/** The parameters that the tool's action comes from, if a rule or an input of a history fact reads the action. */
export function actionPathsOf(tool: OfferedTool, rules: readonly Rule[], inputs: readonly Fact[]): ArgumentPath[] {
  if (![...withInputs([...rules.flatMap(factsReadBy), ...inputs])].some(readsAction)) return [];
  return [undefined, ...rules.filter(({ locked }) => locked)]
    .flatMap((lock) => actionDefinitionOf(tool, lock) ?? [])
    .flatMap(parametersIn)
    .map((name) => [name]);
}

/** The paths into the arguments that a fact comes from. */
function ownPathsOf(fact: Fact, read: (fact: Fact) => Value): ArgumentPath[] {
  const keyOf = (segment: string | Fact): string | null => {
    if (typeof segment === "string") return segment === EVERY_ITEM ? null : segment;
    // A key that comes from the call itself could be any key.
    return segment.perCall ? null : (read(segment) as string);
  };
  return (fact.from ?? []).flatMap(([root, ...segments]) => (root === ARGUMENTS_ROOT ? [segments.map(keyOf)] : []));
}

/** The paths that a fact's reading follows beyond the fact's own paths. */
const innerPathsOf = (fact: Fact, read: (fact: Fact) => Value): ArgumentPath[] =>
  ownPathsOf(fact, read).flatMap((keys) =>
    (READINGS[fact.read!].innerPaths?.(fact) ?? []).map((inner) => [...keys, ...inner]),
  );

/**
 * @param inputs The facts that history facts read from each call.
 * @param read Gives the value of a fact that does not depend on the call.
 */
export function argumentPathsOf(
  rules: readonly Rule[],
  inputs: readonly Fact[],
  read: (fact: Fact) => Value,
): ArgumentPath[] {
  const ofFacts = [...withInputs([...rules.flatMap(factsReadBy), ...inputs])].flatMap((fact) => [
    ...ownPathsOf(fact, read),
    ...innerPathsOf(fact, read),
  ]);
  const parameterNames = rules
    .flatMap(({ condition }) => leavesOf(condition).filter(readsParameters))
    .flatMap(({ other, value }) => toArray(other?.origin === "value" ? read(other) : value));
  return [...ofFacts, ...parameterNames.flatMap((name) => (typeof name === "string" ? [[name]] : []))];
}

const isNumber = ({ type, read }: Fact): boolean => type === "number" && read === "value";

/** True if the comparison may test a number for equality with a large number. */
const mayCompareIds = ({ operator, value, other }: Leaf): boolean =>
  !operator.includes("Than") && (other !== undefined || holdsLargeNumber(value));

/** True if one of a schema's keywords, at any depth, passes the test. */
const hasKeyword = (schema: unknown, test: (keyword: string, value: unknown) => boolean): boolean =>
  typeof schema === "object" &&
  Object.entries(schema ?? {}).some(([keyword, value]) => test(keyword, value) || hasKeyword(value, test));

/**
 * The paths at which rounding a large number could change a verdict.
 *
 * @param patches The schemas that rules have patched in, by parameter.
 */
export function numberPathsOf(
  rules: readonly Rule[],
  inputs: readonly Fact[],
  patches: JsonObject,
  read: (fact: Fact) => Value,
): Pick<CallConstraints, "numberPaths" | "idPaths"> {
  const facts = [...withInputs([...rules.flatMap(factsReadBy), ...inputs])];
  const compared = rules.flatMap(({ condition }) => leavesOf(condition).filter(mayCompareIds)).flatMap(factsOf);
  const ofNumbers = (list: readonly Fact[]): ArgumentPath[] =>
    list.filter(isNumber).flatMap((fact) => ownPathsOf(fact, read));
  const ofPatches = (test: Parameters<typeof hasKeyword>[1]): ArgumentPath[] =>
    Object.keys(patches).flatMap((name) => (hasKeyword(patches[name], test) ? [[name]] : []));
  return {
    numberPaths: [
      ...ofNumbers(facts),
      ...ofPatches((keyword, value) => keyword === "multipleOf" || holdsLargeNumber(value)),
    ],
    idPaths: [
      ...ofNumbers(compared),
      ...facts.filter(({ where }) => holdsLargeNumber(where)).flatMap((fact) => innerPathsOf(fact, read)),
      ...ofPatches((keyword, value) => (keyword === "enum" || keyword === "const") && holdsLargeNumber(value)),
    ],
  };
}
