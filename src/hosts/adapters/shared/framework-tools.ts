// Puts a framework's own tools into the step, and finds them again in the plan.
import groupBy from "lodash/groupBy";
import partition from "lodash/partition";
import type { Entry } from "../../../core/plan/entries";
import type { DynamicFunction, DynamicNamespace, Step } from "../../../core/step/types";
import { PLAIN_NAMESPACE } from "../../../core/tools/names/canonical-names";
import type { Plan } from "../../../runtime/planner/plan";
import { SpecplanError } from "../../../util/errors";
import { compact, isObject, NONE } from "../../../util/json";
import { quote } from "../../../util/text";
import type { FrameworkTool } from "./types";

type AnyTool = FrameworkTool<unknown>;

/** A framework accepts session tools only as plain functions. */
const PLAIN_FUNCTIONS = { namespace_tools: false, custom_tools: false, tool_search: false };

/** The key by which rules know the tool. */
export function keyOf({ name, rawName = name, namespace, server }: Omit<AnyTool, "native">): string {
  return server === undefined ? `${namespace?.name ?? PLAIN_NAMESPACE}.${rawName}` : `${server}/${rawName}`;
}

export const sharedName = (what: string, name: string): SpecplanError =>
  new SpecplanError("invalid_call", `The session and the agent both have ${what} ${quote(name)}.`);

function definitionOf({ name, rawName = name, description, inputSchema, annotations }: AnyTool): DynamicFunction {
  // A plan takes only the schema of an object. Rules see any other input as the one argument `input`.
  const isScalarOrList = isObject(inputSchema) && typeof inputSchema.type === "string" && inputSchema.type !== "object";
  const schema = isScalarOrList ? { type: "object", properties: { input: {} } } : (inputSchema as object | undefined);
  return compact({ name: rawName, description, inputSchema: schema, annotations });
}

function dynamicToolOf(tool: AnyTool): DynamicFunction {
  const { deferLoading, isGuarded, hostedAs } = tool;
  if (hostedAs !== undefined) return { ...definitionOf(tool), exposure: "directModelOnly" };
  const guarded = deferLoading ? "deferredModelOnly" : "directModelOnly";
  return compact({ ...definitionOf(tool), deferLoading, exposure: isGuarded ? guarded : undefined });
}

/** The tools of one model request of one agent. */
export class FrameworkTools<Native> {
  readonly #byName = new Map<string, FrameworkTool<Native>>();
  readonly #byKey = new Map<string, FrameworkTool<Native>>();
  readonly #dynamicTools: readonly (DynamicFunction | DynamicNamespace)[];
  readonly #catalogs: readonly (readonly [server: string, tools: DynamicFunction[]])[];

  /** If two tools have the same name, the first counts. */
  constructor(tools: readonly FrameworkTool<Native>[]) {
    for (const tool of tools) {
      if (this.#byName.has(tool.name)) continue;
      if (this.#byKey.has(keyOf(tool)))
        throw new SpecplanError("invalid_call", `Two tools of the agent have the key ${quote(keyOf(tool))}.`);
      this.#byName.set(tool.name, tool);
      this.#byKey.set(keyOf(tool), tool);
    }
    const [dynamic, ofServers] = partition(this.all, ({ server }) => server === undefined);
    const [plain, namespaced] = partition(dynamic, ({ namespace }) => namespace === undefined);
    const namespaces = Object.values(groupBy(namespaced, "namespace.name")).map((members): DynamicNamespace => {
      const { name, description } = members[0]!.namespace!;
      return compact({ type: "namespace", name, description, tools: members.map(dynamicToolOf) });
    });
    this.#dynamicTools = [...plain.map(dynamicToolOf), ...namespaces];
    this.#catalogs = Object.entries(groupBy(ofServers, "server")).map(([name, all]) => [name, all.map(definitionOf)]);
  }

  get all(): FrameworkTool<Native>[] {
    return [...this.#byName.values()];
  }

  named(name: string): FrameworkTool<Native> | undefined {
    return this.#byName.get(name);
  }

  /** Undefined for a session tool. */
  of({ key, source }: Entry): FrameworkTool<Native> | undefined {
    return source === "dynamic" || source === "mcp" ? this.#byKey.get(key) : undefined;
  }

  readonly addTo = (step: Step): Step => {
    const taken = new Set(step.dynamicTools?.map(({ name }) => name));
    const tool = this.#dynamicTools.find(({ name }) => taken.has(name));
    if (tool) throw sharedName("a tool", tool.name);
    const server = this.#catalogs.find(([name]) => Object.hasOwn(step.mcp ?? {}, name));
    if (server) throw sharedName("an MCP server", server[0]);
    return {
      ...step,
      provider: { ...step.provider, api: step.provider?.api ?? "chat", ...PLAIN_FUNCTIONS },
      mcp: { ...step.mcp, ...Object.fromEntries(this.#catalogs) },
      dynamicTools: [...(step.dynamicTools ?? NONE), ...this.#dynamicTools],
    };
  };

  /** @throws SpecplanError if the policy would miss a server's or namespace's tool, by calling it `functions.NAME`. */
  checkKeysIn(plan: Plan): void {
    const misnamed = this.all.find((tool) => {
      if (tool.server === undefined && tool.namespace === undefined) return false;
      const plainKey = keyOf({ name: tool.namespace ? (tool.rawName ?? tool.name) : tool.name });
      return plan.result.namesInRules().names.includes(plainKey) && !plan.entries.some(({ key }) => key === plainKey);
    });
    if (!misnamed) return;
    throw new SpecplanError(
      "invalid_call",
      `The policy names the tool ${quote(misnamed.name)} by a key that starts with "functions.", but its key is ${quote(keyOf(misnamed))}. Use that key.`,
    );
  }
}
