// Counts a conversation's calls by tool.
import { matchesAny } from "../../../util/glob";
import type { ToolCalls } from "./formats";

/** Adds a call. A tool keeps the place of its first call that was not withdrawn. */
export function withCall(calls: ToolCalls, tool: string, now: number): ToolCalls {
  const at = calls.findIndex(([key]) => key === tool);
  const count = calls[at]?.[1] ?? 0;
  if (count > 0) return calls.with(at, [tool, count + 1, now]);
  return [...calls.filter(([key]) => key !== tool), [tool, 1, now]];
}

/** Takes a call back. The tool stays listed with no calls, which shows that the history has not lost them. */
export function withoutCall(calls: ToolCalls, tool: string): ToolCalls {
  return calls.map(([key, count, ...time]) => [key, key === tool ? Math.max(0, count - 1) : count, ...time]);
}

export const calledToolsIn = (calls: ToolCalls): string[] =>
  calls.filter(([, count]) => count > 0).map(([tool]) => tool);

/**
 * The number of calls to the tools that match the globs, and the time of the latest.
 *
 * @param usedAt Stands for a time that is not known.
 */
export function callsMatching(
  calls: ToolCalls,
  globs: readonly string[],
  usedAt: number,
): { count: number; calledAt: number } {
  const found = { count: 0, calledAt: 0 };
  for (const [tool, count, calledAt = usedAt] of calls) {
    if (!matchesAny(tool, globs)) continue;
    found.count += count;
    found.calledAt = Math.max(found.calledAt, calledAt);
  }
  return found;
}
