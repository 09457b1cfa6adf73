// The symbolic history of a conversation: what the store could answer about the call that is being judged.
//
// The prover does not follow a conversation call by call. It takes any history, except those that contradict the
// definitions of the facts.
import once from "lodash/once";
import { CALLED_TOOLS_ROOT } from "../../../core/policy/fact-declaration";
import { isTotal } from "../../../core/policy/history-facts";
import { labelNames } from "../../../core/policy/label-roles";
import { pathsOf, type Fact, type HistoryDefinition, type Policy } from "../../../core/policy/model";
import type { PolicySnapshot } from "../../../core/policy/snapshot";
import { historyInputsKey } from "../../../runtime/planner/compare/changed-rules";
import { getOrInsert } from "../../../util/caches";
import { matchesGlob } from "../../../util/glob";
import { STRINGS } from "../../../util/validate";
import { and, any, atMost, bool, implies, less, not, ONE, or, variable, ZERO } from "../logic/formula";
import type { Bool, Num } from "../logic/formula";
import { glob } from "../strings/relations";
import { term } from "../strings/terms";
import { ofList, type SymbolicJson } from "../values/json";
import { symbolicDocument, type JsonVariable, type JsonVariableOptions } from "../values/json-variable";
import { joined, ListVariable, onlyIf } from "../values/lists";
import { fitsEnum } from "./read-path";

/** The stored value that one history fact reads. */
export interface SymbolicCell {
  readonly definition: HistoryDefinition;
  /** A key for the values and rules that the definition's inputs depend on. */
  readonly inputsKey: string;
  readonly isUnknown: Bool;
  /** For a count or a sum: what the earlier calls add up to. */
  readonly total: Num;
  /** For any other fact: an object whose key `value` is set if there has been a result. */
  readonly stored: JsonVariable;
}

export const storedValue = ({ stored }: SymbolicCell): SymbolicJson => stored.at(term("value"));

const inputKey = (input: Fact | undefined): string =>
  JSON.stringify(input ? [input.from ? pathsOf(input) : input.name, input.default, input.where, input.enum] : null);

/** True if `outer` certainly reads each call that `inner` reads. */
function readsAllCallsOf(outer: HistoryDefinition, inner: HistoryDefinition): boolean {
  const covers = (wide: string, narrow: string): boolean =>
    wide === narrow || (!wide.includes("?") && matchesGlob(narrow, wide));
  return (
    inner.calls.every((narrow) => outer.calls.some((wide) => covers(wide, narrow))) &&
    outer.same.every(({ name }) => inner.same.some((input) => input.name === name)) &&
    inputKey(outer.per) === inputKey(inner.per) &&
    (inner.withinMs ?? Infinity) <= (outer.withinMs ?? Infinity)
  );
}

/** What the total of some calls says about the total of more calls. */
function relation(inner: SymbolicCell, outer: SymbolicCell): Bool[] {
  const [part, whole] = [inner.definition, outer.definition];
  if (!isTotal(part) || !isTotal(whole) || inner.inputsKey !== outer.inputsKey || !readsAllCallsOf(whole, part))
    return [];
  if (inputKey(part.value) === inputKey(whole.value) && part.value?.read === whole.value?.read)
    return [atMost(inner.total, outer.total), implies(inner.isUnknown, outer.isUnknown)];
  return whole.kind === "count" ? [implies(less(ZERO, inner.total), atMost(ONE, outer.total))] : [];
}

