import { createPlanner, createSession } from "specplan";
import { createSandbox } from "specplan/sandbox";

const sandbox = createSandbox();
const named = (name) => ({ fact: "tool.rawName", operator: "equal", value: name });
const LAYER = {
  facts: { "arguments.id": { type: "number" } },
  rules: [
    {
      name: "t/owner",
      phase: "override",
      conditions: named("get"),
      event: { type: "bind", params: { name: "owner", value: "acme" } },
    },
    {
      name: "t/unlucky",
      phase: "call",
      conditions: { all: [named("get"), { fact: "arguments.id", operator: "equal", value: 13 }] },
      event: { type: "deny", params: { message: "Not that one." } },
    },
  ],
};

/**
 * Opens a Code Mode session in which the tool `get` has its `owner` bound and refuses the id 13. `log` lists its calls.
 */
export async function open(toggles = {}, options = {}) {
  const values = { toolMode: "code_mode", maxResultBytes: 200, ...toggles.values };
  const planner = await createPlanner({ rules: ["portable", LAYER], toggles: () => ({ ...toggles, values }) });
  const log = [];
  const session = createSession({ planner, sandbox, ...options });
  session.on("call", ({ name, ran }) => log.push(`${name} ${ran ? "ran" : "refused"}`));
  return { session, log };
}

/** The arguments of an `exec` call whose script prints the result of `call`, or its error. */
export const trying = (call) => ({ code: `try { text(await ${call}) } catch (error) { text(error) }` });
