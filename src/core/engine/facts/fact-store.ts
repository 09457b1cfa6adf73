// The values of the facts in one plan. A fact comes from a path in the step, from a pack's value, from the core
// (tool-facts.ts), from a rule that sets it, or from a conversation's history.
import { getOrInsert } from "../../../util/caches";
import type { Problem } from "../../../util/diagnostics";
import { InvalidStepError, LimitExceededError, SpecplanError } from "../../../util/errors";
import { matchesAny } from "../../../util/glob";
import { own, type JsonObject } from "../../../util/json";
import { LIMITS } from "../../../util/limits";
import { quote } from "../../../util/text";
import { DEFINITION_ROOT, isOfWholeResult, RESULT_ROOT, VALUES_ROOT } from "../../policy/fact-declaration";
import { isCallInput, valueIfAbsent } from "../../policy/facts";
import { hintValues } from "../../policy/hints";
import { EVERY_ITEM, type Fact, type FactPath, type Policy, type Rule } from "../../policy/model";
import { hasLongPattern } from "../../policy/patterns";
import { Level, VALUE_PREFIX, type Value } from "../../policy/terms";
import { toggledValue, type ActiveToggles } from "../../policy/toggles";
import { EMPTY } from "../../policy/values";
import type { StepContext } from "../../step/context";
import { UNKNOWN } from "../evaluate/conditions";
import { traceOrigins } from "../history/origins";
import { STEP, RuleTarget, EquivalenceClass, type OfferedTool } from "../tools/offered-tool";
import { isLongList } from "./long-list";
import { readItems } from "./read-items";
import { missingFact, readDefinition, valueFrom, walk } from "./read-path";
import { ToolFactContext } from "./tool-fact-context";
import { TOOL_FACTS } from "./tool-facts";

/** The index of a target's value among the values of one fact. */
function rowOf({ level }: Fact, target: RuleTarget): number {
  return level === Level.step ? 0 : level === Level.server ? target.serverIndex : target.index;
}

/** Reads one fact of a target. The loader has checked that a phase reads only facts that its targets have. */
export type FactReader = (target: RuleTarget, facts: FactStore) => Value;

export function readerOf(fact: Fact): FactReader {
  if (!fact.perCall || fact.origin === "core") return planReaderOf(fact);
  const planned = isCallInput(fact) ? () => UNKNOWN : planReaderOf(fact);
  return (target, facts) => (target.call ? facts.readInCall(fact, target) : planned(target, facts));
}

function planReaderOf(fact: Fact): FactReader {
  const { level, slot, origin, default: fallback } = fact;
  if (level === Level.step) return (_, facts) => facts.stepValues[slot]!;
  const ofCore = origin === "core" && own(TOOL_FACTS, fact.name);
  if (ofCore) return (target, facts) => ofCore(target as OfferedTool, facts.toolContext);
  if (level === Level.server) return (target, facts) => facts.rows[slot]?.[target.serverIndex] ?? fallback!;
  if (origin === "derived") return (target, facts) => facts.rows[slot]?.[target.index] ?? fallback!;
  return (target, facts) => facts.fromPaths(fact, target);
}

/** What every plan under a policy starts from. */
export interface InitialFacts {
  /** The default of each fact, by slot. */
  readonly defaults: readonly Value[];
  /** The facts of the step as a whole that are read at the start. */
  readonly read: readonly Fact[];
  readonly hints: readonly Fact[];
}

export function initialFactsOf(policy: Policy): InitialFacts {
  const facts = [...policy.facts.values()];
  return {
    defaults: facts.map((fact) => fact.default ?? ""),
    read: facts.filter(({ level, origin }) => level === Level.step && (origin === "step" || origin === "core")),
    hints: hintValues(policy),
  };
}

/** Holds facts by slot, which is the index that the loader gave each fact. */
export class FactStore {
  /** The facts of the step, by slot. */
  readonly stepValues: Value[];
  /** The facts of servers and tools, by slot and then by row. A derived fact has only the rows that rules have set. */
  readonly rows: (Value[] | undefined)[] = [];
  /** Each of the step's MCP servers. */
  servers: readonly RuleTarget[] = [];
  readonly toolContext: ToolFactContext;
  readonly #problems: Problem[] = [];
  readonly #invalid = new Set<unknown>();
  /** The rule that set each value of a derived fact, by slot and row. */
  readonly #setters: (Rule[] | undefined)[] = [];
  /** The long lists whose type has been checked. Many tools may lead to one list, which is then checked only once. */
  readonly #checkedLists = new Map<Fact, WeakSet<object>>();
  readonly #readers = new Map<Fact, FactReader>();

