// Puts a trial under a policy.
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import memoize from "lodash/memoize.js";
import { createPlanner, createSession } from "specplan";
import { createSandbox } from "specplan/sandbox";
import { openStore } from "specplan/store";

const sandbox = createSandbox();

/** Loading a policy takes longer than most scenarios do, and many scenarios have the same policy. */
const plannerOf = memoize(createPlanner, JSON.stringify);

/** A rule of the `call` phase for one of the agent's own tools. */
export const callRule = (tool, when, type, params) => ({
  name: `test/${type}-${tool}`,
  phase: "call",
  when: { "tool.key": `functions.${tool}`, ...when },
  event: { type, params },
});

/** A rule of the `result` phase for one of the agent's own tools. */
export const resultRule = (tool, when, type, params) => ({ ...callRule(tool, when, type, params), phase: "result" });

/** A rule that sets an argument of one of the agent's own tools. */
export const bindRule = (tool, name, value) => ({
  name: `test/bind-${tool}`,
  phase: "override",
  when: { "tool.key": `functions.${tool}` },
  event: { type: "bind", params: { name, value } },
});

/** The condition that the conversation has called one of the agent's own tools. */
export const called = (tool) => ({ calledTools: { contains: `functions.${tool}` } });

/**
 * A stateless server for one conversation. Each request gets a new session and a new agent. With `hasStore`, each
 * request also gets a new connection to one folder store. `calls` collects the `call` events of all sessions.
 *
 * @param settings The policy, the adapter's `options`, and any further options of the sessions.
 */
export async function serverOf(trial, agent, { rules = [], facts, toggles, hasStore, options, ...sessionOptions }) {
  const planner = await plannerOf({ rules: ["portable", { facts, rules }], toggles });
  const folder = hasStore && mkdtempSync(join(tmpdir(), "store-"));
  const calls = [];

  async function withStore(use) {
    const store = await openStore(folder);
    try {
      return await use(store);
    } finally {
      await store.close();
    }
  }

  function request(fields) {
    const send = (stored) => {
      const session = createSession({ planner, sandbox, ...sessionOptions, ...stored });
      session.on("call", (event) => calls.push(event));
      return trial.request(agent, { session, options, ...fields });
    };
    return hasStore ? withStore((store) => send({ store, id: "chat" })) : send();
  }

  return { request, withStore, calls };
}
