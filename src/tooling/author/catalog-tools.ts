// The tools of the catalogs that `check` is given, with their schemas, and which of them a rule or a fact concerns.
import once from "lodash/once";
import { evaluate, partiallyEvaluate, type PlanResult } from "../../core/engine";
import { ARGUMENTS_ROOT, isOfWholeResult, RESULT_ROOT } from "../../core/policy/fact-declaration";
import {
  factsOf,
  type Condition,
  type Fact,
  type FactPath,
  type HistoryDefinition,
  type Leaf,
  type Policy,
} from "../../core/policy/model";
import { Level } from "../../core/policy/terms";
import { PARAMETERS } from "../../core/policy/undeclared-arguments";
import { propertiesOf } from "../../core/tools/schema/parameters";
import { matchesAny } from "../../util/glob";
import { isObject } from "../../util/json";
import { isNameFact } from "./name-checks";
import { SchemaNode } from "./schema-paths";

export interface CatalogTool {
  readonly key: string;
  readonly parameters: readonly string[];
  /** The parameters whose schemas are not known, since some rule patches them. */
  readonly patched: ReadonlySet<string>;
  readonly input: SchemaNode;
  readonly output: SchemaNode | undefined;
}

/** The schemas that a path starts in. Undefined if some tool may have anything at the path. */
export function schemasAt(path: FactPath, tools: readonly CatalogTool[]): SchemaNode[] | undefined {
  const [root, key] = path;
  if (root === ARGUMENTS_ROOT)
    return tools.some(({ patched }) => patched.has(key as string)) ? undefined : tools.map(({ input }) => input);
  return root === RESULT_ROOT && !isOfWholeResult(path) ? outputSchemasOf(tools) : undefined;
}

/** Undefined unless every tool has an output schema. */
export const outputSchemasOf = (tools: readonly CatalogTool[]): SchemaNode[] | undefined =>
  tools.every(({ output }) => output) ? tools.map(({ output }) => output!) : undefined;

/** True if a catalog alone decides the comparison, as it does for a tool's name. `tool.parameters` does not count. */
function picksTools(leaf: Leaf): boolean {
  const isGiven = (fact: Fact): boolean =>
    fact.origin === "value" ||
    (fact.origin === "core" &&
      fact.level > Level.step &&
      (isNameFact(fact) || (fact.level <= Level.raw && fact.name !== PARAMETERS)));
  return factsOf(leaf).every(isGiven);
}

export class CatalogTools {
  readonly patched: ReadonlySet<string>;
  readonly #tools = once(() =>
    this.result.tools.map(({ names, parameters, spec }, index): CatalogTool => ({
      key: names.key,
      parameters: [
        ...this.result.calls.constraints(index, "host").parameters,
        ...Object.keys(propertiesOf(parameters)),
      ],
      patched: this.patched,
      input: new SchemaNode(spec?.ownSchema ?? parameters),
      output: spec?.outputSchema && new SchemaNode(spec.outputSchema, spec.outputSchema, true),
    })),
  );

  /** @param result The plan that the shipped packs make of the catalogs. */
  constructor(
    private readonly result: PlanResult,
    { rules }: Policy,
  ) {
    this.patched = new Set(
      [...rules.values()].flatMap(({ event: { params } }) =>
        isObject(params.parameters) ? Object.keys(params.parameters) : [],
      ),
    );
  }

  /** For each condition, the tools for which it can hold. */
  async matching(all: readonly Condition[]): Promise<CatalogTool[][]> {
    const conditions = all.map((condition) => partiallyEvaluate(condition, (leaf) => !picksTools(leaf)));
    const matching = all.map((): CatalogTool[] => []);
    for (const [index, tool] of all.length > 0 ? this.#tools().entries() : []) {
      const results = await evaluate(conditions, (fact) => fact.default ?? this.result.trace.read(index, fact));
      results.forEach(({ holds }, at) => holds && matching[at]!.push(tool));
    }
    return matching;
  }

  /** The tools whose calls a history fact reads. */
  calledBy({ calls }: HistoryDefinition): CatalogTool[] {
    return this.#tools().filter(({ key }) => matchesAny(key, calls));
  }
}
