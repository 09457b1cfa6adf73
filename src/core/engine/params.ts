import partition from "lodash/partition";
import { PolicyFailureError } from "../../util/errors";
import { isArray, type JsonObject } from "../../util/json";
import { EVENTS } from "../policy/events";
import { factsIn, type Expression, type Fact, type Rule } from "../policy/model";
import { enumProblem, type Typed } from "../policy/values";
import { byRow } from "./caches/columns";
import { readerOf, type Facts } from "./facts";
import { UNKNOWN } from "./judge";
import { isFixed, Spread, spreadOf } from "./spread";
import { Tool, type Target } from "./tool";
import { premiseOf } from "./tool-facts";

function asText(value: unknown): string {
  if (value === UNKNOWN) return "?";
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

/** A parameter that depends on facts. */
interface Open {
  readonly key: string;
  readonly fill: Filler<unknown>;
  readonly typed: Typed | undefined;
  readonly differs: boolean;
  readonly reads: readonly Fact[];
  /** Names it among the columns of a catalog set. */
  readonly column: string;
}

/** One that depends only on a tool and its shape is filled in once for each tool of a catalog set. */
function keptByRow(open: Open, first: Tool, facts: Facts): Open {
  const premises = open.reads.map((fact) =>
    fact.origin !== "core" ? undefined : isFixed(fact) ? facts.around.hintsKey : premiseOf(fact, first, facts.around),
  );
  if (premises.includes(undefined)) return open;
  const fill = byRow(`${open.column} ${premises.join()}`, (tool: Tool) => open.fill(tool, facts));
  return { ...open, fill: (member) => fill(member as Tool) };
}

/** A rule's parameters, ready to have facts filled in as they stand when its event applies. */
export class Params {
  /** The members of a class may get different ones. */
  readonly differ: boolean;
  readonly #open: readonly Open[];

  constructor(private readonly rule: Rule) {
    const { type, writes, expressions } = rule.event;
    this.#open = [...expressions].map(([key, expression]) => {
      const parameter = EVENTS[type].params[key]!;
      const typed =
        parameter.type === "any" ? writes : parameter.enum && { type: "string" as const, enum: parameter.enum };
      const reads = factsIn(expression);
      return {
        key,
        reads,
        column: `param ${JSON.stringify([rule.event.params[key], reads.map(({ name }) => name)])}`,
        fill: fillerOf(expression),
        typed,
        differs: reads.some((fact) => spreadOf(fact) === Spread.target),
      };
    });
    this.differ = this.#open.some(({ differs }) => differs);
  }

  for(target: Target, facts: Facts): JsonObject {
    const { params } = this.rule.event;
    return this.#open.length === 0 ? params : this.#fill({ ...params }, this.#open, target, facts);
  }

  /** For each member of this target's class in turn. One member's are overwritten by the next one's. */
  forMembers(target: Target, facts: Facts): (member: Target) => JsonObject {
    const [own, shared] = partition(this.#open, ({ differs }) => differs);
    const params = this.#fill({ ...this.rule.event.params }, shared, target, facts);
    const kept = target instanceof Tool && target.columns ? own.map((open) => keptByRow(open, target, facts)) : own;
    return (member) => this.#fill(params, kept, member, facts);
  }

  #fill(params: JsonObject, open: readonly Open[], target: Target, facts: Facts): JsonObject {
    for (let index = 0; index < open.length; index++) {
      const { key, fill, typed } = open[index]!;
      const value = (params[key] = fill(target, facts));
      const problem = typed && enumProblem(value, typed, []);
      if (problem)
        throw new PolicyFailureError(this.rule.name, `The parameter "${key}" cannot be used. ${problem.message}`);
    }
    return params;
  }
}
