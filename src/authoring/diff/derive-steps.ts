import { overlay, type JsonObject } from "../../common/json";
import { isHint } from "../../policy/hints";
import { factsReadBy, leavesOf, type Fact, type Leaf, type Policy, type Rule } from "../../policy/model";
import { Level, type Value } from "../../policy/terms";
import type { Release } from "../../policy/store";
import { candidatesFor, isGlob } from "../candidates";
import { solve, type Assignment } from "../solver";
import type { ChangedRule } from "./changed-rules";
import { HINTS, SampleTools } from "./sample-tools";
import { isWritable, stepWith } from "./write-facts";

const MOST_COMBINATIONS = 128;
export const MOST_STEPS = 3_000;

/** The settings that change what every other rule leads to, as the packs list them. */
function settingsOf(policies: readonly Policy[]): JsonObject[] {
  const manifests = policies.flatMap(({ layers }) =>
    layers.map(({ documents }) => documents[0]!.value as { diffSteps?: JsonObject[] }),
  );
  return [{}, ...manifests.flatMap(({ diffSteps = [] }) => diffSteps)];
}

export interface Derived {
  /** Each is laid over one of `tools`. */
  readonly steps: readonly JsonObject[];
  readonly tools: readonly JsonObject[];
  readonly varied: readonly string[];
  /** Facts that changed rules read and that no step can simply set, and names that got no sample tool. */
  readonly notVaried: readonly string[];
  readonly isTruncated: boolean;
}

/** The rule, and those that set the derived facts that it reads. */
function withSetters(rule: Rule, policy: Policy): Rule[] {
  const rules = new Set([rule]);
  for (const member of rules) {
    const reads = factsReadBy(member);
    for (const other of policy.rules.values())
      if (other.event.writes && reads.includes(other.event.writes)) rules.add(other);
  }
  return [...rules];
}

/** For a fact that is compared with a tool's names: values that fit a sample tool. */
function fittingSamples(fact: Fact, leaves: readonly Leaf[], servers: readonly string[]): Value[] {
  const pairs = leaves.filter((leaf) => leaf.other === fact && leaf.fact.level > Level.step && !fact.enum);
  const names = servers
    .flatMap((server) => [server, `mcp__${server}`, `${server}/example_write`, `mcp__${server}.example_write`])
    .concat("example_write");
  if (pairs.length === 0) return [];
  return fact.type === "string[]"
    ? [names, ...(pairs.some(isGlob) ? [["*"]] : [])]
    : fact.type === "string"
      ? names.slice(0, 4)
      : [];
}

/** Every combination if there are few. Otherwise one that fires each rule, and each single change to that. */
async function assignments(
  rules: readonly Rule[],
  domains: ReadonlyMap<Fact, readonly Value[]>,
): Promise<Assignment[]> {
  if ([...domains.values()].reduce((count, values) => count * values.length, 1) <= MOST_COMBINATIONS) {
    return [...domains].reduce<Assignment[]>(
      (all, [fact, values]) => values.flatMap((value) => all.map((each) => new Map([...each, [fact, value]]))),
      [new Map()],
    );
  }
  const witnesses: Assignment[] = [];
  for (const rule of rules) {
    const found = await solve(rule.condition, { valuesOf: (fact) => domains.get(fact) });
    if (typeof found === "object")
      witnesses.push(new Map([...found, ...(witnesses[0] ?? [])]), new Map([...(witnesses[0] ?? []), ...found]));
  }
  const centre = witnesses[0] ?? new Map<Fact, Value>();
  return [
    ...witnesses,
    ...[...domains].flatMap(([fact, values]) => values.map((value) => new Map([...centre, [fact, value]]))),
  ];
}