  /** Reads the facts of the step. */
  constructor(
    private readonly policy: Policy,
    private readonly context: StepContext,
    private readonly toggles: ActiveToggles,
    initial: InitialFacts,
  ) {
    this.stepValues = initial.defaults.slice();
    for (const [name, value] of Object.entries(toggles.values))
      this.stepValues[policy.facts.get(VALUE_PREFIX + name)!.slot] = value;
    // The facts are in dependency order: a fact comes after the facts that its paths use.
    for (const fact of initial.read) this.stepValues[fact.slot] = this.#readOrReport(fact, STEP);
    const hints = initial.hints.map(({ slot }) => this.stepValues[slot] as string[]);
    this.toolContext = new ToolFactContext(policy.prefixes, toggles, hints, context.servers);
  }

  get areValid(): boolean {
    return this.#problems.length === 0;
  }

  /**
   * Reads the facts of the servers. Servers whose facts are all equal start in one class.
   *
   * @throws InvalidStepError with every fact of the step and its servers that is missing or has the wrong type.
   */
  readServers(): void {
    const targets = ["", ...this.context.servers.keys()].map(
      (server, index) => new RuleTarget(undefined, server, index),
    );
    const given = [...this.policy.facts.values()].filter(
      ({ level, origin }) => level === Level.server && origin === "step",
    );
    const rows = given.map(
      (fact) => (this.rows[fact.slot] = targets.map((server) => this.#readOrReport(fact, server))),
    );
    if (!this.areValid) throw new InvalidStepError(this.#problems);

    const [ids, classes] = [new Map<Value, number>(), new Map<string, EquivalenceClass>()];
    this.servers = targets.slice(1);
    for (const server of this.servers) {
      const key = rows.map((row) => getOrInsert(ids, row[server.serverIndex]!, () => ids.size)).join();
      server.eqClass = getOrInsert(classes, key, () => new EquivalenceClass());
    }
  }

  #readOrReport(fact: Fact, target: RuleTarget): Value {
    try {
      return this.#initial(fact, target);
    } catch (error) {
      if (!(error instanceof InvalidStepError)) throw error;
      // If a key of the path is itself invalid, that key has been reported, and this problem would only be noise.
      if (!fact.from!.flat().some((key) => this.#invalid.has(key))) this.#problems.push(...error.problems);
      this.#invalid.add(fact);
      return EMPTY[fact.type];
    }
  }

  read(fact: Fact, target: RuleTarget): Value {
    if (fact.level === Level.step && !target.call) return this.stepValues[fact.slot]!;
    return (this.#readers.get(fact) ?? getOrInsert(this.#readers, fact, () => readerOf(fact)))(target, this);
  }

  /** Reads a fact during a call. A value that cannot be read is unknown here, whereas in a step it is an error. */
  readInCall(fact: Fact, target: RuleTarget): Value {
    return getOrInsert(target.call!.values, fact, () => {
      try {
        const found = fact.history ? (target.call!.stored?.get(fact)?.value ?? UNKNOWN) : this.fromPaths(fact, target);
        return fact.notFrom && found !== UNKNOWN ? this.#withoutOrigins(fact, found as string[], target) : found;
      } catch (error) {
        if (error instanceof SpecplanError) return UNKNOWN;
        throw error;
      }
    });
  }

  #withoutOrigins(fact: Fact, values: readonly string[], target: RuleTarget): Value {
    const call = target.call!;
    const traced = traceOrigins(fact, values, call.userWords, (origin) => this.read(origin, target));
    (call.origins ??= new Map()).set(fact, traced);
    return traced.value;
  }

  setterOf(fact: Fact, target: RuleTarget): Rule | undefined {
    return this.#setters[fact.slot]?.[rowOf(fact, target)];
  }

  write(fact: Fact, target: RuleTarget, value: Value, setter?: Rule): void {
    const row = rowOf(fact, target);
    this.#checkPatterns(fact, value);
    if (fact.level === Level.step) this.stepValues[fact.slot] = value;
    else (this.rows[fact.slot] ??= [])[row] = value;
    if (setter) (this.#setters[fact.slot] ??= [])[row] = setter;
  }

  #initial(fact: Fact, target: RuleTarget): Value {
    const ofCore = fact.origin === "core" && fact.name;
    if (ofCore === "toggles.features") return Object.keys(this.toggles.features);
    if (ofCore === "toggles.values") return Object.keys(this.toggles.values);
    return (
      toggledValue(fact, this.toggles) ??
      (fact.origin === "step" ? this.fromPaths(fact, target) : (fact.default ?? EMPTY[fact.type]))
    );
  }

  fromPaths(fact: Fact, target: RuleTarget): Value {
    if (fact.matches) {
      const text = this.fromPaths(
        { ...fact, type: "string", enum: undefined, default: "", matches: undefined },
        target,
      );
      return matchesAny(text as string, this.read(fact.matches, target) as string[]);
    }
    if (fact.except) {
      const items = this.fromPaths({ ...fact, except: undefined }, target);
      const globs = this.read(fact.except, target) as string[];
      return items === UNKNOWN ? items : (items as string[]).filter((item) => !matchesAny(item, globs));
    }
    if (fact.gather) return this.#gather(fact, target);
    let required: readonly string[] | undefined;
    for (const path of fact.from!) {
      const keys = this.#keys(path, target);
      if (!keys) continue;
      const value = path.includes(EVERY_ITEM)
        ? this.#itemsAt(path, keys, fact, target)
        : this.#atPath(keys, fact, target);
      if (value !== undefined) return value;
      if (keys[0] !== DEFINITION_ROOT) required ??= keys;
    }
    return valueIfAbsent(fact) ?? (!required ? EMPTY[fact.type] : target.call ? UNKNOWN : missingFact(fact, required));
  }

  #gather(fact: Fact, target: RuleTarget): Value {
    const items = fact.from!.flatMap((path) => {
      const keys = this.#keys(path, target);
      return (keys && this.#itemsAt(path, keys, fact, target)) ?? [];
    });
    return items.length > 0 ? items : valueIfAbsent(fact)!;
  }

  /** The keys of a path, with facts filled in. Undefined if the path does not apply to the target. */
  #keys(path: FactPath, target: RuleTarget): readonly string[] | undefined {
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
  #applies({ from, level, name }: Fact, target: RuleTarget): boolean {
    if (from) return from.some((path) => this.#keys(path, target));
    if (level === Level.server) return target.serverIndex > 0;
    return !name.startsWith("tool.connector") || (target as OfferedTool).origin.connector !== undefined;
  }

  /** The object that holds a path's first key: the call if it has that key, or else the step. */
  #dataFor(keys: readonly string[], { call }: RuleTarget): JsonObject {
    const root = keys[0]!;
    if (root === RESULT_ROOT) return { [root]: isOfWholeResult(keys) ? call?.result : call?.result?.data };
    return call && Object.hasOwn(call.data, root) ? call.data : this.context.data;
  }

  #packValue(keys: readonly string[]): Value | undefined {
    const declared = this.policy.facts.get(keys.join("."));
    return declared && this.stepValues[declared.slot];
  }

  #itemsAt(path: FactPath, keys: readonly string[], fact: Fact, target: RuleTarget): readonly string[] | undefined {
    const root = keys[0]!;
    const items =
      root === VALUES_ROOT
        ? readItems(this.#packValue(keys), [root], [root], fact)
        : readItems(
            root === DEFINITION_ROOT
              ? (target as OfferedTool).origin.definition
              : own(this.#dataFor(keys, target), root),
            path,
            keys,
            fact,
          );
    return this.#checkPatterns(fact, items);
  }

  #atPath(keys: readonly string[], fact: Fact, target: RuleTarget): Value | undefined {
    if (keys[0] === DEFINITION_ROOT)
      return this.#checkPatterns(fact, readDefinition((target as OfferedTool).origin.definition, keys, fact));
    const isPackValue = keys[0] === VALUES_ROOT;
    const found = isPackValue ? this.#packValue(keys) : walk(this.#dataFor(keys, target), keys);
    const checked =
      isLongList(found) && fact.read === "value"
        ? getOrInsert(this.#checkedLists, fact, () => new WeakSet())
        : undefined;
    if (checked?.has(found as object)) return found as Value;
    const value = this.#checkPatterns(fact, valueFrom(found, isPackValue ? [] : keys, fact));
    checked?.add(found as object);
    return value;
  }

  #checkPatterns<V extends Value | undefined>(fact: Fact, value: V): V {
    if (
      (typeof value !== "string" && typeof value !== "object") ||
      !this.policy.patterns.has(fact) ||
      !hasLongPattern(value)
    )
      return value;
    throw new LimitExceededError(`A glob in the fact ${quote(fact.name)}`, LIMITS.patternLength, "characters");
  }
}
