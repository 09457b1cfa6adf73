/** Lets pieces of work take turns, in the order in which they came. */
export class Line {
  #last: Promise<unknown> = Promise.resolve();

  join<T>(work: () => Promise<T>): Promise<T> {
    const mine = this.#last.then(work);
    this.#last = mine.catch(() => undefined);
    return mine;
  }

  /** Those who come from now on do not wait for those who are here. */
  restart(): void {
    this.#last = Promise.resolve();
  }
}
