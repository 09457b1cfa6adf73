import countBy from "lodash/countBy";
import { compact, type JsonObject } from "../common/json";
import type { Result } from "../engine";
import { FORMATS } from "../formats";
import { describe } from "../formats/describe";
import { definedIn, speltInRequest } from "../formats/request-tools";
import type { ObjectSchema } from "../formats/types";
import { speltOnWire } from "../specs/spellings";
import { flatName } from "../specs/wire-names";
import type { Entry } from "./entries";

/** A listed tool, for no API in particular. */
export interface ListedTool {
  /** Its name in the request, after its namespace and `__` if it has one there. The gate takes it. */
  readonly name: string;
  readonly description: string;
  readonly inputSchema: ObjectSchema;
  /** As its source gave it. */
  readonly outputSchema?: Record<string, unknown>;
  /** MCP's hints, as its source gave them. */
  readonly annotations?: Record<string, unknown>;
  readonly entry: Entry;
}

/** In the order of the request. The provider runs a hosted tool, so that is none of them. */
export function listedTools(request: object, result: Result, entries: readonly Entry[]): ListedTool[] {
  const places = new Map(
    result.tools.flatMap((tool, at) => (tool.listed && tool.source !== "hosted" ? [[speltOnWire(tool), at]] : [])),
  );
  const order = definedIn(request as JsonObject, FORMATS[result.api]).flatMap(
    (defined) => places.get(speltInRequest(defined)) ?? [],
  );
  const uses = countBy(result.tools, ({ wire }) => flatName(wire));
  return [...new Set(order)].map((at) => {
    const tool = result.tools[at]!;
    const flat = flatName(tool.wire);
    return compact({
      name: uses[flat] === 1 ? flat : speltOnWire(tool),
      description: describe(tool, result),
      inputSchema: tool.parameters as ObjectSchema,
      outputSchema: tool.spec?.outputSchema,
      annotations: tool.annotations,
      entry: entries[at]!,
    });
  });
}
