// Each thing that can leave a proof `unknown`, with the step that an author can take about it.
import { readsAction } from "../../core/policy/facts";
import { factsOf, EVERY_ITEM, withInputs, type Fact, type Leaf, type Rule } from "../../core/policy/model";
import { baseOf, isPartial } from "../../core/policy/operators";
import { quote } from "../../util/text";

export interface UnknownCause {
  /** A clause that says what the prover could not decide. */
  readonly reason: string;
  /** What the real planner said. */
  readonly detail?: string;
  /** Sentences that say what to change. */
  readonly advice: string;
  /** Selects the rules that are concerned, whatever their conditions. */
  readonly isRule?: (rule: Rule) => boolean;
  /** Selects the comparisons that are concerned. */
  readonly isLeaf?: (leaf: Leaf) => boolean;
}

const readsFact =
  (test: (fact: Fact) => boolean) =>
  (leaf: Leaf): boolean =>
    [...withInputs(factsOf(leaf))].some(test);
const reads = (...names: string[]): ((leaf: Leaf) => boolean) => readsFact(({ name }) => names.includes(name));
const patches =
  (...keys: string[]) =>
  ({ event }: Rule): boolean =>
    event.type === "patch" && keys.some((key) => key in event.params);

const isMatch = (operator: string): boolean => /glob|regex/.test(operator);
const matchesInput = ({ operator, fact }: Leaf): boolean => isMatch(operator) && fact.origin === "step";
const readsName = reads(
  ...["id", "name", "namespace", "codeName", "identifier", "names", "nameSymbols"].map((part) => `tool.${part}`),
);

const USE_KEY = "Compare tool.key, tool.server or tool.rawName instead, in both the rule and the invariant.";
const USE_SAME = "Make the very same comparison in the rule and in the invariant.";
const USE_CALL_RULE = 'If a schema is meant to enforce the claim, add a call rule or a "bind" that enforces it too.';
const USE_OWN_FACTS =
  "Enforce the claim with a rule that reads only the step and the tool's own facts, such as tool.key.";

/** Other tools decide something that a rule sets, or that the named facts hold. */
export function otherTools(reason: string, facts: readonly string[], rule?: Rule): UnknownCause {
  return { reason, advice: USE_OWN_FACTS, isLeaf: reads(...facts), isRule: ({ name }) => name === rule?.name };
}

export function definitionText(fact: string): UnknownCause {
  return {
    reason: `${fact} depends on the exact text of a tool's definition`,
    advice: `${USE_SAME} Or select the tools by tool.key.`,
    isLeaf: reads(fact),
  };
}

export function noModel(kind: "reading" | "operator" | "fact", name: string): UnknownCause {
  const isLeaf = {
    reading: readsFact(({ read }) => read === name),
    operator: ({ operator }: Leaf) => name.startsWith(operator),
    fact: reads(name),
  }[kind];
  const advice = kind === "fact" ? "Compare another fact, or check the claim with a policy test." : USE_SAME;
  return { reason: `the prover has no model for the ${kind} ${quote(name)}`, advice, isLeaf };
}

export function failedPlan(message: string): UnknownCause {
  return {
    reason: "planning failed on the solver's step",
    detail: message.replace(/\s+/g, " "),
    advice: 'Declare the facts that read this part of the step with a type and an "enum" that fit it.',
  };
}

export function invalidArguments(message: string): UnknownCause {
  return {
    reason: "the prover does not model schemas, and the solver's call was not valid",
    detail: message,
    advice: USE_CALL_RULE,
    isRule: patches("parameters"),
  };
}

