import { createPlanner } from "../../../src";

const COUNT = { type: "number", calls: "app/pay" };
const load = (layer: object) => createPlanner({ rules: ["portable", layer] });
const ruleOf = (phase: string, when: object, event: object) => ({ rules: [{ name: "t/a", phase, when, event }] });

test.each([
  [{ ...COUNT, type: "string" }, 'has the type "number"'],
  [{ ...COUNT, default: 0 }, 'takes no "default"'],
  [{ ...COUNT, sum: "argument.amount" }, 'Did you mean "arguments.amount"'],
  [{ ...COUNT, sum: "amount" }, 'Did you mean "arguments.amount"'],
  [{ ...COUNT, from: "total" }, 'Did you mean "result.total"'],
  [{ ...COUNT, type: "string[]", gather: ["result.to", "cc"] }, 'Did you mean "result.cc"'],
  [{ ...COUNT, same: ["items.*.id"] }, '"same" compares single values'],
  [{ ...COUNT, sum: "result.amount" }, "known before a call starts"],
  [{ ...COUNT, sum: "arguments.a", from: "result.a" }, "only one of"],
  [{ ...COUNT, from: "attributes.a" }, 'starts with "result.", "arguments." or "action."'],
  [{ ...COUNT, from: "result.a", per: "attributes.user" }, '"per" goes with a count'],
  [{ ...COUNT, per: "user" }, 'A step has no "user"'],
  [{ ...COUNT, per: "calledTools" }, '"per" takes a string or a number'],
  [{ ...COUNT, per: "fact" }, "depends on itself"],
  [{ ...COUNT, within: "1 hour" }, "such as 90s"],
  [{ ...COUNT, within: "400d" }, "up to 366d"],
  [{ ...COUNT, derived: true }, 'takes no "derived"'],
  [{ type: "number", sum: "arguments.amount" }, '"sum" goes with "calls"'],
  [{ type: "string", from: "arguments.to", notFrom: ["user"] }, 'the type "string[]"'],
  [{ type: "string[]", gather: "arguments.to", notFrom: ["payee"] }, 'Unknown fact "payee"'],
  [{ type: "string[]", gather: "arguments.to", notFrom: ["users"] }, 'Did you mean "user"'],
  [{ type: "string[]", gather: "arguments.to", notFrom: ["tool.readOnly"] }, "facts of text"],
  [{ type: "string[]", gather: "arguments.to", notFrom: ["fact"] }, "depends on itself"],
])("the fact %j does not load", async (fact, message) => {
  await expect(load({ facts: { fact } })).rejects.toThrow(message);
});

test.each([
  [ruleOf("admission", { fact: 1 }, { type: "deny" }), 'Use the phase "call"'],
  [ruleOf("admission", { "conversation.labels": { contains: "a" } }, { type: "deny" }), 'Use the phase "call"'],
  [ruleOf("call", { "result.isError": true }, { type: "deny" }), 'Use the phase "result"'],
  [ruleOf("call", {}, { type: "withhold" }), 'belongs in "result"'],
  [ruleOf("result", {}, { type: "redact" }), "does nothing without"],
  [ruleOf("result", {}, { type: "redact", params: { kinds: ["secrets"] } }), 'Did you mean "secret"'],
  [ruleOf("result", {}, { type: "redact", params: { pattern: "(?=a)" } }), "not a valid regular expression"],
  [{ invariants: [{ name: "t/i", never: "allowed", when: { "result.isError": true } }] }, "no invariant can read"],
])("the layer %j does not load", async (layer, message) => {
  await expect(load({ facts: { fact: COUNT }, ...layer })).rejects.toThrow(message);
});
