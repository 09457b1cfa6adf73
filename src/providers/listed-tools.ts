// The plan's listed tools in a form that belongs to no API, for framework adapters and the gateway.
import countBy from "lodash/countBy";
import type { PlanResult } from "../core/engine";
import { renderDescription } from "../core/plan/describe";
import type { Entry } from "../core/plan/entries";
import { qualifiedWireName } from "../core/tools/names/spellings";
import { flatName } from "../core/tools/names/wire-names";
import { compact, type JsonObject } from "../util/json";
import { FORMATS } from ".";
import { toolsInRequest, qualifiedRequestName } from "./request-tools";
import type { ObjectSchema } from "./types";

/** A listed tool, independent of any API's format. */
export interface ListedTool {
  /** The tool's name in the request, as `namespace__name` if it has a namespace there. `authorize` accepts it. */
  readonly name: string;
  readonly description: string;
  readonly inputSchema: ObjectSchema;
  /** The output schema, as the tool's source gave it. */
  readonly outputSchema?: Record<string, unknown>;
  /** MCP's hints, as the tool's source gave them. */
  readonly annotations?: Record<string, unknown>;
  readonly entry: Entry;
}

/** The listed tools in request order. Hosted tools are left out, because the provider runs them. */
export function listedTools(request: object, result: PlanResult, entries: readonly Entry[]): ListedTool[] {
  const toolIndexes = new Map(
    result.tools.flatMap((tool, at) =>
      tool.listed && tool.source !== "hosted" ? [[qualifiedWireName(tool), at]] : [],
    ),
  );
  const order = toolsInRequest(request as JsonObject, FORMATS[result.api]).flatMap(
    (defined) => toolIndexes.get(qualifiedRequestName(defined)) ?? [],
  );
  const counts = countBy(result.tools, ({ wire }) => flatName(wire));
  return [...new Set(order)].map((at) => {
    const tool = result.tools[at]!;
    const flat = flatName(tool.wire);
    return compact({
      name: counts[flat] === 1 ? flat : qualifiedWireName(tool),
      description: renderDescription(tool, result),
      inputSchema: tool.parameters as ObjectSchema,
      outputSchema: tool.spec?.outputSchema,
      annotations: tool.annotations,
      entry: entries[at]!,
    });
  });
}
