import { Readable } from "node:stream";
import { runProgram } from "../../src/cli/program";
import { ROOT } from "./files";
import type { RunOptions } from "./processes";

let isRunning = false;

/**
 * Runs a command inside the test's own process, which saves the start-up of a new one. The result is that of `cli`.
 *
 * It replaces the working directory, the environment and the standard streams while it runs, so calls must not overlap.
 * Use `cli` from processes.ts to test pipes, signals, servers or several commands at once.
 */
export async function cliInProcess(args: string[], { cwd = ROOT, input = "", env }: RunOptions = {}) {
  if (isRunning) throw new Error("Another command is still running in this process.");
  const output = { stdout: "", stderr: "" };
  const capture = (name: keyof typeof output) =>
    jest.spyOn(process[name], "write").mockImplementation((text) => ((output[name] += text), true));

  const previousCwd = process.cwd();
  process.chdir(cwd);
  isRunning = true;
  const mocks = [capture("stdout"), capture("stderr")];
  const stdin = jest.spyOn(process.stdin, Symbol.asyncIterator);
  mocks.push(stdin.mockReturnValue(Readable.from([Buffer.from(input)])[Symbol.asyncIterator]()));
  const environment = jest.replaceProperty(process, "env", { ...process.env, ...env });
  try {
    const code = await runProgram(args);
    return { code, ...output };
  } finally {
    for (const mock of mocks) mock.mockRestore();
    environment.restore();
    process.chdir(previousCwd);
    isRunning = false;
  }
}
