import once from "lodash/once";
import { getOrInsert } from "../../../util/caches";
import { isObject, own, put, toArray, type JsonObject } from "../../../util/json";
import { always, type Cases } from "../logic/cases";
import { all, and, any, FALSE, ifElse, implies, not, or, TRUE, variable, ZERO } from "../logic/formula";
import type { Bool, Num } from "../logic/formula";
import type { Solution } from "../solution";
import { DIGITS, equal, hasOnly } from "../texts/relations";
import { term, unknownText, type Term } from "../texts/terms";
import { Counts, repeated } from "./counts";
import { ABSENT, firstOf, KINDS, type Json, type Kind, type Text } from "./json";
import { every, UnknownList, type List, type Probe } from "./lists";
import { Doubt } from "./unknowns";

/** What all the cells of one document share. */
export interface Setting {
  readonly probe: Probe;
  /** Null is a value of its own, where in a step it counts as not set. */
  readonly keepsNull: boolean;
  /** Each `where` by which a fact may count what stands under such a key. */
  wheresAt(key: string | undefined): readonly JsonObject[];
}

export const isIndex = (key: Term): Bool => and(hasOnly(key, DIGITS), not(equal(key, term())));

function kindsOf(schema: JsonObject, keepsNull: boolean): Kind[] {
  const named = schema.type ?? (schema.enum as unknown[] | undefined)?.map((value) => typeof value) ?? KINDS;
  const types = toArray(named).map((type) => (type === "integer" ? "number" : type));
  return KINDS.filter((kind) => types.includes(kind) && (kind !== "null" || keepsNull));
}

function textFits(text: Term, schema: JsonObject): Bool {
  const choices = schema.enum as string[] | undefined;
  return choices
    ? any(choices.map((choice) => equal(text, term(choice))))
    : schema.minLength
      ? not(equal(text, term()))
      : TRUE;
}

/** One place in a document that may hold anything which its schema allows. Facts that share a path share a cell. */
export class Cell implements Json {
  readonly #kinds = new Map<Kind, Bool>();
  readonly #text: Term;
  readonly #truth = variable("truth");
  readonly #number: Num;
  readonly #list: UnknownList;
  readonly #hasOthers = variable("truth");
  readonly #counts: () => Counts;
  readonly #children = new Map<string, { key: Term; cell: Cell; value: Json }>();
  readonly #itemSchema: JsonObject;
  readonly items: List;

