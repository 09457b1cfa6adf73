// Lists the keys of a call's arguments that rules look at, so that the same key in another letter case can be refused.
import { toArray } from "../../util/json";
import { parametersIn } from "../actions/action";
import { ARGUMENTS_ROOT } from "../policy/fact-declaration";
import { readsAction } from "../policy/facts";
import { EVERY_ITEM, factsReadBy, leavesOf, withInputs, type Fact, type Rule } from "../policy/model";
import { READINGS } from "../policy/readings";
import type { Value } from "../policy/terms";
import { readsParameters } from "../policy/undeclared-arguments";
import type { ArgumentPath } from "./result";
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

/**
 * @param inputs The facts that history facts read from each call.
 * @param read Gives the value of a fact that does not depend on the call.
 */
export function argumentPathsOf(
  rules: readonly Rule[],
  inputs: readonly Fact[],
  read: (fact: Fact) => Value,
): ArgumentPath[] {
  const keyOf = (segment: string | Fact): string | null => {
    if (typeof segment === "string") return segment === EVERY_ITEM ? null : segment;
    // A key that comes from the call itself could be any key.
    return segment.perCall ? null : (read(segment) as string);
  };
  const ofFacts = [...withInputs([...rules.flatMap(factsReadBy), ...inputs])].flatMap((fact) =>
    (fact.from ?? []).flatMap(([root, ...segments]) => {
      if (root !== ARGUMENTS_ROOT) return [];
      const keys = segments.map(keyOf);
      return [keys, ...(READINGS[fact.read!].innerPaths?.(fact) ?? []).map((inner) => [...keys, ...inner])];
    }),
  );
  const parameterNames = rules
    .flatMap(({ condition }) => leavesOf(condition).filter(readsParameters))
    .flatMap(({ other, value }) => toArray(other?.origin === "value" ? read(other) : value));
  return [...ofFacts, ...parameterNames.flatMap((name) => (typeof name === "string" ? [[name]] : []))];
}
