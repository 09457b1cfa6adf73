import { kept } from "../common/caches";
import type { Problem } from "../common/diagnostics";
import { InvalidStepError } from "../common/errors";
import { own } from "../common/json";
import { DEFINITION_ROOT, VALUES_ROOT } from "../policy/facts";
import { VALUE_PREFIX } from "../policy/merge";
import { Level, type Fact, type Policy, type Value } from "../policy/model";
import type { ActiveToggles } from "../policy/toggles";
import { EMPTY } from "../policy/values";
import type { Context } from "../step/context";
import { missingFact, readDefinition, readPath } from "./read-path";
import type { Subject, Tool } from "./tool";
import { TOOL_FACTS } from "./tool-facts";

/** Loading has checked that a phase reads only the facts that its subjects have. */
export type Reader = (subject: Subject, facts: Facts) => Value;

/** The subject of a step phase. */
export const STEP: Subject = { index: 0, server: "", serverIndex: 0, group: 0 };

/** Where a subject's value stands among those of one fact. */
export function rowOf(level: Level, subject: Subject): number {
  return level === Level.step ? 0 : level === Level.server ? subject.serverIndex : subject.index;
}

const readers = new WeakMap<Fact, Reader>();

export function readerOf(fact: Fact): Reader {
  return kept(readers, fact, (): Reader => {
    const { level, slot } = fact;
    if (level === Level.step) return (_, facts) => facts.ofStep[slot]!;
    if (fact.origin === "core") return own(TOOL_FACTS, fact.name) as (subject: Subject) => Value;
    if (fact.origin === "derived")
      return (subject, facts) => facts.rows[slot]?.[rowOf(level, subject)] ?? fact.default!;
    if (level === Level.server) return (subject, facts) => facts.rows[slot]![subject.serverIndex]!;
    return (subject, facts) => facts.fromPaths(fact, subject);
  });
}

/** The values of the facts in one plan. */
export class Facts {
  /** By slot. */
  readonly ofStep: Value[] = [];
  /** By slot, then by server or tool. Of a derived fact, only what rules have set. */
  readonly rows: (Value[] | undefined)[] = [];
  /** Each of the step's MCP servers. */
  readonly servers: readonly Subject[];

  /** @throws InvalidStepError with every fact of the step and its servers that is missing or has the wrong type. */
  constructor(
    private readonly policy: Policy,
    private readonly context: Context,
    private readonly toggles: ActiveToggles,
  ) {
    this.servers = [...context.servers.keys()].map((server, index) => ({
      index: 0,
      server,
      serverIndex: index + 1,
      group: index + 1,
    }));
    const problems: Problem[] = [];
    const attempt = (fact: Fact, subject: Subject): Value => {
      try {
        return this.#initial(fact, subject);
      } catch (error) {
        if (!(error instanceof InvalidStepError)) throw error;
        problems.push(...error.problems);
        return EMPTY[fact.type];
      }
    };
    // A fact comes after those in its paths.
    for (const fact of policy.facts.values()) {
      this.ofStep.push(fact.level === Level.step ? attempt(fact, STEP) : "");
      const isOfServer = fact.level === Level.server && fact.origin === "step";
      this.rows.push(isOfServer ? [STEP, ...this.servers].map((server) => attempt(fact, server)) : undefined);
    }
    if (problems.length > 0) throw new InvalidStepError(problems);
  }

  read(fact: Fact, subject: Subject): Value {
    return fact.level === Level.step ? this.ofStep[fact.slot]! : readerOf(fact)(subject, this);
  }

  isSet(fact: Fact, subject: Subject): boolean {
    return this.rows[fact.slot]?.[rowOf(fact.level, subject)] !== undefined;
  }

  write(fact: Fact, subject: Subject, value: Value): void {
    (this.rows[fact.slot] ??= [])[rowOf(fact.level, subject)] = value;
    if (fact.level === Level.step) this.ofStep[fact.slot] = value;
  }

  /** The toggle that gave the fact its value, as `features.KEY` or `values.NAME`. */
  toggleBehind(fact: Fact): string | undefined {
    if (this.#toggled(fact) === undefined) return undefined;
    return fact.feature === undefined ? fact.name : `features.${fact.feature}`;
  }

  #toggled(fact: Fact): Value | undefined {
    if (fact.origin === "value") return own(this.toggles.values, fact.name.slice(VALUE_PREFIX.length));
    return fact.feature === undefined ? undefined : own(this.toggles.features, fact.feature);
  }

  #initial(fact: Fact, subject: Subject): Value {
    if (fact.name === "toggles.deny") return this.toggles.deny;
    if (fact.name === "toggles.features") return Object.keys(this.toggles.features);
    return (
      this.#toggled(fact) ??
      (fact.origin === "step" ? this.fromPaths(fact, subject) : (fact.default ?? EMPTY[fact.type]))
    );
  }

  fromPaths(fact: Fact, subject: Subject): Value {
    let required: readonly string[] | undefined;
    for (const path of fact.from!) {
      const keys = path.map((key) => (typeof key === "string" ? key : (this.read(key, subject) as string)));
      // An empty key means that the path does not apply, as for a tool with no server.
      if (keys.includes("")) continue;
      const value = this.#atPath(keys, fact, subject);
      if (value !== undefined) return value;
      if (keys[0] !== DEFINITION_ROOT) required ??= keys;
    }
    const isAlwaysKnown = fact.read === "present" || fact.read === "count";
    return fact.default ?? (required && !isAlwaysKnown ? missingFact(fact, required) : EMPTY[fact.type]);
  }

  #atPath(keys: readonly string[], fact: Fact, subject: Subject): Value | undefined {
    if (keys[0] === DEFINITION_ROOT) return readDefinition((subject as Tool).offer.definition, keys, fact);
    if (keys[0] !== VALUES_ROOT) return readPath(this.context.data, keys, fact);
    const value = this.policy.facts.get(keys.join("."));
    return value && readPath(this.#initial(value, subject), [], fact);
  }
}
