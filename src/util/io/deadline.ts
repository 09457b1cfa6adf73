import { createContext, Script, type Context } from "node:vm";
import { isObject } from "../json";

const MAX_ATTEMPTS = 3;

let runner: { script: Script; context: Context } | undefined;

/**
 * Runs a synchronous job without side effects, and stops it after `ms` milliseconds, even inside a regular expression.
 * If the process got less than half of that time on the CPU, as under a CPU quota, the job is tried again.
 *
 * @returns Undefined if the job was stopped.
 */
export function withDeadline<T>(ms: number, job: () => T): T | undefined {
  const { script, context } = (runner ??= { script: new Script("job()"), context: createContext() });
  for (let attempts = 0; attempts < MAX_ATTEMPTS; attempts++) {
    const start = process.cpuUsage();
    context.job = job;
    try {
      return script.runInContext(context, { timeout: ms }) as T;
    } catch (error) {
      if (!isObject(error) || error.code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    } finally {
      context.job = undefined;
    }
    const { user, system } = process.cpuUsage(start);
    if ((user + system) / 1000 > ms / 2) break;
  }
  return undefined;
}
