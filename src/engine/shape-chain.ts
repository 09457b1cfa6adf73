import type { Shape } from "../specs/tool-spec";

/** The shape that a sequence of events adds up to. Tools that get the same events share one link, and so one key. */
export class ShapeChain {
  readonly #next = new Map<Shape, ShapeChain>();
  #key: string | undefined;

  constructor(readonly shape: Shape = {}) {}

  /** Where two events set the same field, the first wins. */
  with(params: Shape): ShapeChain {
    let next = this.#next.get(params);
    if (!next) this.#next.set(params, (next = new ShapeChain({ ...params, ...this.shape })));
    return next;
  }

  get key(): string {
    return (this.#key ??= JSON.stringify(this.shape));
  }
}
