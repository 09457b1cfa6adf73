import { deepFreeze, isArray, isObject, own, type JsonObject } from "../../util/json";
import { suggest } from "../../util/suggest";
import { quote } from "../../util/text";
import { missingKey, unknownKey, wrongType } from "../../util/validate";
import { schemaProblems } from "../tools/schema/patch-schemas";
import { EVENT_TYPES, EVENTS, type EventType } from "./events";
import type { EventKind, EventParameter } from "./events/definition";
import { referencedFact, type FactTable } from "./facts";
import { factsIn, toolId, type Expression, type Fact, type SourceLocation, type RuleEvent } from "./model";
import { patternProblem, regexProblem } from "./patterns";
import { within, type DiagnosticReport } from "./report";
import { Level } from "./terms";
import { valueProblem, type TypeDeclaration } from "./values";

const PLACEHOLDER = /\{\{([\w.-]+)\}\}/;

/** Checks a rule's event against the table of events, and finds the facts that it reads and sets. */
export class EventCompiler {
  constructor(
    private readonly facts: FactTable,
    private readonly toolIds: readonly string[],
    private readonly report: DiagnosticReport,
  ) {}

  compile({ type, params = {} }: { type?: string; params?: JsonObject }, place: SourceLocation): RuleEvent | undefined {
    if (type === undefined) return undefined;
    const kind: EventKind | undefined = own<EventKind>(EVENTS, type);
    if (!kind) return this.report.unknown(within(place, "type"), "event", type, EVENT_TYPES);
    const here = within(place, "params");
    this.#checkKeys(type, kind, params, here);

    const given = Object.entries(kind.params).filter(([key]) => Object.hasOwn(params, key));
    const [targetKey, target] = given.find(([, parameter]) => parameter.sets) ?? [];
    const writes =
      targetKey === undefined ? undefined : this.#target(params[targetKey], target!, within(here, targetKey));
    const expressions = new Map<string, Expression>();
    for (const [key, parameter] of given.filter(([name]) => name !== targetKey)) {
      const expression = this.#expression(params[key], parameter, writes, within(here, key));
      if (expression && factsIn(expression).length > 0) expressions.set(key, expression);
    }
    if (type === "register" && isArray(params.tools)) this.#checkTools(params.tools, within(here, "tools"));
    if (type === "patch") this.#checkSchemas(params.parameters, within(here, "parameters"));
    return {
      type: type as EventType,
      params: deepFreeze(params),
      expressions,
      reads: [...expressions.values()].flatMap(factsIn),
      writes,
    };
  }

