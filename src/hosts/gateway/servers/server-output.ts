// Applies result rules to what a server says outside a result: progress, log messages and stderr. A rule cannot be
// evaluated without a result. So every redaction that could fire is applied, and text that could be withheld is
// dropped.
import isString from "lodash/isString";
import type { PlannedTool, PlanResult } from "../../../core/engine";
import type { Entry } from "../../../core/plan/entries";
import { Redactor, type Redaction } from "../../../core/redaction/redactor";
import type { ServerFailure } from "../../../runtime/mcp/failure";
import type { CallProgress, LogMessage } from "../../../runtime/mcp/types";
import { possibleRedactions } from "../../../runtime/planner/output-schemas";
import type { Planner } from "../../../runtime/planner/planner";
import { getOrInsert } from "../../../util/caches";
import { compact } from "../../../util/json";

/** The redactions to apply to some output. Undefined if its text must be dropped. */
export type Masking = readonly Redaction[] | undefined;

const ofServers = new WeakMap<PlanResult, Map<string, Masking>>();

/** False if the policy in force has no rule that changes a result. */
export function changesResults({ snapshot }: Planner): boolean {
  return snapshot.policy.phases.some(
    ({ scope, rules }) => scope === "result" && rules.some(({ event }) => event.type !== "label"),
  );
}

/** The masking for output that all of these maskings apply to. */
export function combined(maskings: readonly Masking[]): Masking {
  if (maskings.includes(undefined)) return undefined;
  return [...new Map(maskings.flat().map((redaction) => [JSON.stringify(redaction), redaction!])).values()];
}

/** The masking for the output of one tool. */
export function toolMasking({ calls }: PlanResult, tool: Pick<Entry, "key" | "source">, caller?: "model"): Masking {
  const { redactions, mayWithhold } = calls.results.possibleChanges(tool, caller);
  return mayWithhold ? undefined : redactions;
}

/**
 * The masking for output that could be about any tool of a server.
 *
 * @param canWithhold False applies only the redactions.
 */
export function serverMasking(result: PlanResult, server: string, canWithhold: boolean): Masking {
  const maskingOf = (tool: PlannedTool): Masking =>
    canWithhold ? toolMasking(result, { key: tool.names.key, source: tool.source }) : possibleRedactions(tool, result);
  const isOfServer = ({ source, names, status }: PlannedTool): boolean =>
    source === "mcp" && names.server === server && status === "registered";
  // A server may log thousands of messages under one plan.
  const cache = getOrInsert(ofServers, result, () => new Map<string, Masking>());
  return getOrInsert(cache, `${canWithhold} ${server}`, () => combined(result.tools.filter(isOfServer).map(maskingOf)));
}

/** Only the fields that MCP defines are passed on, if a rule applies. */
export function maskedProgress(given: CallProgress, masking: Masking): CallProgress {
  if (masking?.length === 0) return given;
  const { progress, total, message } = given;
  return compact({ progress, total, message: masking && message && new Redactor(masking).text(message) });
}

/** Undefined if the message must be dropped. */
export function maskedLogMessage(given: LogMessage, masking: Masking): LogMessage | undefined {
  if (!masking?.length) return masking && given;
  const { level, logger, data } = given;
  const redactor = new Redactor(masking).withCopiesFrom(data, isString(data) ? [data] : []);
  return compact({
    level,
    logger: logger && redactor.text(logger),
    data: isString(data) ? redactor.text(data) : redactor.json(data),
  });
}

export function maskedFailure({ reason, output }: ServerFailure, redactions: readonly Redaction[]): ServerFailure {
  const redactor = new Redactor(redactions).withCopiesFrom(undefined, [reason, output]);
  return { reason: redactor.text(reason), output: redactor.text(output) };
}
