// On revision 2026-07-28, `x-mcp-header` in an input schema makes a client copy an argument into an HTTP header, which
// the server must then check. The gateway asks for no such copies. A rule may change the argument, so the copy would
// mislead a proxy. And a client on HTTP drops a tool with an invalid mark, which a server on stdio is free to have.
//
// A server on HTTP still gets its headers, from the gateway's own client and with the final arguments.
import { subschemasOf } from "../../../core/tools/schema/keywords";
import { HEADER_MARK } from "../../../runtime/mcp/param-headers";
import type { JsonObject } from "../../../util/json";

const hasMark = (schema: JsonObject): boolean => HEADER_MARK in schema || subschemasOf(schema).some(hasMark);

function deleteMarks(schema: JsonObject): void {
  delete schema[HEADER_MARK];
  subschemasOf(schema).forEach(deleteMarks);
}

export function withoutHeaderMarks<Schema extends JsonObject>(schema: Schema): Schema {
  if (!hasMark(schema)) return schema;
  const copy = structuredClone(schema);
  deleteMarks(copy);
  return copy;
}
