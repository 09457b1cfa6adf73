// The operators that cache keys are computed with. They are the policy's own operators, but search a long list through
// an index. A scan would make an allow-list of N entries cost N comparisons for each tool.
import { getOrInsert } from "../../../../util/caches";
import { GlobSet, matchesAny } from "../../../../util/glob";
import { comparator, createEngine, type Comparator } from "../../../policy/operators";
import { isLongList } from "../../facts/long-list";

type List = readonly unknown[];

// A list that is the value of a fact or a rule is never changed, so its index can live as long as the list does.
const itemSets = new WeakMap<List, ReadonlySet<unknown>>();
const globSets = new WeakMap<List, GlobSet>();

function has(list: List, item: unknown): boolean {
  const items = isLongList(list) ? getOrInsert(itemSets, list, () => new Set(list)) : undefined;
  return items ? items.has(item) : list.includes(item);
}

function matches(text: string, globs: string | readonly string[]): boolean {
  if (typeof globs === "string" || !isLongList(globs)) return matchesAny(text, globs);
  return getOrInsert(globSets, globs, () => new GlobSet(globs)).matching(text).size > 0;
}

const engine = createEngine();
engine.addOperator<unknown, List>("in", (item, list) => has(list, item));
engine.addOperator<unknown, List>("notIn", (item, list) => !has(list, item));
engine.addOperator<List, unknown>("contains", has);
engine.addOperator<List, unknown>("doesNotContain", (list, item) => !has(list, item));
engine.addOperator("glob", matches);

/** Other ways to write those operators. The library runs a prefix such as `someValue:` as a scan. */
const SYNONYMS = Object.entries({
  "someValue:equal": "in",
  "everyValue:notEqual": "notIn",
  "someValue:glob": "glob",
  "everyValue:not:glob": "not:glob",
  "someFact:equal": "contains",
  "everyFact:notEqual": "doesNotContain",
  "someFact:swap:glob": "swap:glob",
});

export function indexedComparator(operator: string): Comparator {
  const [synonym, indexed] = SYNONYMS.find(([ending]) => operator.endsWith(ending)) ?? ["", ""];
  return comparator(operator.replace(synonym, indexed), engine);
}
