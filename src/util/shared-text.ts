import { getOrInsert, SmallCache } from "./caches";
import { cutToBytes, jsonBytes } from "./text";

/** A text that many tools share, such as a server's instructions. It is cut and measured once for all of them. */
export class SharedText {
  readonly text: string;
  readonly isBlank: boolean;
  readonly #cuts = new SmallCache<SharedText>();
  #jsonBytes: number | undefined;

  constructor(text: string) {
    this.text = text.toWellFormed();
    this.isBlank = text.trim() === "";
  }

  cut(bytes: number): SharedText {
    if (this.text.length * 3 <= bytes) return this;
    return getOrInsert(this.#cuts, `${bytes}`, () => new SharedText(cutToBytes(this.text, bytes)));
  }

  get jsonBytes(): number {
    return (this.#jsonBytes ??= jsonBytes(this.text));
  }
}
