// Result rules and history facts for the tests of each framework.
import assert from "node:assert/strict";
import { inspect } from "node:util";
import { createPlanner, createSession } from "specplan";

export const [ANN, BOB, EVE] = ["ann", "bob", "eve"].map((name) => `${name}@example.com`);

export const rule = (phase, tool, when, type, params) => ({
  name: `t/${type}-${tool}`,
  phase,
  when: { "tool.rawName": tool, ...when },
  event: { type, params },
});

export const redacting = (tool) => ({
  rules: [rule("result", tool, {}, "redact", { pattern: "hunter\\d", fields: ["pin"] })],
});
export const withholding = (tool) => ({ rules: [rule("result", tool, {}, "withhold", { message: "Ask a person." })] });

/** Allows `cancel` only if the latest result of the tool with this key has the status `open`. */
export const onlyIfOpen = (key) => ({
  facts: { status: { type: "string", calls: key, from: "result.status" } },
  rules: [rule("call", "cancel", { status: { notEqual: "open" } }, "deny")],
});

/** Allows `send` only to an address that the user has written. */
export const NO_STRANGERS = {
  facts: { strangers: { type: "string[]", gather: ["arguments.to"], notFrom: ["user"] } },
  rules: [rule("call", "send", { strangers: { "someFact:notEqual": "" } }, "deny")],
};

/** Allows `send` only among the conversation's first three calls, and only before `read` has added its label. */
export const RATE_LIMIT = {
  facts: { allCalls: { type: "number", calls: "*" } },
  rules: [
    rule("result", "read", {}, "label", { name: "private" }),
    rule(
      "call",
      "send",
      { any: [{ allCalls: { greaterThan: 3 } }, { "conversation.labels": { contains: "private" } }] },
      "deny",
    ),
  ],
};

/** A session under `portable` and the layer. `ran` has the `to` or else the name of each call that has run. */
export async function sessionUnder(layer, options = {}) {
  const session = createSession({ planner: await createPlanner({ rules: ["portable", layer] }), ...options });
  const ran = [];
  session.on("call", (event) => event.ran && ran.push(event.verdict.arguments.to ?? event.name));
  return { session, ran };
}

export const assertNoLeak = (...values) =>
  assert.doesNotMatch(inspect(values, { depth: 20, maxStringLength: null, maxArrayLength: null }), /hunter|70412/);