  #checkKeys(type: string, kind: EventKind, params: JsonObject, place: SourceLocation): void {
    const known = Object.keys(kind.params);
    const unknownKeys = Object.keys(params).filter((key) => !known.includes(key));
    for (const key of unknownKeys) {
      const suggestion = suggest(key, known);
      const choices = suggestion ? "" : ` It takes ${known.join(", ") || "none"}.`;
      this.report.errorAtKey(
        within(place, key),
        "unknown_parameter",
        `Unknown parameter ${quote(key)} of ${quote(type)}.${choices}`,
        suggestion,
      );
    }
    const misspelt = unknownKeys.map((key) => suggest(key, known));
    for (const key of known) {
      if (kind.params[key]!.required && !(key in params) && !misspelt.includes(key))
        this.report.add(place, missingKey([], key));
    }
    if (kind.needsOne && Object.keys(params).length === 0) {
      this.report.error(place, "missing_key", `${quote(type)} does nothing without one of ${known.join(", ")}.`);
    }
  }

  #checkTools(names: readonly unknown[], place: SourceLocation): void {
    const known = this.toolIds.flatMap((id) => [id, id.replace(/^functions\./, "")]);
    names.forEach((name, index) => {
      if (typeof name === "string" && !this.toolIds.includes(toolId(name)))
        this.report.unknown(within(place, index), "tool", name, known);
    });
  }

  #checkSchemas(parameters: unknown, place: SourceLocation): void {
    const isFromFact = (value: unknown): boolean =>
      typeof value === "string"
        ? value.split(PLACEHOLDER).some((part, index) => index % 2 === 1 && this.facts.has(part))
        : isObject(value) && typeof value.fact === "string";
    if (!isObject(parameters) || isFromFact(parameters)) return;
    for (const [name, schema] of Object.entries(parameters))
      for (const problem of schemaProblems(schema, [name], isFromFact)) this.report.add(place, problem);
  }

  #target(name: unknown, { sets = {} }: EventParameter, place: SourceLocation): Fact | undefined {
    if (typeof name !== "string") return this.report.add(place, wrongType([], ["string"], name));
    const fact = this.facts.find(name, place);
    const refuse = (need: string): undefined =>
      this.report.error(place, "invalid_fact", `This event cannot set ${quote(name)}: ${need}.`);
    if (!fact) return undefined;
    if (fact.origin !== "derived")
      return refuse('only a fact declared as "derived" can be set, so that what locked rules read stays as it is');
    if (sets.type && sets.type !== fact.type) return refuse(`it needs a fact of the type ${sets.type}`);
    if (sets.perTool && fact.level !== Level.raw) return refuse('it needs a fact declared with "derived": "tool"');
    if (fact.enum && sets.enum?.some((value) => !fact.enum!.includes(value)))
      return refuse(`its enum must allow ${sets.enum.map(quote).join(" and ")}`);
    return fact;
  }

  #expression(
    value: unknown,
    parameter: EventParameter,
    writes: Fact | undefined,
    place: SourceLocation,
  ): Expression | undefined {
    const { type, literal, template } = parameter;
    if (type === "any") return writes && this.#typed(value, writes, true, place);
    if (type === "json") return this.#nested(value, place);
    if (type === "number[]") {
      if (!isArray(value)) return this.report.add(place, wrongType([], ["array"], value));
      return {
        list: value.flatMap((item, index) => this.#typed(item, { type: "number" }, true, within(place, index)) ?? []),
      };
    }
    const problem = parameter.regex ? regexProblem(value, []) : parameter.globs && patternProblem(value, []);
    if (problem) return this.report.add(place, problem);
    if (parameter.oneOrMore && typeof value === "string") return { literal: value };
    if (template && typeof value === "string") return this.#template(value, place, true);
    return this.#typed(value, { type, enum: parameter.enum }, !literal, place);
  }

  #template(text: string, place: SourceLocation, mustBeFacts: boolean): Expression {
    const parts = text.split(PLACEHOLDER).map((part, index): Expression => {
      if (index % 2 === 0) return { literal: part };
      const fact = mustBeFacts || this.facts.has(part) ? this.facts.find(part, place) : undefined;
      return fact ? { fact } : { literal: `{{${part}}}` };
    });
    return { template: parts };
  }

  /** Compiles a JSON value that may hold `{ "fact": NAME }` or `{{NAME}}` at any depth. */
  #nested(value: unknown, place: SourceLocation): Expression {
    if (typeof value === "string") return this.#template(value, place, false);
    if (isArray(value)) return { list: value.map((item, index) => this.#nested(item, within(place, index))) };
    if (!isObject(value)) return { literal: value };
    if (typeof value.fact === "string" && (referencedFact(value) !== undefined || this.facts.has(value.fact))) {
      const fact = this.facts.find(value.fact, within(place, "fact"));
      for (const key of Object.keys(value)) if (key !== "fact") this.report.add(place, unknownKey([], key, ["fact"]));
      return fact ? { fact } : { literal: value };
    }
    return { entries: Object.entries(value).map(([key, item]) => [key, this.#nested(item, within(place, key))]) };
  }

  #typed(value: unknown, typed: TypeDeclaration, mayBeFact: boolean, place: SourceLocation): Expression | undefined {
    const name = mayBeFact ? referencedFact(value) : undefined;
    if (name === undefined) {
      const problem = valueProblem(value, typed);
      if (problem) return this.report.add(place, problem);
      return mayBeFact ? this.#nested(value, place) : { literal: value };
    }
    const fact = this.facts.find(name, within(place, "fact"));
    if (!fact || fact.type === typed.type) return fact && { fact };
    return this.report.error(
      place,
      "wrong_type",
      `Expected a fact of the type ${typed.type}, and ${quote(name)} is ${fact.type}.`,
    );
  }
}
