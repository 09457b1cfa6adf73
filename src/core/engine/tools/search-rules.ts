// Finds the part of a policy that decides about web search. callers-search.ts runs only that part.
import { EVENTS } from "../../policy/events";
import { isCallInput } from "../../policy/facts";
import { hintValues } from "../../policy/hints";
import {
  factsOf,
  factsReadBy,
  toolId,
  type Fact,
  type Leaf,
  type Phase,
  type Policy,
  type Rule,
  type ToolDefinition,
} from "../../policy/model";
import { Level, runsPerCall, VALUE_PREFIX } from "../../policy/terms";
import { evaluate, partiallyEvaluate } from "../evaluate/conditions";
import { isFixed } from "../facts/variance";
import { definedTools } from "./defined-tools";

/** The pack's value that is true while the caller's search is judged. The pack's rules say what follows from it. */
const IS_JUDGING = `${VALUE_PREFIX}base.webSearch.isCallers`;

/** The facts that say which tool a rule is about. No step changes them for a tool that a pack defines. */
const IDENTITY = /^tool\.(source|generated|server|key|id|name|rawName|namespace)\b/;

export interface SearchRules {
  readonly search: ToolDefinition;
  readonly isJudging: Fact;
  /** The derived facts of the step that depend on `isJudging`. */
  readonly derived: readonly Fact[];
  /** The step phases, with only the rules that set those facts, fail on them, or register the search. */
  readonly stepPhases: readonly Phase[];
  /** The phases after registration, with only the rules that could change the search. */
  readonly toolPhases: readonly Phase[];
  /** The facts that, with the toggles, settle the verdict. Undefined if a rule looks the tool up in the step. */
  readonly inputs: readonly Fact[] | undefined;
}

function withOnly(phases: readonly Phase[], test: (rule: Rule) => boolean): Phase[] {
  return phases.map((phase) => ({ ...phase, rules: phase.rules.filter(test) })).filter(({ rules }) => rules.length > 0);
}

/** The fact, and the facts that step phases set from it. A fact that is counted, or set from tools, is not followed. */
function withDependents(fact: Fact, phases: readonly Phase[]): Set<Fact | undefined> {
  const setters = new Set(
    phases.flatMap(({ scope, rules }) => rules.filter(({ event }) => scope === "step" && event.type === "setFact")),
  );
  const setOtherwise = new Set(
    phases.flatMap(({ rules }) => rules.map((rule) => !setters.has(rule) && rule.event.writes)),
  );
  const facts = new Set<Fact | undefined>([fact]);
  for (const rule of setters) {
    const { writes } = rule.event;
    if (!setOtherwise.has(writes) && factsReadBy(rule).some((each) => facts.has(each))) facts.add(writes);
  }
  return facts;
}

/** False for an event that does nothing to a synthetic tool, such as `tally`, or only to its description. */
function decidesTool({ event: { type, writes } }: Rule): boolean {
  if (type === "setFact") return writes!.level === Level.raw;
  return type === "fail" || (EVENTS[type].on === "tool" && type !== "append" && type !== "setAction");
}

/** The rules about tools and calls that could change the outcome of the search in some step. */
async function rulesAbout(search: ToolDefinition, policy: Policy): Promise<Set<Rule>> {
  const tool = definedTools(policy)[[...policy.tools.values()].indexOf(search)]!;
  const isKnown = ({ origin, name }: Fact): boolean => origin === "core" && IDENTITY.test(name);
  const isUnknown = (leaf: Leaf): boolean => !factsOf(leaf).every(isKnown);
  const rules = policy.phases.flatMap(({ scope, rules }) => {
    // Registration and calls run all of their rules, and any of those may fail to read a fact.
    if (scope === "offer" || runsPerCall(scope)) return rules;
    return scope === "tool" || scope === "entry" ? rules.filter(decidesTool) : [];
  });
  const results = await evaluate(
    rules.map(({ judged }) => partiallyEvaluate(judged, isUnknown)),
    (fact) => tool.read(fact),
  );
  return new Set(rules.filter((_, at) => results[at]!.holds));
}

function inputsOf(rules: readonly Rule[], policy: Policy): Fact[] | undefined {
  const read = [...new Set([...rules.flatMap(factsReadBy), ...hintValues(policy)])].filter(
    (fact) => !isCallInput(fact) && (fact.origin !== "core" || fact.level === Level.step),
  );
  const isLookedUp = (fact: Fact): boolean => fact.level > Level.server && fact.origin === "step" && !isFixed(fact);
  return read.some(isLookedUp) ? undefined : read.filter(({ level }) => level <= Level.server);
}

/** Undefined if the policy defines no web search whose name is the same in every step. */
export async function searchRulesOf(policy: Policy): Promise<SearchRules | undefined> {
  const { facts, tools, phases } = policy;
  const search = [...tools.values()].find(({ kind, namespaceFrom }) => kind === "webSearch" && !namespaceFrom);
  const isJudging = facts.get(IS_JUDGING);
  if (!search || !isJudging) return undefined;

  const changed = withDependents(isJudging, phases);
  const decidesOffer = (rule: Rule): boolean => {
    const { type, params, writes } = rule.event;
    if (type === "register") return (params.tools as string[]).map(toolId).includes(search.id);
    return type === "fail" ? factsReadBy(rule).some((fact) => changed.has(fact)) : changed.has(writes);
  };
  const stepPhases = withOnly(
    phases.filter(({ scope }) => scope === "step"),
    decidesOffer,
  );
  const aboutSearch = await rulesAbout(search, policy);
  return {
    search,
    isJudging,
    derived: [...changed].slice(1) as Fact[],
    stepPhases,
    toolPhases: withOnly(
      phases.filter(({ scope }) => scope === "tool" || scope === "entry"),
      (rule) => aboutSearch.has(rule),
    ),
    inputs: inputsOf([...stepPhases.flatMap(({ rules }) => rules), ...aboutSearch], policy),
  };
}
