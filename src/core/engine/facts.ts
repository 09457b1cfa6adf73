import { getOrInsert } from "../../util/caches";
import type { Problem } from "../../util/diagnostics";
import { InvalidStepError, LimitExceededError, SpecplanError } from "../../util/errors";
import { matchesAny } from "../../util/glob";
import { IndexedList, isLongList } from "../../util/indexed-list";
import { own } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { quote } from "../../util/text";
import { DEFINITION_ROOT, isArgument, valueIfAbsent, VALUES_ROOT } from "../policy/facts";
import { hintValues } from "../policy/hints";
import type { Fact, FactPath, Policy, Rule } from "../policy/model";
import { hasLongPattern } from "../policy/patterns";
import { Level, VALUE_PREFIX, type Value } from "../policy/terms";
import { toggledValue, type ActiveToggles } from "../policy/toggles";
import { EMPTY } from "../policy/values";
import type { StepContext } from "../step/context";
import { UNKNOWN } from "./judge";
import { missingFact, readDefinition, valueFrom, walk } from "./read-path";
import { Surroundings } from "./surroundings";
import { STEP, Target, TargetClass, type Tool } from "./tool";
import { TOOL_FACTS } from "./tool-facts";

/** Where a target's value stands among those of one fact. */
function rowOf({ level }: Fact, target: Target): number {
  return level === Level.step ? 0 : level === Level.server ? target.serverIndex : target.index;
}

/** Loading has checked that a phase reads only the facts that its targets have. */
export type Reader = (target: Target, facts: Facts) => Value;

export function readerOf(fact: Fact): Reader {
  if (!fact.perCall) return inPlan(fact);
  const planned = isArgument(fact) ? () => UNKNOWN : inPlan(fact);
  return (target, facts) => (target.call ? facts.ofCall(fact, target) : planned(target, facts));
}

function inPlan(fact: Fact): Reader {
  const { level, slot, origin, default: fallback } = fact;
  if (level === Level.step) return (_, facts) => facts.ofStep[slot]!;
  const ofCore = origin === "core" && own(TOOL_FACTS, fact.name);
  if (ofCore) return (target, facts) => ofCore(target as Tool, facts.around);
  if (level === Level.server) return (target, facts) => facts.rows[slot]?.[target.serverIndex] ?? fallback!;
  if (origin === "derived") return (target, facts) => facts.rows[slot]?.[target.index] ?? fallback!;
  return (target, facts) => facts.fromPaths(fact, target);
}

/** How each plan under a policy starts. */
export interface Start {
  /** By slot. */
  readonly defaults: readonly Value[];
  /** The facts that come from the step or the core, and are not of a server or tool. */
  readonly read: readonly Fact[];
  readonly hints: readonly Fact[];
}

export function startOf(policy: Policy): Start {
  const facts = [...policy.facts.values()];
  return {
    defaults: facts.map((fact) => fact.default ?? ""),
    read: facts.filter(({ level, origin }) => level === Level.step && (origin === "step" || origin === "core")),
    hints: hintValues(policy),
  };
}

/** The values of the facts in one plan. */
export class Facts {
  /** By slot. */
  readonly ofStep: Value[];
  /** By slot, then by server or tool. Of a derived fact, only what rules have set. */
  readonly rows: (Value[] | undefined)[] = [];
  /** Each of the step's MCP servers. */
  servers: readonly Target[] = [];
  readonly around: Surroundings;
  readonly #problems: Problem[] = [];
  readonly #faulty = new Set<unknown>();
  /** The rule that set each value of a derived fact, by slot and row. */
  readonly #setters: (Rule[] | undefined)[] = [];
  /** Long lists that many servers or tools may lead to, so that each is checked and indexed once. A call's go with it. */
  readonly #checkedLists = new Map<Fact, WeakSet<object>>();
  readonly #indexedLists = new WeakMap<object, unknown[]>();
  readonly #readers = new Map<Fact, Reader>();

  /** Reads the facts of the step. */
  constructor(
    private readonly policy: Policy,
    private readonly context: StepContext,
    private readonly toggles: ActiveToggles,
    start: Start,
  ) {
    this.ofStep = start.defaults.slice();
    for (const [name, value] of Object.entries(toggles.values))
      this.ofStep[policy.facts.get(VALUE_PREFIX + name)!.slot] = value;
    // A fact comes after those in its paths.
    for (const fact of start.read) this.ofStep[fact.slot] = this.#attempt(fact, STEP);
    const hints = start.hints.map(({ slot }) => this.ofStep[slot] as string[]);
    this.around = new Surroundings(policy.prefixes, toggles, hints, context.servers);
  }

  get areSound(): boolean {
    return this.#problems.length === 0;
  }