/** Makes up steps from the facts that the changed rules read. */
export async function deriveSteps(changed: readonly ChangedRule[], sides: readonly Release[]): Promise<Derived> {
  const policies = sides.map(({ policy }) => policy);
  const authored = policies.flatMap((policy) => [...policy.rules.values()].filter(({ place }) => !place.layer.shipped));
  const named = [...changed.map(({ rule }) => rule), ...authored];
  const samples = new SampleTools(
    policies,
    named,
    sides.flatMap(({ toggles }) => [...toggles.deny, ...(toggles.ask ?? [])]),
  );
  const { servers } = samples;
  // Both versions' literals count, so that the values between an old and a new limit are tried.
  const leaves = policies.flatMap((policy) => [...policy.rules.values()].flatMap((rule) => leavesOf(rule.condition)));
  const valuesOf = (fact: Fact): Value[] => {
    const same = (other: Fact | undefined): Fact | undefined =>
      other?.name === fact.name && other.type === fact.type ? fact : other;
    const about = leaves.map((leaf) => ({ ...leaf, fact: same(leaf.fact)!, other: same(leaf.other) }));
    return [...candidatesFor(fact, about), ...fittingSamples(fact, about, servers)];
  };
  const write = (assignment: Assignment, policy: Policy): unknown =>
    [...assignment]
      .filter(([fact, value]) => value !== fact.default || fact.read === "count")
      .sort(([a], [b]) => Number(b.read === "present") - Number(a.read === "present"))
      .reduce<unknown>((step, [fact, value]) => overlay(step, stepWith(fact, value, policy, servers)), {});

  const required = (policy: Policy): Fact[] =>
    [...policy.facts.values()].filter(
      (fact) => fact.default === undefined && isWritable(fact) && fact.from!.length === 1,
    );
  const base = policies
    .map((policy) => write(new Map(required(policy).map((fact) => [fact, valuesOf(fact).at(-1) ?? {}])), policy))
    .reduce(overlay, { environments: [{ id: "local" }] });

  const read = new Set<Fact>();
  const queues: unknown[][] = [];
  for (const { rule, policy } of changed) {
    // An author's other rules may hide a change, or be what it uncovers, so their facts vary too.
    const rules = [
      ...withSetters(rule, policy),
      ...authored
        .filter((other) => other !== rule && other.phase === rule.phase && policy.rules.get(other.name) === other)
        .slice(0, 20),
    ];
    const facts = [...new Set(rules.flatMap(factsReadBy))];
    withSetters(rule, policy)
      .flatMap(factsReadBy)
      .forEach((fact) => read.add(fact));
    const domains = new Map(
      facts.filter((fact) => isWritable(fact) && fact.type !== "object").map((fact) => [fact, valuesOf(fact)]),
    );
    queues.push((await assignments(rules, domains)).map((assignment) => write(assignment, policy)));
  }

  // Taking one from each rule in turn keeps the limit from starving the last rules.
  const longest = Math.max(1, ...queues.map((queue) => queue.length));
  const variations = Array.from({ length: longest }, (_, index) =>
    queues.flatMap((queue) => queue[index] ?? []),
  ).flat();
  const steps = [{}, ...variations].flatMap((variation) =>
    settingsOf(policies).map((setting) => [base, setting, variation].reduce(overlay) as JsonObject),
  );
  const distinct = [...new Map([...steps, {}].map((step) => [JSON.stringify(step), step])).values()];
  const readsHints = named.some((rule) => factsReadBy(rule).some(isHint));
  const tools = (readsHints ? Object.values(HINTS) : [{}]).map((hints) => samples.step(hints));
  const names = (facts: Fact[]): string[] => [...new Set(facts.map(({ name }) => name))].sort();
  const room = Math.floor(MOST_STEPS / tools.length);
  return {
    steps: distinct.slice(0, room),
    tools,
    varied: names([...read].filter(isWritable)),
    notVaried: [...names([...read].filter((fact) => fact.origin === "step" && !isWritable(fact))), ...samples.omitted],
    isTruncated: distinct.length > room,
  };
}
