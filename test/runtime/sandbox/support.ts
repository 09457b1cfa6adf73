import { createSandbox, open, said, text } from "../../support/sessions";

const sandboxes: any[] = [];
afterEach(() => Promise.all(sandboxes.splice(0).map((sandbox) => sandbox.close())));

export const TIME = { timeoutMs: 500 };
export const MEMORY = { memoryBytes: 16e6 };

/** Opens a Code Mode session on a new sandbox with these limits. `another` opens a second session on that sandbox. */
export async function openWithLimits(limits: object, options: object = {}) {
  const sandbox = createSandbox(limits);
  sandboxes.push(sandbox);
  const another = () => open({ sandbox, step: { model: { tool_mode: "code_mode" } }, ...options });
  return { ...(await another()), sandbox, another };
}

/** Checks that a runaway script ends with this message, and that the sandbox then runs the next script. */
export async function expectStopped(script: string, limits: object, message: RegExp) {
  const { exec } = await openWithLimits(limits);
  const result = await exec(script);
  expect([result.isError, said(result).at(-1)]).toEqual([true, expect.stringMatching(message)]);
  expect(await exec("text(1 + 1)")).toEqual(text("2"));
}
