// Compiles conditions, in json-rules-engine's own form and in the short form `when`.
import isEqual from "lodash/isEqual";
import { LimitExceededError } from "../../util/errors";
import { isArray, isObject, type JsonObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { quote } from "../../util/text";
import { missingKey, unknownKey, wrongType } from "../../util/validate";
import { comparisonProblem, operatorProblem } from "./comparison";
import { flatName } from "./fact-paths";
import { referencedFact, type FactTable } from "./facts";
import { isInternal, publicNames } from "./internal-names";
import type { LayerChange, RawDeclaration } from "./merge";
import type { Branch, Condition, NamedCondition, Rule, SourceLocation } from "./model";
import { fileAndLine, within, type DiagnosticReport } from "./report";
import { Level } from "./terms";
import { comparisonsIn, type WrittenComparison } from "./when";

/** The keys that mean the same in both forms of a condition. */
const COMBINATORS = ["all", "any", "not", "condition"] as const;
type Combinator = (typeof COMBINATORS)[number];
const isCombinator = (key: string): key is Combinator => (COMBINATORS as readonly string[]).includes(key);

const FORMS = [...COMBINATORS, "fact", "when"] as const;
const ANNOTATION_KEYS = ["name", "description", "replaces"];

/** A placeholder for a condition that has an error, so that checking can go on. */
const BROKEN: Branch = { kind: "all", children: [] };

/** Whether the condition compiled without errors, and so holds no placeholder. */
export function isValidCondition(condition: Condition): boolean {
  return condition.kind === "leaf" || (condition !== BROKEN && condition.children.every(isValidCondition));
}

/** Checks conditions, and expands references to named conditions. */
export class ConditionCompiler {
  readonly #named = new Map<string, Condition>();
  readonly #sizes = new Map<Condition, number>();
  /** The named conditions that are being expanded, to detect a cycle. */
  readonly #open: string[] = [];

  constructor(
    private readonly written: ReadonlyMap<string, RawDeclaration>,
    private readonly facts: FactTable,
    private readonly report: DiagnosticReport,
  ) {
    for (const [name, { place }] of written) this.#reference(name, place);
  }

  named(changes: readonly LayerChange[]): Map<string, NamedCondition> {
    return new Map(
      [...this.written].map(([name, { body, place }]) => {
        const { children } = this.#named.get(name) as Branch;
        const description = typeof body.description === "string" ? body.description : "";
        const replaced = changes.findLast((change) => change.kind === "condition" && change.name === name)?.before;
        // Replacing an internal condition is an error, and needs no warning as well.
        const replacesPublic = replaced?.place.layer.shipped && !isInternal({ name, place: replaced.place });
        const isUnmarked =
          replacesPublic && !place.layer.shipped && body.replaces !== true && !isEqual(replaced.body, body);
        return [
          name,
          { description, condition: children[0]!, place, unmarkedReplacement: isUnmarked ? place : undefined },
        ];
      }),
    );
  }

  /** Compiles the `when` or the `conditions` of a rule or invariant. Undefined unless it has exactly one of the two. */
  compileOwn(body: JsonObject, place: SourceLocation): Pick<Rule, "condition" | "conditionPlace"> | undefined {
    const [key, second] = (["when", "conditions"] as const).filter((each) => body[each] !== undefined);
    if (!key) return this.report.error(place, "missing_key", 'The key "when" or "conditions" is missing.');
    if (second)
      return this.report.errorAtKey(within(place, second), "unknown_key", 'Give "when" or "conditions", not both.');
    const [node, conditionPlace] = [body[key], within(place, key)];
    return {
      condition: key === "when" ? this.#when(node, conditionPlace) : this.#compile(node, conditionPlace),
      conditionPlace,
    };
  }

  #compile(node: unknown, place: SourceLocation): Condition {
    if (!isObject(node)) return this.report.add(place, wrongType([], ["object"], node)) ?? BROKEN;
    const form = FORMS.find((key) => key in node) ?? ("operator" in node ? "fact" : undefined);
    const keys: readonly string[] = form === "fact" ? ["fact", "operator", "value"] : form ? [form] : FORMS;
    const unknownKeys = Object.keys(node).filter(
      (key) => !keys.includes(key) && !ANNOTATION_KEYS.includes(key) && key !== "path",
    );
    for (const key of unknownKeys) this.report.add(place, unknownKey([], key, keys));
    if ("path" in node) return this.#jsonPath(node, place);

    switch (form) {
      case undefined:
        if (unknownKeys.length === 0)
          this.report.error(
            place,
            "missing_key",
            `A condition needs one of ${FORMS.map(quote).join(", ")}. { "all": [] } always holds.`,
          );
        return BROKEN;
      case "fact":
        return this.#leaf(node, place);
      case "when":
        return this.#when(node.when, within(place, form));
      default:
        return this.#combine(form, node[form], within(place, form), (...part) => this.#compile(...part));
    }
  }

  /** The short form: each key is a fact or a combinator, and all keys must hold. */
  #when(node: unknown, place: SourceLocation): Condition {
    if (!isObject(node)) return this.report.add(place, wrongType([], ["object"], node)) ?? BROKEN;
    if ("fact" in node && "operator" in node) return this.#compile(node, place);
    const children = Object.entries(node).flatMap(([key, value]) => {
      if (isCombinator(key)) return this.#combine(key, value, within(place, key), (...part) => this.#when(...part));
      const written = comparisonsIn(key, value, within(place, key), this.facts);
      const message = `Give ${quote(key)} a value, a list, or at least one operator.`;
      if (written.length === 0) return this.report.error(within(place, key), "missing_key", message) ?? BROKEN;
      return written.map((each) => this.#comparison(each));
    });
    return children.length === 1 ? children[0]! : this.#branch({ kind: "all", children }, place);
  }

  /** @param compilePart Compiles an inner condition, in the same form as the outer condition. */
  #combine(
    kind: Combinator,
    items: unknown,
    place: SourceLocation,
    compilePart: (node: unknown, place: SourceLocation) => Condition,
  ): Condition {
    if (kind === "condition") return this.#reference(items, place);
    if (kind === "not") return this.#branch({ kind, children: [compilePart(items, place)] }, place);
    if (!isArray(items)) return this.report.add(place, wrongType([], ["array"], items)) ?? BROKEN;
    if (kind === "any" && items.length === 0) {
      const message = 'An empty "any" would always hold. Add a condition, or write { "all": [] } if that is meant.';
      return this.report.error(place, "empty_any", message) ?? BROKEN;
    }
    return this.#branch({ kind, children: items.map((item, index) => compilePart(item, within(place, index))) }, place);
  }

  /**
   * Counts the expanded size as it grows. A chain of named conditions that each use the previous twice is exponential.
   */
  #branch(branch: Branch, place: SourceLocation): Branch {
    const size = branch.children.reduce((sum, child) => sum + (this.#sizes.get(child) ?? 1), 1);
    if (size > LIMITS.conditions)
      throw new LimitExceededError(`The condition at ${fileAndLine(place)}`, LIMITS.conditions, "parts");
    this.#sizes.set(branch, size);
    return branch;
  }

  #reference(name: unknown, place: SourceLocation): Condition {
    if (typeof name !== "string") return this.report.add(place, wrongType([], ["string"], name)) ?? BROKEN;
    const written = this.written.get(name);
    if (!written) return this.report.unknown(place, "condition", name, publicNames(this.written)) ?? BROKEN;
    if (this.#open.includes(name)) {
      const cycle = [...this.#open.slice(this.#open.indexOf(name)), name].join(" → ");
      return this.report.error(place, "condition_cycle", `A cycle of named conditions: ${cycle}.`) ?? BROKEN;
    }
    if (!this.#named.has(name)) {
      if (this.#open.push(name) > LIMITS.depth)
        throw new LimitExceededError(`The condition ${quote(name)}`, LIMITS.depth, "levels of nesting");
      this.#named.set(
        name,
        this.#branch({ kind: "all", name, children: [this.#compile(written.body, written.place)] }, place),
      );
      this.#open.pop();
    }
    return this.#named.get(name)!;
  }

  #jsonPath({ fact, path }: JsonObject, place: SourceLocation): Condition {
    const flat = flatName([fact, path].filter((part) => typeof part === "string").join("."));
    const message = `JSONPath is not supported, since a mistyped path fails silently. Facts are flat: use "fact": ${quote(flat)}.`;
    return this.report.errorAtKey(within(place, "path"), "json_path", message) ?? BROKEN;
  }

  #leaf(node: JsonObject, place: SourceLocation): Condition {
    const { fact: name, operator, value } = node;
    const malformed = [
      ...["fact", "operator", "value"].filter((key) => !(key in node)).map((key) => missingKey([], key)),
      ...["fact", "operator"]
        .filter((key) => key in node && typeof node[key] !== "string")
        .map((key) => wrongType([key], ["string"], node[key])),
    ];
    for (const problem of malformed) this.report.add(place, problem);
    if (malformed.length > 0 || typeof name !== "string" || typeof operator !== "string") return BROKEN;
    const [factPlace, operatorPlace, valuePlace] = [
      within(place, "fact"),
      within(place, "operator"),
      within(place, "value"),
    ];
    return this.#comparison({ name, operator, value, place, factPlace, operatorPlace, valuePlace });
  }

  #comparison({ name, operator, value, place, factPlace, operatorPlace, valuePlace }: WrittenComparison): Condition {
    if (isObject(value) && "path" in value) return this.#jsonPath(value, valuePlace);
    const fact = this.facts.find(name, factPlace);
    const otherName = referencedFact(value);
    const other = otherName === undefined ? undefined : this.facts.find(otherName, within(valuePlace, "fact"));
    const isKnown = fact !== undefined && (otherName === undefined || other !== undefined);
    const problem =
      operatorProblem(operator) ?? (isKnown ? comparisonProblem(fact, operator, value, other) : undefined);
    if (problem)
      this.report.add(problem.path[0] === "value" ? valuePlace : operatorPlace, {
        ...problem,
        path: problem.path.slice(1),
      });
    if (problem || !isKnown) return BROKEN;
    const level = Math.max(fact.level, other?.level ?? Level.step) as Level;
    return { kind: "leaf", fact, operator, value, other, level, place, valuePlace };
  }
}