  /**
   * @param name Its key, if that is known.
   * @param mayBeSet Its parent is there to hold it.
   */
  constructor(
    private readonly schema: JsonObject,
    private readonly setting: Setting,
    name?: string,
    mayBeSet = TRUE,
    isRequired = false,
  ) {
    const usual = (schema.default as string | undefined) ?? `some_${name ?? "text"}`;
    this.#itemSchema = [schema.items, schema.additionalProperties].find(isObject) ?? {};
    this.#text = unknownText(usual);
    this.#number = variable(schema.type !== "integer" ? "real" : schema.minimum === 0 ? "natural" : "integer");
    this.#list = new UnknownList(setting.probe, usual);
    this.items = this.#list.some;
    this.#counts = once(() => new Counts(setting.wheresAt(name), this.#itemSchema));

    const kinds = kindsOf(schema, setting.keepsNull);
    const isFree = [mayBeSet];
    for (const kind of kinds) {
      const flag = isRequired && kinds.length === 1 ? TRUE : variable("truth");
      if (flag !== TRUE) flag.definition = once(() => implies(flag, this.#fits(kind)));
      this.#kinds.set(kind, all([...isFree, flag]));
      isFree.push(not(flag));
    }
  }

  #fits(kind: Kind): Bool {
    if (kind === "string") return textFits(this.#text, this.schema);
    if (kind !== "array") return TRUE;
    const itemKinds = kindsOf(this.#itemSchema, false);
    return and(
      every(this.items, (item) => (itemKinds.includes("string") ? textFits(item, this.#itemSchema) : FALSE)),
      itemKinds.join() === "string" ? this.hasOnlyTexts() : TRUE,
    );
  }

  identity = (): string => `cell ${this.#truth.key}`;
  is = (kind: Kind): Bool => this.#kinds.get(kind) ?? FALSE;
  text = once((): Text => always(this.#text));
  number = (): Num => this.#number;
  truth = (): Bool => this.#truth;
  hasOnlyTexts = (): Bool => not(this.#hasOthers);
  forms = (): Cases<unknown> => always({ unknown: this.identity() });

  count(where: JsonObject | undefined): Num {
    return ifElse(and(this.is("array"), this.hasOnlyTexts()), where ? ZERO : this.#list.size, this.#counts().of(where));
  }

  /** A key that turns out to be an earlier one has that one's cell. */
  at(key: Term): Json {
    const {
      properties = {},
      additionalProperties: others,
      required,
    } = this.schema as Record<string, JsonObject | undefined>;
    const listed = key.text === undefined ? undefined : (own(properties, key.text) as JsonObject | undefined);
    if (key.text !== undefined && !listed && (others as unknown) === false) return ABSENT;
    return getOrInsert(this.#children, key.key, () => {
      const isMeant = key.text === undefined ? variable("truth", new Doubt("a key may be a place in a list")) : TRUE;
      const mayBeSet = or(this.is("object"), and(this.is("array"), isIndex(key), isMeant));
      const isRequired = toArray<unknown>(required).includes(key.text);
      const cell = new Cell(listed ?? this.#itemSchema, this.setting, key.text, mayBeSet, isRequired);
      const earlier = [...this.#children.values()].map((each) => ({ when: equal(key, each.key), value: each.cell }));
      return { key, cell, value: firstOf(earlier, cell) };
    }).value;
  }

  /** What it holds in an example. */
  write(solution: Solution): unknown {
    switch (KINDS.find((kind) => solution.holds(this.is(kind)))) {
      case "boolean":
        return solution.holds(this.#truth);
      case "number":
        return solution.number(this.#number);
      case "string":
        return solution.text(this.#text);
      case "null":
        return null;
      case "array":
        return Object.assign(this.#writeItems(solution), this.writeMembers(solution));
      case "object": {
        const members = this.writeMembers(solution);
        const more = this.#counts().items(solution).slice(Object.keys(members).length);
        return { ...members, ...Object.fromEntries(more.map((item, at) => [`item${at + 1}`, item])) };
      }
      default:
        return undefined;
    }
  }

  #writeItems(solution: Solution): unknown[] {
    const texts = solution.items(this.#list);
    if (solution.holds(this.#hasOthers)) return [...texts, ...this.#counts().items(solution)];
    return [...texts, ...repeated(texts[0], texts.length && solution.number(this.#list.size) - texts.length)];
  }

  writeMembers(solution: Solution): JsonObject {
    const found: JsonObject = {};
    const taken = new Set<string>();
    for (const { key, cell } of this.#children.values()) {
      const name = solution.text(key);
      const value = taken.has(name) ? undefined : cell.write(solution);
      if (value !== undefined) put(found, name, value);
      taken.add(name);
    }
    return { ...requiredOf(this.schema), ...found };
  }
}

/** The least that an object needs to meet the schema, as far as types and enums go. */
export function requiredOf({ required, properties }: JsonObject): JsonObject {
  const sampleOf = (schema: unknown): unknown => {
    const given = isObject(schema) ? schema : {};
    const samples = {
      number: given.minimum ?? 1,
      integer: given.minimum ?? 1,
      boolean: false,
      array: [],
      object: requiredOf(given),
    };
    return (
      given.const ??
      toArray(given.enum)[0] ??
      own<unknown>(samples, String(toArray(given.type)[0])) ??
      given.default ??
      "x"
    );
  };
  return Object.fromEntries(
    toArray(required).map((key) => [String(key), sampleOf(isObject(properties) && own(properties, String(key)))]),
  );
}

/** A document that is an object, whatever else is unknown of it. */
export function document(schema: JsonObject, setting: Setting): Cell {
  return new Cell({ ...schema, type: "object" }, setting, undefined, TRUE, true);
}
