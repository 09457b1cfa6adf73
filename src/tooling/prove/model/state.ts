// Runs the engine's own definitions of events on a state that is not known. It reads no event by name.
import { getOrInsert } from "../../../util/caches";
import type { JsonObject } from "../../../util/json";
import { Edit, type Author } from "../../../core/policy/events/precedence";
import type { ToolEvent, ToolState } from "../../../core/policy/events/tool-events";
import { always, merged, select, type Cases } from "../logic/cases";
import { and, any, not, or, bool, type Bool } from "../logic/formula";
import { representativeOf } from "./slot";

/** They record how a state came about, and no event or fact reads them. */
const HISTORY_FIELDS = new Set(["reason", "holders"]);

const setterField = (field: string): string => `setter of ${field}`;

/** What an event does in each state: the fields that it reads, in turn, and at the end what it writes. */
type ExecutionTree = PathEffect | readonly { readonly when: Bool; readonly value: ExecutionTree }[];

interface PathEffect {
  readonly writes: ReadonlyMap<string, unknown>;
  readonly took: readonly string[];
}

export interface PendingEvent {
  readonly event: ToolEvent;
  readonly params: JsonObject;
  readonly rule: Author;
  readonly fires: Bool;
  /** Is told when the rule takes a field. */
  readonly onTake?: (field: string, when: Bool) => void;
}

class RecordingEdit extends Edit<ToolState> {
  readonly took: string[] = [];

  override holderOf(field: string): Author | undefined {
    return Reflect.get(this.state, setterField(field)) as Author | undefined;
  }

  override take(field: string, isVoid?: boolean): boolean {
    if (!super.take(field, isVoid)) return false;
    this.took.push(field);
    return Reflect.set(this.state, setterField(field), this.rule);
  }
}

/** A tool's state, with the cases of each field. A change waits until a field is read. */
export class SymbolicToolState {
  readonly #fields = new Map<string, Cases<unknown>>();
  readonly #objects = new Map<string, unknown>();
  readonly #waiting: PendingEvent[] = [];

  constructor(private readonly first: ToolState) {}

  get<K extends keyof ToolState>(field: K): Cases<ToolState[K]> {
    for (const change of this.#waiting.splice(0)) this.#apply(change);
    return this.#cases(field) as Cases<ToolState[K]>;
  }

  set<K extends keyof ToolState>(field: K, cases: Cases<ToolState[K]>): void {
    this.get(field);
    this.#fields.set(field, cases);
  }

  /** A second rule that does just what the last one did changes nothing more, so the two are taken as one. */
  change(change: PendingEvent): void {
    const [last, rule] = [this.#waiting.at(-1), representativeOf(change.rule)];
    const isRepeat =
      !change.onTake &&
      last?.event === change.event &&
      last.rule === rule &&
      JSON.stringify(last.params) === JSON.stringify(change.params);
    if (isRepeat) this.#waiting.pop();
    this.#waiting.push({ ...change, rule, fires: isRepeat ? or(last.fires, change.fires) : change.fires });
  }

  #cases(field: string): Cases<unknown> {
    return this.#fields.get(field) ?? always(Reflect.get(this.first, field));
  }

  /** Applies the event with the chosen values. If it reads one more field that is not settled, it forks there. */
  #explore(change: PendingEvent, chosen: ReadonlyMap<string, unknown>): ExecutionTree {
    const writes = new Map<string, unknown>();
    let fork: string | undefined;
    const state = new Proxy({} as ToolState, {
      get: (_, field: string) => {
        if (writes.has(field) || chosen.has(field)) return (writes.has(field) ? writes : chosen).get(field);
        const cases = this.#cases(field);
        if (cases.length > 1) fork ??= field;
        return cases[0]!.value;
      },
      set: (_, field: string, value: unknown) =>
        HISTORY_FIELDS.has(field) || writes.set(field, this.#canonical(field, value)).size > 0,
    });
    const edit = new RecordingEdit(state, change.rule, change.event.merge);
    let tookEffect = false;
    try {
      tookEffect = change.event.apply(change.params, edit);
    } catch (error) {
      // Fields are taken apart, so some choices are states that cannot arise, such as a patch with no holder.
      if (!(error instanceof TypeError)) throw error;
    }
    if (fork === undefined) return tookEffect ? { writes, took: edit.took } : { writes: new Map(), took: [] };
    return this.#cases(fork).map(({ when, value }) => ({
      when,
      value: this.#explore(change, new Map(chosen).set(fork!, value)),
    }));
  }

  #canonical(field: string, value: unknown): unknown {
    const isData = typeof value === "object" && field in this.first;
    return isData ? getOrInsert(this.#objects, JSON.stringify(value), () => value) : value;
  }

  #apply(change: PendingEvent): void {
    const tree = this.#explore(change, new Map());
    const leavesOf = (each: ExecutionTree): PathEffect[] =>
      "writes" in each ? [each] : each.flatMap(({ value }) => leavesOf(value));
    const within = (each: ExecutionTree, test: (leaf: PathEffect) => boolean): Bool =>
      "writes" in each ? bool(test(each)) : select(each, (inner) => within(inner, test));
    const when = (test: (leaf: PathEffect) => boolean): Bool => and(change.fires, within(tree, test));

    const leaves = leavesOf(tree);
    for (const field of new Set(leaves.flatMap(({ took }) => took)))
      change.onTake?.(
        field,
        when(({ took }) => took.includes(field)),
      );
    for (const field of new Set(leaves.flatMap(({ writes }) => [...writes.keys()]))) {
      const values = new Set(leaves.flatMap(({ writes }) => (writes.has(field) ? [writes.get(field)] : [])));
      const written = [...values].map((value) => ({
        when: when(({ writes }) => writes.has(field) && writes.get(field) === value),
        value,
      }));
      const stays = not(any(written.map((each) => each.when)));
      const kept = this.#cases(field).map((each) => ({ ...each, when: and(each.when, stays) }));
      this.#fields.set(field, merged([...kept, ...written]));
    }
  }
}