export const CAUSES = {
  renamed: {
    reason: "an MCP tool's name may be shortened, hashed or based on its app's name, while its tool.key never changes",
    advice: USE_KEY,
    isLeaf: readsName,
  },
  wireName: {
    reason: "a tool is also known by the name that is sent to the provider",
    advice: USE_KEY,
    isLeaf: reads("tool.names"),
  },
  nameInApp: {
    reason: "a locked rule also matches the name that a tool would have in an app",
    advice: USE_KEY,
    isLeaf: readsName,
  },
  toggleSpelling: {
    reason: "a toggle's entry may match another spelling of a tool's name",
    advice: 'Write the entry of "deny" or "ask" as a key, "server/name", and compare tool.key in the invariant.',
    isLeaf: reads("tool.deniedAs", "tool.askedAs"),
  },
  unusableSchema: {
    reason: "a tool may be dropped because its schema is unusable",
    advice: USE_OWN_FACTS,
    isLeaf: reads("tool.status"),
  },
  openPatch: {
    reason: "a patch gets the names of parameters from a fact",
    advice: "Write the names of the parameters in the rule itself.",
    isRule: ({ event }) => event.expressions.has("omitParameters") || event.expressions.has("parameters"),
  },
  editedArguments: {
    reason: "a * takes every argument, and rules bind or omit some of them",
    advice: 'List the arguments by name under "gather".',
    isLeaf: readsFact(({ from = [] }) => from.some((path) => path[1] === EVERY_ITEM)),
  },
  keyAsIndex: {
    reason: "a key that a fact fills in may be an index into a list",
    advice: "Write the key in the path itself, or read the same fact in the rule and in the invariant.",
    isLeaf: readsFact(({ from = [] }) => from.flat().some((key) => typeof key !== "string")),
  },
  listOrder: {
    reason: "a list is read only until the result is certain, so an invalid item may go unnoticed",
    advice: "Make the comparison in a rule that denies or asks, where an invalid item always makes the rule fire.",
    isLeaf: ({ operator }) => isPartial(operator) && /some|every/.test(operator),
  },
  rounding: {
    reason: "a sum of fractions is rounded",
    advice: 'Add whole numbers, such as cents or a fact that is read as "count".',
    isRule: ({ event }) => event.type === "tally",
  },
  sumOfItems: {
    reason: "the prover does not add up the numbers in a list",
    advice: "Compare the same sum in the rule and in the invariant.",
    isLeaf: readsFact(({ history }) => history?.kind === "sum"),
  },
  itemsAsText: {
    reason: "the prover cannot tell which texts the numbers in a list give",
    advice: 'Compare a fact with "read": "text" in both the rule and the invariant.',
    isLeaf: readsFact(({ read, type }) => read === "text" && type === "string[]"),
  },
  origins: {
    reason: 'the prover cannot tell which spellings of a value "notFrom" takes to be equal',
    advice: 'Compare a fact with the same "notFrom" in both the rule and the invariant.',
    isLeaf: readsFact(({ notFrom }) => notFrom !== undefined),
  },
  host: {
    reason: "the prover cannot tell what a pattern on a URL implies about its host",
    advice: 'Compare a fact with "read": "host" in both the rule and the invariant.',
    isLeaf: (leaf) => leaf.fact.read === "host" || matchesInput(leaf),
  },
  folder: {
    reason: 'the prover cannot tell what other comparisons of a path or a folder imply about "under"',
    advice: 'Use "under" in both the rule and the invariant, with literal folders or with the same fact as the folder.',
    isLeaf: (leaf) => baseOf(leaf.operator) === "under" || matchesInput(leaf),
  },
  openPattern: {
    reason: "a pattern comes from a fact, so the prover cannot tell what else it matches",
    advice: `${USE_SAME} Or write the patterns in the policy.`,
    isLeaf: ({ operator, other }) => other !== undefined && isMatch(operator),
  },
  largePattern: {
    reason: "some patterns are too complex to compare with each other",
    advice: `${USE_SAME} Or shorten counted repeats such as .{30}.`,
    isLeaf: ({ operator }) => isMatch(operator),
  },
  script: {
    reason: "the prover does not read shell scripts, so it relates only command patterns that start alike",
    advice: 'Use the same operator and patterns, such as "runs" with "git push", in both the rule and the invariant.',
    isLeaf: ({ operator }) => /runs/i.test(baseOf(operator)),
  },
  action: {
    reason: "the prover cannot tell which paths and hosts a call's arguments give its action",
    advice: "Compare the same fact of the action, such as action.writes, in both the rule and the invariant.",
    isLeaf: readsFact(readsAction),
    isRule: ({ event }) => event.type === "setAction",
  },
  strings: { reason: "the solver could neither satisfy nor rule out some comparisons of strings", advice: USE_SAME },
} satisfies Record<string, UnknownCause>;

/** What may be at fault if an example that needs no approximation does not replay, and the replay does not say why. */
export const SUSPECTS: readonly UnknownCause[] = [
  CAUSES.origins,
  CAUSES.script,
  CAUSES.action,
  {
    reason: "the prover cannot tell which text a number gives",
    advice: CAUSES.itemsAsText.advice,
    isLeaf: readsFact(({ read, slot }) => read === "text" && slot >= 0),
  },
  {
    reason: "a fingerprint is a hash, and the prover cannot make a tool that has a given one",
    advice: `${USE_SAME} Or select the tools by tool.key.`,
    isLeaf: reads("tool.fingerprint", "tool.fullFingerprint", "tool.serverFingerprint"),
  },
  {
    reason: "the prover cannot relate a path with a * to another path or a count on the same list",
    advice: "Read the same path, in the same way, in the rule and in the invariant.",
    isLeaf: readsFact(({ from = [] }) => from.flat().includes(EVERY_ITEM)),
  },
  {
    reason: "the prover does not model schemas",
    advice: USE_CALL_RULE,
    isRule: patches("parameters"),
  },
];

export const NO_SUSPECT: UnknownCause = {
  reason: "the result may depend on a schema, the hash behind a percent, or another tool's name",
  advice: `Add a rule that denies with the very conditions of the invariant, or check the claim with a policy test.`,
};
