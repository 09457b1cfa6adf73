import countBy from "lodash/countBy";
import { compact, type JsonObject } from "../common/json";
import type { PlannedTool, Result } from "../engine";
import { FORMATS } from "../formats";
import { describe } from "../formats/describe";
import { definedIn, nameOf } from "../formats/request-tools";
import type { ObjectSchema } from "../formats/types";
import { PLAIN_NAMESPACE } from "../specs/names";
import { spelt } from "../specs/spellings";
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

const slotOf = ({ wire }: PlannedTool): string => spelt(wire.namespace, wire.name);

function flatName({ wire: { namespace = PLAIN_NAMESPACE, name } }: PlannedTool): string {
  return namespace === PLAIN_NAMESPACE ? name : `${namespace}__${name}`;
}

/** In the order of the request. The provider runs a hosted tool, so that is none of them. */
export function listedTools(request: object, result: Result, entries: readonly Entry[]): ListedTool[] {
  const places = new Map(
    result.tools.flatMap((tool, at) => (tool.listed && tool.source !== "hosted" ? [[slotOf(tool), at]] : [])),
  );
  const order = definedIn(request as JsonObject, FORMATS[result.api]).flatMap(
    ({ tool, namespace }) => places.get(spelt(nameOf(namespace), nameOf(tool) ?? "")) ?? [],
  );
  const uses = countBy(result.tools, flatName);
  return [...new Set(order)].map((at) => {
    const tool = result.tools[at]!;
    return compact({
      name: uses[flatName(tool)] === 1 ? flatName(tool) : slotOf(tool),
      description: describe(tool, result),
      inputSchema: tool.parameters as ObjectSchema,
      outputSchema: tool.spec?.outputSchema,
      annotations: tool.annotations,
      entry: entries[at]!,
    });
  });
}
