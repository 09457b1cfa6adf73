// Checks and compiles the facts that layers declare.
import { deepFreeze, isArray, isObject, NONE, toArray, type JsonObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { suggest } from "../../util/suggest";
import { quote } from "../../util/text";
import { CORE_FACTS } from "./core-facts";
import {
  ACTION_ROOT,
  ARGUMENTS_ROOT,
  CALLED_TOOLS_ROOT,
  CONVERSATION_ROOT,
  DEFINITION_ROOT,
  RESULT_ROOT,
  USER,
  type FactBody,
} from "./fact-declaration";
import { compilePaths, refuseJsonPath } from "./fact-paths";
import { compileHistory, HISTORY_KEYS, type InputFacts } from "./history-facts";
import { publicNames } from "./internal-names";
import type { RawDeclaration } from "./merge";
import type { Fact, SourceLocation } from "./model";
import { READINGS, whereProblem, type Reading } from "./readings";
import { within, type DiagnosticReport } from "./report";
import { Level, VALUE_PREFIX, type Value, type ValueType } from "./terms";
import { valueProblem } from "./values";

const startsWith = ({ from }: Fact, key: string): boolean => from?.some(([root]) => root === key) === true;

export const readsCalledTools = (fact: Fact): boolean => startsWith(fact, CALLED_TOOLS_ROOT);
export const readsAction = (fact: Fact): boolean => startsWith(fact, ACTION_ROOT);
export const readsLabels = (fact: Fact): boolean => startsWith(fact, CONVERSATION_ROOT);

const ROOT_LEVELS = new Map<unknown, Level>([
  [DEFINITION_ROOT, Level.raw],
  [ARGUMENTS_ROOT, Level.call],
  [ACTION_ROOT, Level.call],
  [CONVERSATION_ROOT, Level.call],
  [RESULT_ROOT, Level.result],
]);

const FLAT_NAME = /^[A-Za-z][\w-]*(\.[\w-]+)*$/;

/** True for a fact that has no value while planning, such as an argument, a count of earlier calls or a result. */
export const isCallInput = ({ perCall, level }: Fact): boolean => perCall === true && level >= Level.call;

/** A fact's value if none of its paths is set. Undefined means that the fact is required. */
export function valueIfAbsent({ default: fallback, gather, read = "value" }: Fact): Value | undefined {
  return fallback ?? (gather ? NONE : READINGS[read].whenAbsent);
}

/** Where and how a fact is read, with the defaults filled in. `features.NAME` reads the config's flag of that name. */
function sourceOf(name: string, { type, from, gather, read }: FactBody): { from: readonly string[]; read: Reading } {
  const isFeature = /^features\.[^.]+$/.test(name) && type === "boolean";
  return {
    from: toArray(gather ?? from ?? (isFeature ? `config.${name}` : name)),
    read: read ?? (isFeature ? "flag" : "value"),
  };
}

/** The keys of a declaration that say what the fact means. Its default, enum and description do not. */
export function meaningOf(name: string, declaration: FactBody): JsonObject {
  const { type, derived, gather, where, matches, except, calls, notFrom } = declaration;
  const ofHistory = { calls, notFrom, ...Object.fromEntries(HISTORY_KEYS.map((key) => [key, declaration[key]])) };
  return {
    type,
    derived,
    ...sourceOf(name, declaration),
    gather: gather !== undefined,
    where,
    matches,
    except,
    ...ofHistory,
  };
}

/** The name in `{ "fact": NAME }`. */
export function referencedFact(value: unknown): string | undefined {
  return isObject(value) && typeof value.fact === "string" && Object.keys(value).length === 1 ? value.fact : undefined;
}

/** The facts of a stack: the core's, and those that layers declare. A fact is compiled when it is first looked up. */
export class FactTable {
  readonly facts = new Map<string, Fact>();
  /** The facts that are being compiled, to detect a path that depends on itself. */
  readonly #open: string[] = [];

  constructor(
    private readonly written: ReadonlyMap<string, RawDeclaration>,
    private readonly report: DiagnosticReport,
  ) {
    for (const [name, fact] of Object.entries(CORE_FACTS)) this.#add({ ...fact, name, origin: "core" });
    for (const [name, { place }] of written) this.find(name, place);
  }

  /** Whether `{{name}}` in free text refers to a fact. A core fact of a call, such as `caller`, stays plain text. */
  has(name: string): boolean {
    return this.written.has(name) || (this.facts.get(name)?.level ?? Level.call) < Level.call;
  }

  /**
   * The fact with this name. If there is none, an error is reported at `place`.
   *
   * @param keywords Other words that are valid at this place, which the error may suggest.
   */
  find(name: string, place: SourceLocation, keywords: readonly string[] = NONE): Fact | undefined {
    const written = this.written.get(name);
    if (this.facts.has(name)) return this.facts.get(name);
    if (!written) return this.#unknown(name, place, keywords);
    if (this.#open.includes(name) || this.#open.length > LIMITS.depth) {
      return this.report.error(place, "invalid_fact", `The path of ${quote(name)} depends on itself.`);
    }
    this.#open.push(name);
    const fact = this.#compile(name, written.body, written.place);
    const except = fact && this.#exceptOf(fact, written.body, written.place);
    if (fact) this.#add(this.#withNotFrom({ ...fact, except }, written.body, written.place));
    this.#open.pop();
    return this.facts.get(name);
  }

  /** Every fact has the same keys in the same order, which keeps reading them fast. */
  #add(fact: Omit<Fact, "slot">): void {
    const { name, origin, type, description, level, from, read, where, matches, perCall, feature, place } = fact;
    const slot = this.facts.size;
    this.facts.set(name, {
      name,
      slot,
      origin,
      type,
      description,
      level,
      enum: fact.enum,
      default: fact.default,
      from,
      gather: fact.gather,
      read,
      where,
      matches,
      except: fact.except,
      history: fact.history,
      notFrom: fact.notFrom,
      perCall,
      capacity: fact.capacity,
      feature,
      place,
    });
  }

  #unknown(name: string, place: SourceLocation, keywords: readonly string[] = NONE): undefined {
    if (name.startsWith("$")) return refuseJsonPath(name, place, this.report);
    const known = [...Object.keys(CORE_FACTS), ...publicNames(this.written)];
    const samePath = known.find((fact) => toArray(this.written.get(fact)?.body.from).includes(name));
    const suggestion =
      samePath ?? suggest(name, [...keywords, ...known]) ?? known.find((fact) => name === `config.${fact}`);
    this.report.error(
      place,
      "unknown_fact",
      `Unknown fact ${quote(name)}.${suggestion ? "" : ' Declare it under "facts".'}`,
      suggestion,
    );
  }

  #compile(name: string, declaration: FactBody, place: SourceLocation): Omit<Fact, "slot"> | undefined {
    const { type, description = "", derived } = declaration;
    const invalid = (message: string): undefined => this.report.errorAtKey(place, "invalid_fact", message);
    if (type === undefined) return undefined;
    const isValue = place.path[0] === "values";
    if (!FLAT_NAME.test(name))
      invalid(
        `${quote(name)} is not a valid name for a fact. Use letters, digits, _ and -, with dots between the parts.`,
      );
    if (name.startsWith(VALUE_PREFIX) && !isValue) invalid('Declare a value under "values", not under "facts".');
    this.#checkValues(declaration, type, place);

    const fact = { name, type, description, enum: declaration.enum, default: deepFreeze(declaration.default), place };
    if (isValue) return { ...fact, origin: "value", level: Level.step };
    if (declaration.calls !== undefined) {
      if ((derived ?? declaration.matches) !== undefined)
        invalid('A fact with "calls" takes no "derived" or "matches".');
      const history = compileHistory(name, declaration, place, this.#inputFacts, this.report);
      return { ...fact, origin: "history", level: Level.call, perCall: true, history };
    }
    for (const key of HISTORY_KEYS.filter((each) => declaration[each] !== undefined)) {
      const message = `${quote(key)} goes with "calls", which names the tools whose calls the fact reads.`;
      this.report.errorAtKey(within(place, key), "invalid_fact", message);
    }
    if (derived === undefined) return { ...fact, origin: "step", ...this.#reading(name, declaration, place) };
    if (fact.default === undefined) invalid('A derived fact needs a "default", for when no rule sets it.');
    if (
      (declaration.from ?? declaration.gather ?? declaration.read ?? declaration.where ?? declaration.matches) !==
      undefined
    )
      invalid("A derived fact is set by rules, so it reads no path.");
    return {
      ...fact,
      origin: "derived",
      capacity: declaration.capacity,
      level: derived === true ? Level.step : derived === "server" ? Level.server : Level.raw,
    };
  }

  get #inputFacts(): InputFacts {
    return {
      declared: (name, place) => (this.written.has(name) || this.facts.has(name) ? this.find(name, place) : undefined),
      unnamed: (name, body, place) => {
        const reading = this.#reading(name, body, place);
        const level = Math.max(reading.level, Level.call) as Level;
        const declared = { name, type: body.type!, description: "", enum: body.enum, default: body.default, place };
        return { ...declared, ...reading, slot: -1, origin: "step", level, perCall: true };
      },
    };
  }

  #exceptOf(fact: Omit<Fact, "slot">, { except }: FactBody, place: SourceLocation): Fact | undefined {
    if (except === undefined) return undefined;
    const globs = this.find(except, within(place, "except"));
    const isListOfCall = fact.type === "string[]" && fact.origin === "step" && fact.level >= Level.call;
    if (!globs || (isListOfCall && globs.origin === "value" && globs.type === "string[]")) return globs;
    const message = '"except" goes with a "string[]" that is read from a call, and names a value that holds globs.';
    return this.report.errorAtKey(within(place, "except"), "invalid_fact", message);
  }

  /** Where a value came from is known only during a call. */
  #withNotFrom(fact: Omit<Fact, "slot">, { notFrom }: FactBody, place: SourceLocation): Omit<Fact, "slot"> {
    if (notFrom === undefined) return fact;
    const ofKey = within(place, "notFrom");
    if (fact.type !== "string[]" || fact.origin === "derived") {
      const message =
        '"notFrom" leaves values out of a list. Give the fact the type "string[]", and "gather" its paths.';
      this.report.errorAtKey(ofKey, "invalid_fact", message);
    }
    const facts = toArray(notFrom).flatMap((name, index) => {
      const here = isArray(notFrom) ? within(ofKey, index) : ofKey;
      if (name === USER) return [];
      const found = this.find(name, here, [USER]);
      if (found && ((found.type !== "string" && found.type !== "string[]") || found.origin === "derived"))
        this.report.error(here, "wrong_type", `"notFrom" takes "user", and facts of text that no rule sets.`);
      return found ?? [];
    });
    const level = Math.max(Level.call, fact.level, ...facts.map((each) => each.level)) as Level;
    return { ...fact, level, perCall: true, notFrom: { user: toArray(notFrom).includes(USER), facts } };
  }

  #checkValues(declaration: FactBody, type: ValueType, place: SourceLocation): void {
    // An empty default means "not set", so it need not be in the enum.
    const meansUnset = declaration.default === "";
    const problems = [
      declaration.default === undefined
        ? undefined
        : valueProblem(declaration.default, { type, enum: meansUnset ? undefined : declaration.enum }, ["default"]),
      ...(declaration.enum ?? []).map((item, index) =>
        valueProblem(item, { type: type === "string[]" ? "string" : type }, ["enum", index]),
      ),
    ];
    for (const problem of problems) if (problem) this.report.add(place, problem);
  }

  #reading(
    name: string,
    declaration: FactBody,
    place: SourceLocation,
  ): Pick<Fact, "level" | "from" | "gather" | "read" | "where" | "matches" | "perCall" | "feature"> {
    const { from, read } = sourceOf(name, declaration);
    const { where } = declaration;
    const needed = READINGS[read].types;
    if (needed && !needed.includes(declaration.type!)) {
      this.report.error(
        within(place, "type"),
        "wrong_type",
        `A fact that is read as ${quote(read)} has the type ${needed.map(quote).join(" or ")}.`,
      );
    }
    const ofWhere = where && whereProblem(where, read);
    if (ofWhere) this.report.add(within(place, "where"), ofWhere);

    const paths = compilePaths(from, declaration, place, (key, at) => this.find(key, at), this.report);
    const keys = paths.flat().filter((key) => typeof key !== "string");
    const levels = [...paths.map(([root]) => ROOT_LEVELS.get(root) ?? Level.step), ...keys.map(({ level }) => level)];
    const perCall =
      paths.some(([root]) => root === CALLED_TOOLS_ROOT || (ROOT_LEVELS.get(root) ?? Level.step) >= Level.call) ||
      keys.some((key) => key.perCall);
    const feature = read === "flag" ? /^config\.features\.([^.{}]+)$/.exec(from[0] ?? "")?.[1] : undefined;
    const matches =
      declaration.matches === undefined ? undefined : this.find(declaration.matches, within(place, "matches"));
    const isFixedList = matches?.type === "string[]" && matches.level === Level.step && matches.origin !== "derived";
    if (matches && (!isFixedList || matches.perCall || perCall || declaration.type !== "boolean" || read !== "value")) {
      const message =
        '"matches" goes with the type "boolean" and a path into the step, and names a list that the step or a value gives.';
      this.report.errorAtKey(within(place, "matches"), "invalid_fact", message);
    }
    const level = Math.max(Level.step, ...levels) as Level;
    return { level, from: paths, gather: declaration.gather !== undefined, read, where, matches, perCall, feature };
  }
}
