// The symbolic inputs of a run: a step, some tools and a call. Both policies of a diff get the same inputs.
//
// A step may have any number of tools, but a run tracks only one arbitrary tool from each source, besides the tools
// that packs define. What the untracked tools do is over-approximated.
import once from "lodash/once";
import { EVERY_ITEM, type FactPath, type Policy } from "../../../core/policy/model";
import { DYNAMIC_FUNCTION, EXTENSION_TOOL, SERVER_SCHEMA, STEP_SCHEMA } from "../../../core/step/schema";
import { isObject, overlay, own, toArray, type JsonObject } from "../../../util/json";
import { BOOLEAN, STRING } from "../../../util/validate";
import { always } from "../logic/cases";
import { implies, not, variable, type Bool, type Num } from "../logic/formula";
import type { Solution } from "../solution";
import { equal } from "../strings/relations";
import { term, stringVariable, type StringTerm } from "../strings/terms";
import { constant, orElse, type SymbolicString } from "../values/json";
import { symbolicDocument, type JsonVariable, type JsonVariableOptions } from "../values/json-variable";
import type { ListVariable } from "../values/lists";
import { VariablePool } from "../values/variables";
import { SymbolicHistory } from "./history";
import { SymbolicScopes } from "./scopes";

const SUPPLIED_SOURCES = ["mcp", "extension", "dynamic"] as const;
export type SuppliedSource = (typeof SUPPLIED_SOURCES)[number];

const MCP_TOOL = { properties: { name: STRING, description: { type: ["string", "null"] } }, required: ["name"] };
const DEFINITIONS: Record<SuppliedSource, JsonObject> = {
  mcp: MCP_TOOL,
  extension: EXTENSION_TOOL,
  dynamic: DYNAMIC_FUNCTION,
};

const RESULT = { properties: { text: STRING, isError: BOOLEAN, data: {} }, required: ["text", "isError"] };

/** A tracked tool that stands for any tool which a step may supply from one source. */
export class SuppliedTool {
  readonly id: string;
  readonly exists: Bool = variable("boolean");
  /** Separate from `exists`, since a server may have no tools. */
  readonly serverExists: Bool = variable("boolean");
  readonly server: StringTerm;
  readonly definition: JsonVariable;
  readonly rawName: StringTerm;
  /** Empty for a plain tool and for an MCP tool. */
  readonly namespace: SymbolicString;
  readonly parameters: ListVariable;
  /**
   * The size variables that rules read, each with its characters per unit. An example pads the description to match.
   */
  readonly lengths: { readonly size: Num; readonly characters: number }[] = [];

  /** @param rank Numbers the tracked tools of one source, from 0. */
  constructor(
    readonly source: SuppliedSource,
    readonly rank: number,
    { variables, step }: SymbolicInputs,
    jsonOptions: JsonVariableOptions,
  ) {
    const suffix = rank > 0 ? `${rank + 1}` : "";
    this.id = `${source} ${rank}`;
    this.server = source === "mcp" ? stringVariable(`server${suffix}`) : term();
    this.namespace = always(source === "dynamic" ? stringVariable("") : term());
    const name = { default: source === "mcp" ? `tool${suffix}` : `${source}_tool${suffix}` };
    this.definition = symbolicDocument(
      overlay(DEFINITIONS[source], { properties: { name } }) as JsonObject,
      jsonOptions,
    );
    if (source === "extension") this.namespace = orElse(this.definition.at(term("namespace")), constant("")).text();
    this.rawName = this.definition.at(term("name")).text()[0]!.value;
    this.parameters = variables.list(`parameters ${this.id}`, "parameter");
    const needs = source === "mcp" ? this.serverExists : not(equal(this.rawName, term()));
    this.exists.definition = once(() => implies(this.exists, needs));
    this.serverExists.definition = once(() =>
      implies(this.serverExists, step.at(term("mcp")).at(this.server).is("object")),
    );
  }

  /** The tool's definition in a solution, or undefined if the tool does not exist there. */
  concretize(solution: Solution): JsonObject | undefined {
    if (!solution.holds(this.exists)) return undefined;
    const names = solution.items(this.parameters);
    const inputSchema = { type: "object", properties: Object.fromEntries(names.map((name) => [name, {}])) };
    const definition = this.definition.concretize(solution) as JsonObject;
    return names.length > 0 ? { ...definition, inputSchema: overlay(inputSchema, definition.inputSchema) } : definition;
  }

  /** The part of a step that supplies the given definition from this tool's source. */
  supply(tool: JsonObject, solution: Solution): JsonObject {
    const namespace = solution.text(solution.case(this.namespace));
    if (this.source === "mcp") return { mcp: { [solution.text(this.server)]: { tools: [tool] } } };
    if (this.source === "extension") return { extensionTools: [tool] };
    return { dynamicTools: [namespace ? { type: "namespace", name: namespace, tools: [tool] } : tool] };
  }
}

