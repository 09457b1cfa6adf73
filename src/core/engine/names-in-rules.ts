// Lists the names by which a policy may pick out a tool or a parameter. A host that cannot list a server's tools plans
// a tool for each of these names, to learn whether the policy could limit any tool of that server.
import { SpecplanError } from "../../util/errors";
import { toArray } from "../../util/json";
import { readsCalledTools } from "../policy/facts";
import { factsOf, leavesOf, type Fact, type Rule } from "../policy/model";
import { baseOf } from "../policy/operators";
import { Level } from "../policy/terms";
import type { PlanDraft } from "./draft";
import type { NamesInRules } from "./result";
import { STEP } from "./tools/offered-tool";

const isOfTool = ({ level, perCall }: Fact): boolean => level > Level.server || perCall === true;

const distinctTexts = (values: unknown[]): string[] => [
  ...new Set(values.flatMap(toArray).filter((value) => typeof value === "string")),
];

/** The parameters that the rule binds, omits or patches. */
function editedParameters({ event: { type, params } }: Rule): unknown[] {
  return type === "bind" ? [params.name] : [params.omitParameters, Object.keys(params.parameters ?? {})];
}

export function namesInRules({ policy, toggles, facts }: PlanDraft): NamesInRules {
  const valuesOf = (fact: Fact): unknown[] => {
    try {
      return (fact.level === Level.server ? facts.servers : [STEP]).flatMap((target) => facts.read(fact, target));
    } catch (error) {
      // A rule that needed this fact would have failed the plan.
      if (error instanceof SpecplanError) return [];
      throw error;
    }
  };
  const textsOf = (compared: readonly Fact[]): unknown[] =>
    [...new Set(compared.flatMap((fact) => [fact, fact.matches ?? []].flat()))]
      .filter((fact) => !isOfTool(fact) && fact.type.startsWith("string"))
      .flatMap(valuesOf);
  const rules = [...policy.rules.values()];
  const allLeaves = rules.flatMap(({ condition }) => leavesOf(condition));
  const leaves = allLeaves.filter((leaf) => factsOf(leaf).some(isOfTool));
  const historyLeaves = allLeaves.filter((leaf) => factsOf(leaf).some(readsCalledTools));
  const serverLeaves = allLeaves.filter((leaf) => factsOf(leaf).some(({ name }) => name === "tool.server"));
  const ownLeaves = leaves.filter(({ place }) => !place.layer.shipped);
  const edits = rules.filter(({ event }) => event.type === "bind" || event.type === "patch");
  const compared = [...leaves.flatMap(factsOf), ...edits.flatMap(({ event }) => event.reads)];
  const tracked = [...policy.facts.values()].flatMap(({ history }) => history?.calls ?? []);
  const names = [
    ...tracked,
    ...toggles.deny,
    ...(toggles.ask ?? []),
    ...ownLeaves.map(({ value }) => value),
    ...edits.flatMap(editedParameters),
    ...textsOf(compared),
  ];
  return {
    names: distinctTexts(names),
    servers: distinctTexts(serverLeaves.flatMap((leaf) => [leaf.value, ...textsOf(factsOf(leaf))])),
    inHistory: distinctTexts([...historyLeaves.flatMap((leaf) => [leaf.value, ...textsOf(factsOf(leaf))]), ...tracked]),
    hasRegex: ownLeaves.some(({ fact, operator }) => !fact.perCall && ["regex", "iglob"].includes(baseOf(operator))),
  };
}
