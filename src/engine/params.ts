import { PolicyFailureError } from "../common/errors";
import { isArray, type JsonObject } from "../common/json";
import { EVENTS } from "../policy/events";
import type { Expression, Rule } from "../policy/model";
import { enumProblem, type Typed } from "../policy/values";
import { readerOf, type Facts } from "./facts";
import { Spread, spreadOf } from "./spread";
import type { Target } from "./tool";

function asText(value: unknown): string {
  return isArray(value) ? value.join(", ") : typeof value === "string" ? value : JSON.stringify(value);
}

type Filler<T> = (target: Target, facts: Facts) => T;

function fillerOf(expression: Expression): Filler<unknown> {
  if ("fact" in expression) return readerOf(expression.fact);
  if ("literal" in expression) return () => expression.literal;
  if ("entries" in expression) {
    const entries = expression.entries.map(([key, item]) => [key, fillerOf(item)] as const);
    return (target, facts) => Object.fromEntries(entries.map(([key, fill]) => [key, fill(target, facts)]));
  }
  const items = ("list" in expression ? expression.list : expression.template).map(fillerOf);
  if ("list" in expression) return (target, facts) => items.map((fill) => fill(target, facts));
  return (target, facts) => items.reduce((text, fill) => text + asText(fill(target, facts)), "");
}

/** A rule's parameters, ready to have facts filled in. */
export class Params {
  /** The members of a class may get different ones. */
  readonly differ: boolean;
  /** A frozen object is slow to copy. */
  readonly #written: JsonObject;
  readonly #open: readonly { key: string; fill: Filler<unknown>; typed: Typed | undefined }[];

  constructor(private readonly rule: Rule) {
    const { type, reads, writes, expressions } = rule.event;
    this.#written = { ...rule.event.params };
    this.differ = reads.some((fact) => spreadOf(fact) === Spread.target);
    this.#open = [...expressions].map(([key, expression]) => {
      const parameter = EVENTS[type].params[key]!;
      const typed =
        parameter.type === "any" ? writes : parameter.enum && { type: "string" as const, enum: parameter.enum };
      return { key, fill: fillerOf(expression), typed };
    });
  }

  /** With the facts as they stand now. */
  for(target: Target, facts: Facts): JsonObject {
    const { name, event } = this.rule;
    if (this.#open.length === 0) return event.params;
    const params = { ...this.#written };
    for (const { key, fill, typed } of this.#open) {
      params[key] = fill(target, facts);
      const problem = typed && enumProblem(params[key], typed, []);
      if (problem) throw new PolicyFailureError(name, `The parameter "${key}" cannot be used. ${problem.message}`);
    }
    return params;
  }
}
