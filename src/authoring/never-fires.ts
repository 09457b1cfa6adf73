import {
  factsOf,
  leavesOf,
  toolId,
  type Condition,
  type Fact,
  type Leaf,
  type Phase,
  type Policy,
  type Rule,
} from "../policy/model";
import type { Value } from "../policy/terms";
import { candidatesFor, isGlob, literalsOf, OTHER, settableValues } from "./candidates";
import { solve, type Search } from "./solver";

const MOST_LIST_ITEMS = 5;

/** The form that some names always have. */
const NAME_FORMS: Readonly<Record<string, RegExp>> = { "tool.id": /\./, "tool.key": /[./]/ };

function isBefore(phase: Phase, policy: Policy, test: (rule: Rule) => boolean): boolean {
  return !policy.phases.some((earlier) => earlier.index < phase.index && earlier.rules.some(test));
}

/** What always holds between the core's facts in this phase. */
function invariants(rule: Rule, phase: Phase, policy: Policy): Condition[] {
  const is = (name: string, value: Value): Leaf => {
    const fact = policy.facts.get(name)!;
    return { kind: "leaf", fact, operator: "equal", value, other: undefined, level: fact.level, place: rule.place };
  };
  const not = (condition: Condition): Condition => ({ kind: "not", children: [condition] });
  const implies = (a: Condition, b: Condition): Condition => ({ kind: "any", children: [not(a), b] });
  const registersGenerated = ({ event }: Rule): boolean =>
    event.type === "register" &&
    (event.params.tools as string[]).some((name) => policy.tools.get(toolId(name))?.body.generated === true);
  const isUnexposed = isBefore(phase, policy, ({ event }) => event.type === "setExposure");
  const hasNoSurface = isBefore(phase, policy, ({ event }) => event.type === "setSurface");
  return [
    implies(not(is("tool.server", "")), is("tool.source", "mcp")),
    implies(is("tool.readOnly", true), is("tool.destructive", false)),
    implies(is("tool.generated", true), is("tool.source", "builtin")),
    ...(phase.scope === "raw" ? [is("tool.source", "mcp")] : []),
    ...(phase.scope === "tool" && isBefore(phase, policy, registersGenerated) ? [is("tool.generated", false)] : []),
    ...(isUnexposed ? [implies(is("tool.source", "mcp"), is("tool.exposure", "direct"))] : []),
    ...(hasNoSurface ? ["tool.listed", "tool.searchable", "tool.nested"].map((name) => is(name, false)) : []),
  ];
}

/** Tries enough values that "none" is a proof. What it cannot cover stays open. */
export function exhaustively(leaves: readonly Leaf[], policy: Policy): Search {
  const valuesOf = (fact: Fact): readonly Value[] | undefined => {
    const about = leaves.filter((leaf) => leaf.fact === fact && !leaf.other);
    const settable = fact.origin === "derived" ? settableValues(fact, policy) : undefined;
    if (settable || about.length === 0) return settable;
    if (fact.type === "string[]") {
      const items = [...new Set(about.flatMap(literalsOf))] as string[];
      if (
        items.length > MOST_LIST_ITEMS ||
        about.some(({ operator }) => !/^(not:)?(contains|doesNotContain)$/.test(operator))
      )
        return undefined;
      return items.reduce<string[][]>(
        (subsets, item) => subsets.flatMap((subset) => [subset, [...subset, item]]),
        [[]],
      );
    }
    const values = candidatesFor(fact, about);
    if (fact.enum || fact.type === "boolean") return values;
    if (fact.type === "number")
      return [
        ...values,
        ...(values as number[]).toSorted((a, b) => a - b).map((n, at, all) => (n + (all[at + 1] ?? n)) / 2),
      ];
    return [...values.filter((value) => NAME_FORMS[fact.name]?.test(value as string) ?? true), `\0${OTHER}`];
  };
  return {
    valuesOf,
    isOpen: (leaf, assignment) =>
      leaf.other !== undefined ||
      (isGlob(leaf) && literalsOf(leaf).length > 0 && assignment.get(leaf.fact) === `\0${OTHER}`),
  };
}

/** Why the rule can never fire, or undefined if it may. */
export async function whyNeverFires(rule: Rule, policy: Policy): Promise<string | undefined> {
  const phase = policy.phases.find(({ name }) => name === rule.phase)!;
  const leaves = leavesOf(rule.condition);
  const facts = new Set(leaves.flatMap(factsOf));
  const known =
    leaves.some(({ fact }) => fact.origin === "core") && phase.scope !== "step" ? invariants(rule, phase, policy) : [];
  const condition: Condition = {
    kind: "all",
    children: [rule.condition, ...known.filter((each) => leavesOf(each).some(({ fact }) => facts.has(fact)))],
  };
  if ((await solve(condition, exhaustively(leavesOf(condition), policy))) !== "none") return undefined;

  const unset = [...facts].find((fact) => fact.origin === "derived" && settableValues(fact, policy)?.length === 1);
  const misshapen = leaves.find(
    (leaf) =>
      !isGlob(leaf) && literalsOf(leaf).some((name) => NAME_FORMS[leaf.fact.name]?.test(name as string) === false),
  );
  if (misshapen)
    return 'an id is "namespace.name" ("functions.name" for a plain tool), and an MCP tool\'s key is "server/name"';
  if (unset) return `no rule changes "${unset.name}" from its default`;
  const isContradiction = (await solve(rule.condition, exhaustively(leaves, policy))) === "none";
  return isContradiction
    ? "its conditions cannot all hold at once"
    : `no tool in the phase "${phase.name}" can meet its conditions`;
}
