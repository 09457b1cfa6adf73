// LangChain tells a middleware little about its place among the others, so some of that is read from the stack.
import pick from "lodash/pick";

/**
 * The names of the two nearest functions that have led to a call, with the direct caller first.
 *
 * @param running The called function, which must not have awaited anything yet.
 */
export function callersOf(running: (...parameters: never[]) => unknown): (string | null)[] {
  const original = pick(Error, "stackTraceLimit", "prepareStackTrace");
  const trace: { stack?: unknown } = {};
  const namesIn = (_: Error, frames: NodeJS.CallSite[]): unknown => frames.map((frame) => frame.getFunctionName());
  try {
    Reflect.set(Error, "stackTraceLimit", 2);
    Reflect.set(Error, "prepareStackTrace", namesIn);
    Error.captureStackTrace(trace, running);
    return Array.isArray(trace.stack) ? (trace.stack as (string | null)[]) : [];
  } finally {
    Reflect.set(Error, "stackTraceLimit", original.stackTraceLimit);
    Reflect.set(Error, "prepareStackTrace", original.prepareStackTrace);
  }
}
