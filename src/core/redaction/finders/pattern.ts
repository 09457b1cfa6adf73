// Finds all matches of an RE2 pattern in linear time.
//
// RE2 finds one match in linear time, but may read to the end of the text for each: try `a*b|a` on a run of `a`. So
// this search runs RE2's compiled program itself. A backward pass, on a lazily built DFA, notes at each position which
// instructions can still lead to a match. A forward pass then takes the preferred branch among those, and never fails.
import type { RE2JS } from "re2js";
import { getOrInsert } from "../../../util/caches";
import { codeAt } from "../code-at";
import { MASK, type Edit } from "../masks";

/** An instruction of re2js. That library's version is pinned, and a property test compares the two searches. */
interface Instruction {
  readonly op: number;
  readonly out: number;
  readonly arg: number;
  matchRune(rune: number): boolean;
}

const [ALT, ALT_MATCH, EMPTY_WIDTH, FAIL, MATCH, RUNE, ANY, ANY_BUT_NEWLINE] = [1, 2, 4, 5, 6, 8, 10, 11];
const [BEGIN_LINE, END_LINE, BEGIN_TEXT, END_TEXT, BOUNDARY, NO_BOUNDARY] = [1, 2, 4, 8, 16, 32];
/** What assertions can tell about a character. `EDGE` stands for the start or the end of the text. */
const [EDGE, NEWLINE, WORD, OTHER] = [0, 1, 2, 3];
const KINDS = Uint8Array.from({ length: 128 }, (_, code) =>
  code === 10 ? NEWLINE : /\w/.test(String.fromCharCode(code)) ? WORD : OTHER,
);
const kindOf = (rune: number): number => (rune < 128 ? KINDS[rune]! : OTHER);

/** The DFA is emptied when it has this many states, or its states list this many instructions. */
const MAX_STATES = 2_048;
const MAX_LISTED = 1 << 19;

function assertionsBetween(before: number, after: number): number {
  const begins = before === EDGE ? BEGIN_TEXT | BEGIN_LINE : before === NEWLINE ? BEGIN_LINE : 0;
  const ends = after === EDGE ? END_TEXT | END_LINE : after === NEWLINE ? END_LINE : 0;
  return begins | ends | ((before === WORD) !== (after === WORD) ? BOUNDARY : NO_BOUNDARY);
}

const accepts = (instruction: Instruction, rune: number): boolean =>
  instruction.op === ANY || (instruction.op === ANY_BUT_NEWLINE ? rune !== 10 : instruction.matchRune(rune));

/** What the backward pass knows at a position. */
interface State {
  /** The instructions that accept the character here and then lead to a match, in order. */
  readonly live: readonly number[];
  /** The kind of the character here. */
  readonly kind: number;
}

/** A place from which the backward pass can be repeated. */
interface Checkpoint {
  readonly at: number;
  readonly state: State;
}

const AT_END: State = { live: [], kind: EDGE };
const SHORT_TEXT = new Uint16Array(4_096);

export class PatternSearch {
  readonly #program: readonly Instruction[];
  readonly #start: number;
  /** For each instruction, those that lead to it. */
  readonly #sources: number[][];
  readonly #matches: readonly number[];
  /** The instructions that can read the first character of a match. */
  readonly #first = new Set<number>();
  readonly #visited: Float64Array;
  #visit = 0;

  // The DFA. State 0 stands for a transition that is not known yet.
  #states: State[] = [];
  #ids = new Map<string, number>();
  #listed = 0;
  #ascii = new Uint16Array(128 * 16);
  #others = new Map<number, number>();
  readonly #canStart = new Uint8Array(MAX_STATES + 2);
  /** The forward step for a state, an instruction, and the kind of the character before. */
  #steps = new Map<number, number>();
  #hasStart = 0;

