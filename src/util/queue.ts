/**
 * Runs asynchronous jobs one at a time, in order. It is on the path of every call, where a mutex from a library would
 * add a quarter to the call's cost.
 */
export class Queue {
  #last: Promise<unknown> = Promise.resolve();

  run<T>(job: () => Promise<T>): Promise<T> {
    return (this.#last = this.#last.then(job, job));
  }
}
