// Connects one call to the cells of the history: which cell a fact reads, and what the call or its result adds.
import Big from "big.js";
import { formatDuration } from "../../../util/duration";
import { digest } from "../../../util/hash";
import { matchesAny } from "../../../util/glob";
import { NONE, toArray } from "../../../util/json";
import { quote } from "../../../util/text";
import { isTotal } from "../../policy/history-facts";
import type { Fact, HistoryDefinition } from "../../policy/model";
import type { Value } from "../../policy/terms";
import { UNKNOWN } from "../evaluate/conditions";
import { trackerOf } from "./tracked-facts";
import type { CallEffects, CellAddress, CellValue, ResultEffects, UnknownCause } from "./types";

const KEY_LENGTH = 32;

const CAUSES: Readonly<Record<UnknownCause, string>> = {
  untracked: "an earlier call was not recorded for this fact",
  unreadable: "an earlier call had a value that was missing, invalid, too large or withheld",
};

/** The value of a history fact in one call. */
export interface HistoryValue {
  readonly value: Value;
  /** How the value came about, or why it is unknown. */
  readonly note: string;
  /** True if the value is unknown because the history lacks a call that the host knows of. */
  readonly isLost?: boolean;
}

/** Lower case alone keeps some spellings apart, such as `ß` and `SS`, or the two forms of the Greek sigma. */
const withoutCase = (text: string): string => text.toLowerCase().toUpperCase().toLowerCase();

export const unknownBecause = (note: string): HistoryValue => ({ value: UNKNOWN, note });

export class CallCells {
  /** @param read Gives a fact's value in the call. */
  constructor(
    private readonly toolKey: string,
    private readonly read: (fact: Fact) => Value,
  ) {}

  /**
   * The cell that the call reads and adds to. If an input of `same` or `per` has no value, gives that input instead.
   */
  addressOf(definition: HistoryDefinition): CellAddress | { readonly missing: Fact } {
    const { id, kind, same, per, withinMs } = definition;
    const missing = [...same, ...toArray(per)].find((input) => this.#lacks(input, input === per));
    if (missing) return { missing };
    // A total errs towards counting two spellings together, and a result towards keeping them apart.
    const ofSame = same
      .map((input) => (this.read(input) as string).trim())
      .map((text) => (isTotal(definition) ? withoutCase(text) : text));
    const key = digest(JSON.stringify([id, ofSame, per && `${this.read(per) as string | number}`]), KEY_LENGTH);
    return { key, kind, tracker: trackerOf(definition), withinMs, isShared: per !== undefined };
  }

  #lacks(input: Fact, mustHaveText: boolean): boolean {
    const value = this.read(input);
    return value === UNKNOWN || (mustHaveText && value === "");
  }

  /** What the call adds to a count or a sum. Null if that is unknown, or negative. */
  #amountOf({ value: input }: HistoryDefinition): string | null {
    if (!input) return "1";
    const amounts = toArray<unknown>(this.read(input));
    if (!amounts.every((amount) => typeof amount === "number" && amount >= 0)) return null;
    return amounts.reduce<Big>((sum, amount) => sum.plus(amount as number), new Big(0)).toString();
  }

  #cellsOf(definitions: readonly HistoryDefinition[]): (readonly [HistoryDefinition, CellAddress])[] {
    return definitions.flatMap((definition) => {
      const cell = this.addressOf(definition);
      return "missing" in cell ? [] : [[definition, cell] as const];
    });
  }

  amounts(definitions: readonly HistoryDefinition[]): CallEffects["amounts"] {
    return this.#cellsOf(definitions.filter(isTotal)).map(([each, cell]) => ({ cell, amount: this.#amountOf(each) }));
  }

  /** @param isWithheld A result that the policy withholds gives only unknown values, so that it vouches for nothing. */
  values(definitions: readonly HistoryDefinition[], isWithheld: boolean): ResultEffects["values"] {
    return this.#cellsOf(definitions.filter((each) => !isTotal(each))).map(([definition, cell]) => {
      const value = isWithheld ? UNKNOWN : this.read(definition.value!);
      return { cell, value: value === UNKNOWN ? null : value };
    });
  }

  /**
   * The fact's value, given what its cell holds.
   *
   * @param lostTools The tools that have run, or may have, though the history has no call to them.
   * @param isBooked True if the cell already counts this call.
   */
  valueOf(fact: Fact, stored: CellValue, lostTools: readonly string[], isBooked: boolean): HistoryValue {
    const definition = fact.history!;
    if (stored.unknown) return unknownBecause(CAUSES[stored.unknown]);
    const { kind, calls } = definition;
    // A result that the history has is later than any call that it has lost.
    const hasLatest = kind === "latest" && stored.value !== undefined;
    const lost = hasLatest ? undefined : lostTools.find((key) => matchesAny(key, calls));
    if (lost) return { ...unknownBecause(`the history lacks the earlier calls to ${quote(lost)}`), isLost: true };
    if (isTotal(definition)) return this.#total(definition, (stored.value ?? "0") as string, isBooked);

    const results = `of ${calls.join(", ")}${this.#scopeText(definition)}`;
    if (stored.value !== undefined)
      return { value: stored.value, note: `from ${hasLatest ? "the latest result" : "the results"} ${results}` };
    return { value: fact.default ?? (kind === "gather" ? NONE : UNKNOWN), note: `there is no result ${results}` };
  }

  #total(definition: HistoryDefinition, earlier: string, isBooked: boolean): HistoryValue {
    const includesCall = !isBooked && matchesAny(this.toolKey, definition.calls);
    const amount = includesCall ? this.#amountOf(definition) : "0";
    if (amount === null) return unknownBecause(`${definition.value!.name} is missing, negative or not a number`);
    const value = Number(new Big(earlier).plus(amount).toString());
    if (!Number.isFinite(value)) return unknownBecause("the sum is too large");
    const ofCall = includesCall ? `, and ${amount} from this call` : "";
    return {
      value,
      note: `${earlier} from calls to ${definition.calls.join(", ")}${this.#scopeText(definition)}${ofCall}`,
    };
  }

  #scopeText({ same, per, withinMs }: HistoryDefinition): string {
    const inputs = [...same, ...toArray(per)].map((input) => `${input.name} = ${quote(this.read(input))}`);
    const window = withinMs === undefined ? "" : ` in the last ${formatDuration(withinMs)}`;
    return `${inputs.length > 0 ? ` with ${inputs.join(" and ")}` : ""}${window}`;
  }
}
