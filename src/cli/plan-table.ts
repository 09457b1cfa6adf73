import { placementOf } from "../core/plan/entries";
import type { Size } from "../providers/cost";
import type { Plan } from "../runtime/planner/plan";
import { jsonBytes, plural, printable, quote } from "../util/text";
import { columns } from "./output";

const number = (value: number): string => value.toLocaleString("en-US");
const size = ({ tools, bytes, tokens }: Size): string =>
  `${plural(tools, "tool")}, ${number(bytes)} bytes, about ${number(tokens)} tokens`;

/** The default output of `plan`: a row for each tool, a row for each source, and the totals. */
export function planTable(plan: Plan): string {
  const { entries, cost, revision, api, denyMatches } = plan;
  const tools = entries.map((entry, index) => [
    entry.id.replace(/^functions\./, ""),
    entry.server ? `mcp ${entry.server}` : entry.source,
    entry.denied ? "denied" : placementOf(entry),
    number(cost.entryBytes[index]!),
    entry.reason.rule,
  ]);
  const sources = cost.bySource.map(({ source, server, listed, offered }) => [
    server ? `mcp ${server}` : source,
    ...[listed.tools, offered.tools, listed.bytes, offered.bytes].map(number),
  ]);
  return [
    columns([["TOOL", "SOURCE", "SURFACES", "BYTES", "RULE"], ...tools], [3]),
    "",
    columns([["SOURCE", "LISTED", "OFFERED", "LISTED BYTES", "OFFERED BYTES"], ...sources], [1, 2, 3, 4]),
    "",
    ...denyMatches.map(({ glob, tools: keys }) =>
      printable(`Deny ${quote(glob)} matches ${keys.join(", ") || "no tool"}.`),
    ),
    ...(plan.scoped.length > 0 ? [printable(`Scoped:  ${plan.scoped.join(", ")}`)] : []),
    `Listed:  ${size(cost.listed)}`,
    `Offered: ${size(cost.offered)}`,
    `Request: ${number(jsonBytes(plan.request()))} bytes for the ${api} API, under revision ${revision}`,
  ].join("\n");
}