  constructor(regex: RE2JS) {
    const { inst, start } = regex.re2().prog as { inst: Instruction[]; start: number };
    [this.#program, this.#start] = [inst, start];
    this.#visited = new Float64Array(inst.length);
    this.#sources = inst.map(() => []);
    this.#matches = [...inst.keys()].filter((pc) => inst[pc]!.op === MATCH);
    for (const pc of inst.keys()) for (const target of this.#targetsOf(pc)) this.#sources[target]!.push(pc);
    const reached = new Set([start]);
    for (const pc of reached) {
      if (inst[pc]!.op >= RUNE) this.#first.add(pc);
      else for (const target of this.#targetsOf(pc)) reached.add(target);
    }
    this.#empty();
  }

  /** The preferred target comes first. */
  #targetsOf(pc: number): number[] {
    const { op, out, arg } = this.#program[pc]!;
    return op === ALT || op === ALT_MATCH ? [out, arg] : op === MATCH || op === FAIL ? [] : [out];
  }

  #isFull(): boolean {
    return this.#states.length > MAX_STATES || this.#listed > MAX_LISTED;
  }

  #empty(): void {
    [this.#states, this.#listed] = [[AT_END], 0];
    for (const map of [this.#ids, this.#others, this.#steps]) map.clear();
    this.#ascii.fill(0);
    this.#idOf(AT_END);
  }

  #idOf(state: State): number {
    return getOrInsert(this.#ids, `${state.kind} ${state.live.join()}`, () => {
      const id = this.#states.push(state) - 1;
      this.#listed += state.live.length;
      this.#canStart[id] = Number(state.live.some((pc) => this.#first.has(pc)));
      if (this.#ascii.length <= id * 128) {
        const larger = new Uint16Array(this.#ascii.length * 2);
        larger.set(this.#ascii);
        this.#ascii = larger;
      }
      return id;
    });
  }

  /** Works out the state before `rune`, given the state after it. */
  #addTransition(id: number, rune: number): number {
    const after = this.#states[id]!;
    const holding = assertionsBetween(kindOf(rune), after.kind);
    const [visit, pending, live] = [++this.#visit, [...this.#matches, ...after.live], [] as number[]];
    for (let target; (target = pending.pop()) !== undefined;) {
      for (const pc of this.#sources[target]!) {
        if (this.#visited[pc] === visit) continue;
        this.#visited[pc] = visit;
        const instruction = this.#program[pc]!;
        if (instruction.op >= RUNE) {
          if (accepts(instruction, rune)) live.push(pc);
        } else if (instruction.op !== EMPTY_WIDTH || (instruction.arg & ~holding) === 0) pending.push(pc);
      }
    }
    const before = this.#idOf({ live: live.sort((a, b) => a - b), kind: kindOf(rune) });
    if (rune < 128) this.#ascii[id * 128 + rune] = before;
    else {
      if (this.#others.size >= MAX_LISTED / 8) this.#others.clear();
      this.#others.set(rune * 4_096 + id, before);
    }
    return before;
  }

  /** Notes the state at each position back to `limit`, and returns where it stopped. A first pass stops if full. */
  #backward(text: string, ids: Uint16Array, from: Checkpoint, limit: number): number {
    let at = from.at;
    let id = (ids[at] = from.state === AT_END ? 1 : this.#idOf(from.state));
    let ascii = this.#ascii;
    const canStart = this.#canStart;
    let hasStart = 0;
    while (at > limit) {
      let rune = codeAt(text, at - 1);
      if (rune >= 0xdc00 && at > 1 && text.codePointAt(at - 2)! > 0xffff) rune = text.codePointAt(at - 2)!;
      let before = rune < 128 ? ascii[id * 128 + rune]! : (this.#others.get(rune * 4_096 + id) ?? 0);
      if (before === 0) {
        if (limit === 0 && at < from.at && this.#isFull()) break;
        before = this.#addTransition(id, rune);
        ascii = this.#ascii;
      }
      if (rune > 0xffff) ids[--at] = 0;
      ids[--at] = id = before;
      hasStart |= canStart[id]!;
    }
    this.#hasStart |= hasStart;
    return at;
  }

  /** The instruction that follows the preferred way to read the next character, or -1 if the match ends or fails. */
  #step(from: number, { live, kind }: State, before: number): number {
    const holding = assertionsBetween(before, kind);
    const [visit, pending, isLive] = [++this.#visit, [from], new Set(live)];
    for (let pc; (pc = pending.pop()) !== undefined;) {
      if (this.#visited[pc] === visit) continue;
      this.#visited[pc] = visit;
      const { op, out, arg } = this.#program[pc]!;
      if (op === MATCH) break;
      if (isLive.has(pc)) return out;
      if (op < RUNE && (op !== EMPTY_WIDTH || (arg & ~holding) === 0)) pending.push(...this.#targetsOf(pc).reverse());
    }
    return -1;
  }

  /** Adds an edit for each match that is not empty. */
  find(text: string, edits: Edit[]): void {
    const ids = text.length < SHORT_TEXT.length ? SHORT_TEXT : new Uint16Array(text.length + 1);
    if (this.#isFull()) this.#empty();
    const checkpoints: Checkpoint[] = [{ at: text.length, state: AT_END }];
    this.#hasStart = 0;
    for (let at; (at = this.#backward(text, ids, checkpoints.at(-1)!, 0)) > 0; this.#empty())
      checkpoints.push({ at, state: this.#states[ids[at]!]! });
    if (this.#hasStart) this.#forward(text, ids, checkpoints, edits);
  }

  #forward(text: string, ids: Uint16Array, checkpoints: Checkpoint[], edits: Edit[]): void {
    const canStart = this.#canStart;
    let known = checkpoints.pop()!.at;
    let [start, pc] = [-1, this.#start];
    for (let at = 0; at < text.length;) {
      if (at >= known) {
        // The states from here on were forgotten when the DFA was emptied.
        const next = checkpoints.pop()!;
        this.#empty();
        this.#backward(text, ids, next, at);
        known = next.at;
      }
      if (start < 0) {
        while (at < known && canStart[ids[at]!] === 0) at++;
        if (at === known) continue;
        [start, pc] = [at, this.#start];
      }
      const before = at === 0 ? EDGE : kindOf(codeAt(text, at - 1));
      const key = (pc * 4_096 + ids[at]!) * 4 + before;
      let next = this.#steps.get(key);
      if (next === undefined) {
        if (this.#steps.size >= MAX_LISTED / 8) this.#steps.clear();
        this.#steps.set(key, (next = this.#step(pc, this.#states[ids[at]!]!, before)));
      }
      if (next >= 0 || at === start) {
        at += text.codePointAt(at)! > 0xffff ? 2 : 1;
        pc = next;
      } else edits.push({ start, end: at, mask: MASK });
      if (next < 0) start = -1;
    }
    if (start >= 0) edits.push({ start, end: text.length, mask: MASK });
  }
}
