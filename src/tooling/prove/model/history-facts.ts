// Models core/engine/history/cells.ts and origins.ts: the value of a history fact in a call, and `notFrom`.
import { isTotal } from "../../../core/policy/history-facts";
import { EVERY_ITEM, pathsOf, type Fact, type HistoryDefinition } from "../../../core/policy/model";
import { NONE, toArray } from "../../../util/json";
import { select } from "../logic/cases";
import { and, any, bool, FALSE, ifElse, less, not, ONE, or, plus, TRUE, ZERO } from "../logic/formula";
import type { Bool, Num } from "../logic/formula";
import { comparable } from "../strings/functions";
import { equal, glob } from "../strings/relations";
import { term, type StringTerm } from "../strings/terms";
import { CAUSES } from "../unknown-causes";
import { ABSENT, constant, firstOf, isSet, ofList, ofNumber, orElse, textIs, type SymbolicJson } from "../values/json";
import { has, onlyIf, type SymbolicList } from "../values/lists";
import type { SymbolicDraft } from "./draft";
import { storedValue } from "./history";
import type { SymbolicTarget } from "./tool";

export interface SymbolicFactValue {
  readonly value: SymbolicJson;
  /** The fact is missing or malformed. In a call that makes it unknown, and elsewhere it is an error. */
  readonly isUnreadable: Bool;
}

/** Reads facts in one call. */
export interface CallReader {
  readonly draft: SymbolicDraft;
  readonly target: SymbolicTarget;
  read(fact: Fact): SymbolicFactValue;
}

/**
 * The sum of the numbers at a path with a `*`. It is exact for a list of one item. Under the approximation it is any
 * number, or unknown.
 */
function sumOfItems(input: Fact, { draft: { variables }, target }: CallReader): SymbolicFactValue {
  const [written] = pathsOf(input);
  const [, ...keys] = input.from![0]!;
  const given = target.call!.arguments;
  const item = keys.reduce((value, key) => {
    if (key !== EVERY_ITEM) return typeof key === "string" ? value.at(term(key)) : ABSENT;
    return firstOf(value.members(`sum ${written}`).map((member) => ({ when: isSet(member), value: member })));
  }, given);
  const name = `sum ${written} ${given.identity()}`;
  const isFree = variables.approximation(name, CAUSES.sumOfItems);
  return {
    value: ofNumber(ifElse(isFree, variables.variable(name, "real"), item.number())),
    isUnreadable: ifElse(isFree, variables.variable(name), not(item.is("number"))),
  };
}

/** What the call adds to a count or a sum. */
function amountOf({ value: input }: HistoryDefinition, reader: CallReader): { amount: Num; isUnknown: Bool } {
  if (!input) return { amount: ONE, isUnknown: FALSE };
  const hasItems = input.from?.[0]?.includes(EVERY_ITEM);
  const { value, isUnreadable } = hasItems ? sumOfItems(input, reader) : reader.read(input);
  const isUnknown = or(isUnreadable, less(value.number(), ZERO));
  return { amount: ifElse(isUnknown, ZERO, value.number()), isUnknown };
}

export function readHistoryFact(fact: Fact, reader: CallReader): SymbolicFactValue {
  const { draft, target } = reader;
  const definition = fact.history!;
  const { kind, calls, same, per } = definition;
  const cell = draft.inputs.history.cellOf(definition, draft.snapshot);
  const isUnknown = or(
    cell.isUnknown,
    ...[...same, ...toArray(per)].map((input) => reader.read(input).isUnreadable),
    per?.type === "string" ? textIs(reader.read(per).value.text(), "") : FALSE,
  );
  if (!isTotal(definition)) {
    const value = orElse(storedValue(cell), constant(fact.default ?? (kind === "gather" ? NONE : undefined)));
    return { value, isUnreadable: or(isUnknown, not(isSet(value))) };
  }
  // By the time of its result, the cell already counts the call.
  const includesCall = target.call!.result
    ? FALSE
    : select(target.tool!.origin.key, (key) => any(calls.map((pattern) => glob(key, term(pattern)))));
  const own = includesCall === FALSE ? { amount: ZERO, isUnknown: FALSE } : amountOf(definition, reader);
  return {
    value: ofNumber(plus(cell.total, ifElse(includesCall, own.amount, ZERO))),
    isUnreadable: or(isUnknown, and(includesCall, own.isUnknown)),
  };
}

/** Applies a fact's `notFrom` to the values that the fact has found. */
export function withoutOrigins(fact: Fact, found: SymbolicFactValue, reader: CallReader): SymbolicFactValue {
  const { history } = reader.draft.inputs;
  const hasWords = and(bool(fact.notFrom!.user), not(history.isAbsent));
  const isHost = (fact.history?.value ?? fact).read === "host";
  const origins = fact.notFrom!.facts.map((origin) => {
    const { value, isUnreadable } = reader.read(origin);
    const items: SymbolicList = origin.type === "string" ? (test) => select(value.text(), test) : value.items;
    return { value, isUnreadable, items: onlyIf(not(isUnreadable), items) };
  });
  const hasOrigin = (item: StringTerm): Bool => {
    const text = comparable(item);
    const isOfUser = or(
      has(onlyIf(hasWords, history.userValues.some), text),
      has(onlyIf(and(hasWords, bool(isHost)), history.userHosts.some), text),
    );
    const isOfFact = any(origins.map(({ items }) => items((other) => equal(comparable(other), text))));
    return and(not(equal(text, term())), or(isOfUser, isOfFact));
  };
  const left: SymbolicList = (test) => found.value.items((item) => and(test(item), not(hasOrigin(item))));
  const identity = (): string =>
    JSON.stringify([
      [found.value.identity(), hasWords.key, isHost],
      origins.map(({ value, isUnreadable }) => [value.identity(), isUnreadable.key]),
    ]);
  const hasUnknownOrigin = or(and(hasWords, history.hasGaps), ...origins.map(({ isUnreadable }) => isUnreadable));
  const hasItems = left(() => TRUE);
  return { value: ofList(left, identity), isUnreadable: or(found.isUnreadable, and(hasUnknownOrigin, hasItems)) };
}
