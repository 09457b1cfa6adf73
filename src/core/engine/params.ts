import partition from "lodash/partition";
import { PolicyFailureError } from "../../util/errors";
import { isArray, type JsonObject } from "../../util/json";
import { EVENTS } from "../policy/events";
import { factsIn, type Expression, type Fact, type Rule } from "../policy/model";
import { enumProblem, type TypeDeclaration } from "../policy/values";
import { byRow } from "./caches/columns";
import { UNKNOWN } from "./evaluate/conditions";
import { readerOf, type FactStore } from "./facts/fact-store";
import { cacheKeyOf } from "./facts/tool-facts";
import { isFixed, Variance, varianceOf } from "./facts/variance";
import { OfferedTool, type RuleTarget } from "./tools/offered-tool";

function asText(value: unknown): string {
  if (value === UNKNOWN) return "?";
  return isArray(value) ? value.join(", ") : typeof value === "string" ? value : JSON.stringify(value);
}

type Filler<T> = (target: RuleTarget, facts: FactStore) => T;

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

/** A parameter whose value depends on facts. */
interface DynamicParam {
  readonly key: string;
  readonly fill: Filler<unknown>;
  readonly typed: TypeDeclaration | undefined;
  readonly differs: boolean;
  readonly reads: readonly Fact[];
  /** The key of the parameter's column in a catalog set. */
  readonly column: string;
}

/** Caches the parameter for each tool of a catalog set, if its value depends only on the tool and the tool's shape. */
function cachedByRow(dynamic: DynamicParam, first: OfferedTool, facts: FactStore): DynamicParam {
  const keys = dynamic.reads.map((fact) =>
    fact.origin !== "core"
      ? undefined
      : isFixed(fact)
        ? facts.toolContext.hintsKey
        : cacheKeyOf(fact, first, facts.toolContext),
  );
  if (keys.includes(undefined)) return dynamic;
  const fill = byRow(`${dynamic.column} ${keys.join()}`, (tool: OfferedTool) => dynamic.fill(tool, facts));
  return { ...dynamic, fill: (member) => fill(member as OfferedTool) };
}

/** The parameters of a rule's event. Facts are filled in with the values that they have when the event applies. */
export class RuleParams {
  /** True if the members of a class may get different values. */
  readonly differ: boolean;
  readonly #dynamic: readonly DynamicParam[];

  constructor(private readonly rule: Rule) {
    const { type, writes, expressions } = rule.event;
    this.#dynamic = [...expressions].map(([key, expression]) => {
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
        differs: reads.some((fact) => varianceOf(fact) === Variance.target),
      };
    });
    this.differ = this.#dynamic.some(({ differs }) => differs);
  }

  for(target: RuleTarget, facts: FactStore): JsonObject {
    const { params } = this.rule.event;
    return this.#dynamic.length === 0 ? params : this.#fill({ ...params }, this.#dynamic, target, facts);
  }

  /** Gives a function that fills the parameters for a member of the target's class. Every call reuses one object. */
  forMembers(target: RuleTarget, facts: FactStore): (member: RuleTarget) => JsonObject {
    const [own, shared] = partition(this.#dynamic, ({ differs }) => differs);
    const params = this.#fill({ ...this.rule.event.params }, shared, target, facts);
    const kept =
      target instanceof OfferedTool && target.columns ? own.map((dynamic) => cachedByRow(dynamic, target, facts)) : own;
    return (member) => this.#fill(params, kept, member, facts);
  }

  #fill(params: JsonObject, dynamic: readonly DynamicParam[], target: RuleTarget, facts: FactStore): JsonObject {
    for (let index = 0; index < dynamic.length; index++) {
      const { key, fill, typed } = dynamic[index]!;
      const value = (params[key] = fill(target, facts));
      const problem = typed && enumProblem(value, typed, []);
      if (problem)
        throw new PolicyFailureError(this.rule.name, `The parameter "${key}" cannot be used. ${problem.message}`);
    }
    return params;
  }
}
