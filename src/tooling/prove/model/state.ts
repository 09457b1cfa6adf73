// Executes the engine's own tool events symbolically: it runs an event's code once for each combination of the fields
// that the code reads. So a new tool event needs no model of its own.
import { RuleEdit, type EventRule } from "../../../core/policy/events/precedence";
import type { ToolEvent, ToolState } from "../../../core/policy/events/tool-events";
import { getOrInsert } from "../../../util/caches";
import type { JsonObject } from "../../../util/json";
import { always, merged, select, type Cases } from "../logic/cases";
import { and, any, not, or, bool, type Bool } from "../logic/formula";
import { representativeOf } from "./slot";

/** These fields only record how a state came about. No event or fact reads them. */
const HISTORY_FIELDS = new Set(["reason", "setters"]);

const setterField = (field: string): string => `setter of ${field}`;

/**
 * The paths through an event's code. It forks on each field that the code reads, and a leaf holds what the path writes.
 */
type ExecutionTree = PathEffect | readonly { readonly when: Bool; readonly value: ExecutionTree }[];

interface PathEffect {
  readonly writes: ReadonlyMap<string, unknown>;
  readonly took: readonly string[];
}

export interface GuardedEvent {
  readonly event: ToolEvent;
  readonly params: JsonObject;
  readonly rule: EventRule;
  readonly fires: Bool;
  /** Called for each field that the rule may take over, with the condition under which it does. */
  readonly onTake?: (field: string, when: Bool) => void;
}

class RecordingEdit extends RuleEdit<ToolState> {
  readonly took: string[] = [];

  override setterOf(field: string): EventRule | undefined {
    return Reflect.get(this.state, setterField(field)) as EventRule | undefined;
  }

  override take(field: string, isVoid?: boolean): boolean {
    if (!super.take(field, isVoid)) return false;
    this.took.push(field);
    return Reflect.set(this.state, setterField(field), this.rule);
  }
}

/** A tool's state, with a union of values for each field. Events are applied lazily, when a field is read. */
export class SymbolicToolState {
  readonly #fields = new Map<string, Cases<unknown>>();
  readonly #objects = new Map<string, unknown>();
  readonly #waiting: GuardedEvent[] = [];

  constructor(private readonly first: ToolState) {}

  get<K extends keyof ToolState>(field: K): Cases<ToolState[K]> {
    for (const change of this.#waiting.splice(0)) this.#apply(change);
    return this.#cases(field) as Cases<ToolState[K]>;
  }

  set<K extends keyof ToolState>(field: K, cases: Cases<ToolState[K]>): void {
    this.get(field);
    this.#fields.set(field, cases);
  }

  /** Queues an event. Repeating the previous event changes nothing more, so the two are merged into one. */
  change(change: GuardedEvent): void {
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

  /**
   * Runs the event with the chosen field values. If it reads another field that has several cases, it forks on that
   * field.
   */
  #explore(change: GuardedEvent, chosen: ReadonlyMap<string, unknown>): ExecutionTree {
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
      // Fields are chosen independently, so some combinations cannot really arise, such as a patch that no rule set.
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

  #apply(change: GuardedEvent): void {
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