export class SymbolicHistory {
  /** The call is judged with no history, as by `plan.authorize`. */
  readonly isAbsent = variable("boolean");
  /** The `calledTools` that a call adds to those of the step. */
  readonly calledTools: JsonVariable;
  /** Each label that a rule can add. A label that is certain is also possible. */
  readonly labels: ReadonlyMap<string, { readonly isCertain: Bool; readonly isPossible: Bool }>;
  /** The values that the user's messages hold, in the form in which `notFrom` compares values. */
  readonly userValues: ListVariable;
  /** The hosts of the URLs in the user's messages. */
  readonly userHosts: ListVariable;
  /** Some of the user's messages were too large to keep. */
  readonly hasGaps = variable("boolean");
  readonly certainLabels = once(() => this.#labelList("isCertain"));
  readonly possibleLabels = once(() => this.#labelList("isPossible"));
  /** The constraints between the cells that have been read so far. */
  readonly axioms: Bool[] = [];
  readonly #cells = new Map<string, SymbolicCell>();

  constructor(
    policies: readonly Policy[],
    private readonly step: SymbolicJson,
    private readonly options: JsonVariableOptions,
  ) {
    this.calledTools = symbolicDocument({ properties: { calledTools: STRINGS } }, options);
    this.userValues = new ListVariable(options.probe, "some_value");
    this.userHosts = new ListVariable(options.probe, "example.net");
    this.labels = new Map(
      labelNames(...policies).map((name) => {
        const isCertain = variable("boolean");
        return [name, { isCertain, isPossible: or(isCertain, variable("boolean")) }];
      }),
    );
  }

  #labelList(state: "isCertain" | "isPossible"): SymbolicJson {
    return ofList((test) => any([...this.labels].map(([name, label]) => and(label[state], test(term(name))))));
  }

  /** That each cell which the formula has read is known. An example is clearer if these hold. */
  get knownParts(): Bool[] {
    const isRead = this.#cells.size + this.labels.size > 0;
    return isRead ? [this.isAbsent, ...[...this.#cells.values()].map(({ isUnknown }) => isUnknown)].map(not) : [];
  }

  /** The cell of a history fact, if the formula has read it. */
  findCell(definition: HistoryDefinition, snapshot: PolicySnapshot): SymbolicCell | undefined {
    return this.#cells.get(definition.id + historyInputsKey(definition, snapshot));
  }

  /** Facts share a cell if their definitions are equal, whatever their names, and in either policy of a diff. */
  cellOf(definition: HistoryDefinition, snapshot: PolicySnapshot): SymbolicCell {
    const inputsKey = historyInputsKey(definition, snapshot);
    return getOrInsert(this.#cells, definition.id + inputsKey, () => {
      const { kind, value: input } = definition;
      const value = isTotal(definition) ? {} : input!.type === "string[]" ? STRINGS : { type: input!.type };
      const cell = {
        definition,
        inputsKey,
        isUnknown: or(this.isAbsent, variable("boolean")),
        total: variable(kind === "count" ? "natural" : "real"),
        stored: symbolicDocument({ properties: { value } }, this.options),
      };
      const others = [...this.#cells.values()];
      this.axioms.push(
        ...this.#constraintsOn(cell),
        ...others.flatMap((other) => [...relation(cell, other), ...relation(other, cell)]),
      );
      return cell;
    });
  }

  #constraintsOn(cell: SymbolicCell): Bool[] {
    const { kind, calls, value: input, same, per, withinMs } = cell.definition;
    const lists = [this.step, this.calledTools].map((each) => each.at(term(CALLED_TOOLS_ROOT)));
    const calledTools = joined(...lists.map((list) => onlyIf(list.is("array"), list.items)));
    const hasRun = calledTools((key) => any(calls.map((pattern) => glob(key, term(pattern)))));
    if (!isTotal(cell.definition)) {
      const hasResult = storedValue(cell).is(input!.type === "string[]" ? "array" : input!.type);
      return [implies(hasResult, and(hasRun, fitsEnum(storedValue(cell), input!)))];
    }
    const countsEveryCall = kind === "count" && same.length === 0 && !per && withinMs === undefined;
    return [
      atMost(ZERO, cell.total),
      implies(less(ZERO, cell.total), or(bool(per !== undefined), hasRun)),
      implies(and(bool(countsEveryCall), hasRun), or(cell.isUnknown, atMost(ONE, cell.total))),
    ];
  }
}