/** Merges tools into a step. It is like `overlay`, but it concatenates lists. */
export function withTools(step: unknown, tools: unknown): unknown {
  if (Array.isArray(tools)) return [...toArray(step), ...(tools as unknown[])];
  if (!isObject(tools)) return tools;
  const base = isObject(step) ? step : {};
  return {
    ...base,
    ...Object.fromEntries(Object.entries(tools).map(([key, part]) => [key, withTools(own(base, key), part)])),
  };
}

export class SymbolicInputs {
  readonly variables = new VariablePool();
  readonly jsonOptions: JsonVariableOptions;
  readonly step: JsonVariable;
  readonly scopes: SymbolicScopes;
  /** The arguments of a call, as a model would send them. */
  readonly arguments: JsonVariable;
  /** Keys that the arguments have. A key that is not set in `arguments` has the value null. */
  readonly argumentKeys = this.variables.list("argument keys", "argument");
  readonly history: SymbolicHistory;
  /** A call's result. `data` is its structured content. */
  readonly result: JsonVariable;
  readonly tools: readonly SuppliedTool[];

  /**
   * @param refinedFacts Derived facts of the step that tools set. Under each policy a single tool decides the value of
   * such a fact. So one more tool is tracked for each fact and policy, and the untracked tools can be assumed to leave
   * the fact alone.
   */
  constructor(
    readonly policies: readonly Policy[],
    readonly refinedFacts: ReadonlySet<string> = new Set(),
  ) {
    const counted = policies.flatMap(({ facts }) => [...facts.values()].filter(({ where }) => where));
    const mayEndIn = (last: unknown, key: string | undefined): boolean =>
      key === undefined || typeof last !== "string" || last === key;
    this.jsonOptions = {
      probe: this.variables.probe,
      keepsNull: false,
      wheresAt: (key) =>
        counted.flatMap(({ from, where }) => (from!.some((path) => mayEndIn(path.at(-1), key)) ? [where!] : [])),
    };
    const mcp = { additionalProperties: SERVER_SCHEMA };
    this.step = symbolicDocument(overlay(STEP_SCHEMA, { properties: { mcp } }) as JsonObject, this.jsonOptions);
    this.scopes = new SymbolicScopes(this.step);
    this.arguments = symbolicDocument({}, this.jsonOptions);
    this.history = new SymbolicHistory(policies, this.step, this.jsonOptions);
    this.result = symbolicDocument(RESULT, this.jsonOptions);
    const ranks = Array.from({ length: 1 + refinedFacts.size * policies.length }, (_, rank) => rank);
    const ofTools = { ...this.jsonOptions, keepsNull: true };
    this.tools = ranks.flatMap((rank) =>
      SUPPLIED_SOURCES.map((source) => new SuppliedTool(source, rank, this, ofTools)),
    );
  }

  /** The server of each tracked MCP tool. */
  get servers(): { id: string; exists: Bool; suppliedMcp: SuppliedTool }[] {
    const tools = this.tools.filter(({ source }) => source === "mcp");
    return tools.map((suppliedMcp) => ({ id: suppliedMcp.id, exists: suppliedMcp.serverExists, suppliedMcp }));
  }

  /** The constant keys that follow this start of a path in the paths of all facts. */
  keysAfter(start: FactPath): string[] {
    const mayMeet = (a: FactPath[number], b: FactPath[number] | undefined): boolean =>
      a === b || [a, b].some((key) => typeof key === "object" || key === EVERY_ITEM);
    const paths = this.policies.flatMap(({ facts }) => [...facts.values()].flatMap(({ from = [] }) => from));
    const keys = paths.map((path) => start.every((key, at) => mayMeet(key, path[at])) && path[start.length]);
    return [...new Set(keys.filter((key) => typeof key === "string"))].filter((key) => key !== EVERY_ITEM);
  }

  concretizeArguments(solution: Solution): JsonObject {
    const nulls = Object.fromEntries(solution.items(this.argumentKeys).map((key) => [key, null]));
    return { ...nulls, ...(this.arguments.concretize(solution) as JsonObject) };
  }

  concretizeStep(
    solution: Solution,
    edit = (_: SuppliedTool, definition: JsonObject): JsonObject => definition,
  ): JsonObject {
    return this.tools.reduce((step, tool) => {
      const definition = tool.concretize(solution);
      return definition ? withTools(step, tool.supply(edit(tool, definition), solution)) : step;
    }, this.step.concretize(solution)) as JsonObject;
  }
}
