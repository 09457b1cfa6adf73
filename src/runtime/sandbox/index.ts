import { IS_BUNDLED, installGlobalRequire } from "../../util/io/bundling";

const removeGlobalRequire = installGlobalRequire();

import { checkOptions, SpecplanError } from "../../util/errors";
import { LONGEST_DELAY_MS } from "../../util/io/abort";
import { compact } from "../../util/json";
import { MIB } from "../../util/limits";
import { closed, validator } from "../../util/validate";
import { ThreadPool } from "./pool";
import type { Sandbox, SandboxLimits } from "./types";

export type { Sandbox };
export type SandboxOptions = Partial<SandboxLimits>;

const DEFAULTS: SandboxLimits = {
  timeoutMs: 60_000,
  memoryBytes: 64 * MIB,
  maxCalls: 1_000,
  maxOutputBytes: 8 * MIB,
  maxScripts: 32,
  maxWaitingScripts: 64,
};

const validateOptions = validator(
  closed({
    timeoutMs: { type: "number", minimum: 1, maximum: LONGEST_DELAY_MS },
    memoryBytes: { type: "number", minimum: 1, maximum: 1024 * MIB },
    maxCalls: { type: "integer", minimum: 0 },
    maxOutputBytes: { type: "integer", minimum: 0 },
    maxScripts: { type: "integer", minimum: 1 },
    maxWaitingScripts: { type: "integer", minimum: 1 },
  }),
);

/**
 * Creates a sandbox for Code Mode. Scripts run in QuickJS, in worker threads that start on demand.
 *
 * @example
 * const sandbox = createSandbox({ timeoutMs: 10_000 });
 * const session = createSession({ planner, step: { model: { tool_mode: "code_mode" } }, servers, sandbox });
 * const result = await session.call({ name: "exec", arguments: { code: "text(1 + 1)" } });
 */
export function createSandbox(options: SandboxOptions = {}): Sandbox {
  checkOptions(validateOptions(options));
  if (IS_BUNDLED)
    throw new SpecplanError("invalid_call", 'The sandbox needs its files. Mark "specplan/sandbox" as external.');
  const maxWaitingScripts = Math.max(DEFAULTS.maxWaitingScripts, 2 * (options.maxScripts ?? 0));
  return new ThreadPool({ ...DEFAULTS, maxWaitingScripts, ...compact(options) });
}

removeGlobalRequire();
