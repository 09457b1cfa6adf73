// A plan as the answer to tools/list.
import { isSpecType, type Tool } from "@modelcontextprotocol/server";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/server/validators/ajv";
import attempt from "lodash/attempt";
import pickBy from "lodash/pickBy";
import { getOrInsert } from "../../util/caches";
import { withDeadline } from "../../util/io/deadline";
import { digest } from "../../util/hash";
import type { JsonObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import type { ListedTool } from "../../providers/listed-tools";
import type { Plan } from "../../runtime/planner/plan";
import type { Wording } from "../../core/policy/wording";
import type { SessionCall } from "../../runtime/session/types";

/** It is no tool of the plan. It only carries a call, and so the rules see that call alone. */
export const CARRIER = "call_tool";

export interface Listing {
  readonly tools: Tool[];
  readonly digest: string;
}

const listings = new WeakMap<Plan, Listing>();
const usable = new WeakMap<object, boolean>();

function carrier(wording: Wording): Tool {
  const properties = {
    name: { type: "string", description: wording.callToolName },
    arguments: { type: "object", description: wording.callToolArguments, additionalProperties: true },
  };
  return {
    name: CARRIER,
    description: wording.callTool,
    inputSchema: { type: "object", properties, required: ["name"], additionalProperties: false },
  };
}

/** Undefined if it has other keys, which would be arguments that the tool never gets. */
export function carriedBy({ name, arguments: args, ...stray }: JsonObject = {}): SessionCall | undefined {
  return typeof name === "string" && Object.keys(stray).length === 0 ? { name, arguments: args } : undefined;
}

function compiles(schema: object): boolean {
  const compile = (): unknown => attempt(() => new AjvJsonSchemaValidator().getValidator(schema));
  return getOrInsert(usable, schema, () => typeof withDeadline(LIMITS.checkMs, compile) === "function");
}

/** A client refuses a whole list over one part that it cannot read, so such a part is left out. */
function toolOf({ name, description, inputSchema, outputSchema, annotations }: ListedTool, title: string): Tool {
  const core = { name, description, inputSchema } as Tool;
  const parts = { title, annotations, outputSchema: outputSchema && compiles(outputSchema) && outputSchema };
  return { ...core, ...pickBy(parts, (part, key) => part && isSpecType.Tool({ ...core, [key]: part })) };
}

export function listingOf(plan: Plan): Listing {
  return getOrInsert(listings, plan, () => {
    const { tools: planned, wording } = plan.result;
    const titles = new Map(plan.entries.map((entry, at) => [entry, planned[at]!.title]));
    const tools = plan.tools().flatMap((listed) => {
      const tool = toolOf(listed, titles.get(listed.entry)!);
      return listed.entry.kind === "search" ? [tool, carrier(wording)] : [tool];
    });
    return { tools, digest: digest(JSON.stringify(tools), 32) };
  });
}