  /**
   * Reads the facts of the servers. Those of which the step says the same start in one class.
   *
   * @throws InvalidStepError with every fact of the step and its servers that is missing or has the wrong type.
   */
  readServers(): void {
    const targets = ["", ...this.context.servers.keys()].map((server, index) => new Target(undefined, server, index));
    const given = [...this.policy.facts.values()].filter(
      ({ level, origin }) => level === Level.server && origin === "step",
    );
    const rows = given.map((fact) => (this.rows[fact.slot] = targets.map((server) => this.#attempt(fact, server))));
    if (!this.areSound) throw new InvalidStepError(this.#problems);

    const [ids, classes] = [new Map<Value, number>(), new Map<string, TargetClass>()];
    this.servers = targets.slice(1);
    for (const server of this.servers) {
      const key = rows.map((row) => getOrInsert(ids, row[server.serverIndex]!, () => ids.size)).join();
      server.itsClass = getOrInsert(classes, key, () => new TargetClass());
    }
  }

  #attempt(fact: Fact, target: Target): Value {
    try {
      return this.#initial(fact, target);
    } catch (error) {
      if (!(error instanceof InvalidStepError)) throw error;
      // What follows from a faulty key would only be noise.
      if (!fact.from!.flat().some((key) => this.#faulty.has(key))) this.#problems.push(...error.problems);
      this.#faulty.add(fact);
      return EMPTY[fact.type];
    }
  }

  read(fact: Fact, target: Target): Value {
    if (fact.level === Level.step && !target.call) return this.ofStep[fact.slot]!;
    return (this.#readers.get(fact) ?? getOrInsert(this.#readers, fact, () => readerOf(fact)))(target, this);
  }

  /** The value in the form that is quickest to compare with. */
  indexed(value: Value): unknown {
    return isLongList(value) ? getOrInsert(this.#indexedLists, value, () => IndexedList.from(value)) : value;
  }

  /** What cannot be read of a call is unknown, where in a step it is an error. */
  ofCall(fact: Fact, target: Target): Value {
    return getOrInsert(target.call!.values, fact, () => {
      try {
        return this.fromPaths(fact, target);
      } catch (error) {
        if (error instanceof SpecplanError) return UNKNOWN;
        throw error;
      }
    });
  }

  setterOf(fact: Fact, target: Target): Rule | undefined {
    return this.#setters[fact.slot]?.[rowOf(fact, target)];
  }

  write(fact: Fact, target: Target, value: Value, setter?: Rule): void {
    const row = rowOf(fact, target);
    this.#checkPatterns(fact, value);
    if (fact.level === Level.step) this.ofStep[fact.slot] = value;
    else (this.rows[fact.slot] ??= [])[row] = value;
    if (setter) (this.#setters[fact.slot] ??= [])[row] = setter;
  }

  #initial(fact: Fact, target: Target): Value {
    const ofCore = fact.origin === "core" && fact.name;
    if (ofCore === "toggles.features") return Object.keys(this.toggles.features);
    if (ofCore === "toggles.values") return Object.keys(this.toggles.values);
    return (
      toggledValue(fact, this.toggles) ??
      (fact.origin === "step" ? this.fromPaths(fact, target) : (fact.default ?? EMPTY[fact.type]))
    );
  }

  fromPaths(fact: Fact, target: Target): Value {
    if (fact.matches) {
      const text = this.fromPaths(
        { ...fact, type: "string", enum: undefined, default: "", matches: undefined },
        target,
      );
      return matchesAny(text as string, this.read(fact.matches, target) as string[]);
    }
    let required: readonly string[] | undefined;
    for (const path of fact.from!) {
      const keys = this.#keys(path, target);
      if (!keys) continue;
      const value = this.#atPath(keys, fact, target);
      if (value !== undefined) return value;
      if (keys[0] !== DEFINITION_ROOT) required ??= keys;
    }
    return valueIfAbsent(fact) ?? (!required ? EMPTY[fact.type] : target.call ? UNKNOWN : missingFact(fact, required));
  }

  /** Undefined if the path does not apply to the target. Otherwise an empty key is a key like any other. */
  #keys(path: FactPath, target: Target): readonly string[] | undefined {
    let keys: string[] | undefined;
    for (let index = 0; index < path.length; index++) {
      const key = path[index]!;
      if (typeof key === "string") continue;
      const value = this.read(key, target);
      if (typeof value !== "string") missingFact(key, []);
      if (value === "" && !this.#applies(key, target)) return undefined;
      (keys ??= path.slice() as string[])[index] = value;
    }
    return keys ?? (path as readonly string[]);
  }

  /** False if the fact is about a server or an app, and the target has none. */
  #applies({ from, level, name }: Fact, target: Target): boolean {
    if (from) return from.some((path) => this.#keys(path, target));
    if (level === Level.server) return target.serverIndex > 0;
    return !name.startsWith("tool.connector") || (target as Tool).origin.connector !== undefined;
  }

  #atPath(keys: readonly string[], fact: Fact, target: Target): Value | undefined {
    if (keys[0] === DEFINITION_ROOT)
      return this.#checkPatterns(fact, readDefinition((target as Tool).origin.definition, keys, fact));
    const ofPack = keys[0] === VALUES_ROOT ? this.policy.facts.get(keys.join(".")) : undefined;
    const data = target.call && Object.hasOwn(target.call.data, keys[0]!) ? target.call.data : this.context.data;
    const found = keys[0] === VALUES_ROOT ? ofPack && this.ofStep[ofPack.slot] : walk(data, keys);
    const checked =
      isLongList(found) && fact.read === "value"
        ? getOrInsert(this.#checkedLists, fact, () => new WeakSet())
        : undefined;
    if (checked?.has(found as object)) return found as Value;
    const value = this.#checkPatterns(fact, valueFrom(found, ofPack ? [] : keys, fact));
    checked?.add(found as object);
    return value;
  }

  #checkPatterns(fact: Fact, value: Value | undefined): Value | undefined {
    if (
      (typeof value !== "string" && typeof value !== "object") ||
      !this.policy.patterns.has(fact) ||
      !hasLongPattern(value)
    )
      return value;
    throw new LimitExceededError(`A glob in the fact ${quote(fact.name)}`, LIMITS.patternLength, "characters");
  }
}
