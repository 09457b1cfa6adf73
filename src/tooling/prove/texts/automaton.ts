import { getOrInsert } from "../../../util/caches";

/** One character out of some, or out of all but some; or any run of those. */
export interface Step {
  readonly characters: string;
  readonly isNegated: boolean;
  readonly repeats: boolean;
}

export const oneOf = (characters: string, isNegated = false): Step => ({ characters, isNegated, repeats: false });
export const ANY_RUN: Step = { characters: "", isNegated: true, repeats: true };
export const exactly = (text: string): Step[] => [...text].map((character) => oneOf(character));

export const takes = ({ characters, isNegated }: Step, character: string): boolean =>
  characters.includes(character) !== isNegated;

/** The steps that may come next, after the characters so far. */
export interface State {
  readonly id: number;
  readonly places: readonly number[];
  readonly accepts: boolean;
  /** No more characters can change whether it accepts. */
  readonly isSettled: boolean;
  readonly next: Map<string, State>;
}

/** Reads a text against a pattern. Its states are made as they are reached. */
export class Automaton {
  readonly start: State;
  readonly #states = new Map<string, State>();

  constructor(readonly steps: readonly Step[]) {
    this.start = this.#state([0]);
  }

  #state(reached: readonly number[]): State {
    const { steps } = this;
    const all = new Set(reached);
    for (const place of all) if (steps[place]?.repeats) all.add(place + 1);
    // Whatever could follow from before a run of anything can follow from that run too.
    const from = Math.max(0, ...[...all].filter((place) => steps[place] === ANY_RUN));
    const places = [...all].filter((place) => place >= from).sort((a, b) => a - b);
    return getOrInsert(this.#states, places.join(), () => ({
      id: this.#states.size,
      places,
      accepts: all.has(steps.length),
      isSettled: places.length === 0 || (from === steps.length - 1 && steps[from] === ANY_RUN),
      next: new Map(),
    }));
  }

  after(state: State, text: string): State {
    for (const character of text) {
      if (state.isSettled) break;
      const { places, next } = state;
      state = getOrInsert(next, character, () =>
        this.#state(
          places.flatMap((place) => {
            const step = this.steps[place];
            return step && takes(step, character) ? [step.repeats ? place : place + 1] : [];
          }),
        ),
      );
    }
    return state;
  }
}
