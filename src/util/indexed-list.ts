import { GlobSet } from "./glob";

const LONG = 16;

export function isLongList(value: unknown): value is readonly unknown[] {
  return Array.isArray(value) && value.length > LONG;
}

/** A list that is searched many times, and never changed. It finds an item, or a glob that fits, without a scan. */
export class IndexedList extends Array<unknown> {
  #places: Map<unknown, number> | undefined;
  #globs: GlobSet | undefined;

  override indexOf(item: unknown): number {
    this.#places ??= new Map([...this.entries()].reverse().map(([place, each]) => [each, place]));
    return this.#places.get(item) ?? -1;
  }

  get globs(): GlobSet {
    return (this.#globs ??= new GlobSet(this as string[]));
  }
}
