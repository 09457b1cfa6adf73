// One policy of admission and exposure rules, decided by specplan and by three general engines.
import assert from "node:assert/strict";
import { Engine } from "json-rules-engine";
import { createPlanner } from "specplan";
import { catalogs, newStepFor, stepFor } from "./catalogs.mjs";
import { ms, prepared, report, saved, sideBySide } from "./measure.mjs";
import { CEDAR, peer } from "./peers.mjs";

const FACTS = {
  role: "attributes.role",
  server: "tool.server",
  name: "tool.rawName",
  readOnly: "tool.readOnly",
  destructive: "tool.destructive",
};

/** The first rule that holds decides, and a tool that none fits is direct. Each condition is an equality. */
const RULES = [
  ["deny", { role: "support", server: "server0", readOnly: false }],
  ["deny", { role: "support", destructive: true }],
  ["deny", { role: "engineer", server: "server1", destructive: true }],
  ["deny", { server: "server2", name: "delete_issue" }],
  ["deny", { role: "support", server: "server3" }],
  ["deny", { name: "export_invoice" }],
  ["deny", { role: "engineer", name: "merge_branch" }],
  ["hidden", { server: "server4", readOnly: false }],
  ["hidden", { role: "support", name: "list_ticket" }],
  ["directModelOnly", { role: "admin", destructive: true }],
  ["directModelOnly", { server: "server5" }],
  ["deferred", { server: "server6" }],
  ["deferred", { server: "server7", readOnly: true }],
  ["deferred", { role: "engineer", server: "server8" }],
  ["deferredModelOnly", { server: "server9", readOnly: false }],
];

const conditions = (when) => ({
  all: Object.entries(when).map(([key, value]) => ({ fact: FACTS[key], operator: "equal", value })),
});
const firstOf = (indexes) => RULES[Math.min(...indexes)]?.[0] ?? "direct";

function library() {
  const engine = new Engine(
    RULES.map(([, when], index) => ({ conditions: conditions(when), event: { type: `${index}` } })),
  );
  return async (rows) => {
    const decisions = [];
    for (const row of rows) {
      const { events } = await engine.run(
        Object.fromEntries(Object.entries(row).map(([key, value]) => [FACTS[key], value])),
      );
      decisions.push(firstOf(events.map(({ type }) => Number(type))));
    }
    return decisions;
  };
}

function zen({ ZenEngine }) {
  const table = {
    hitPolicy: "first",
    inputs: Object.keys(FACTS).map((id) => ({ id, field: id, name: id })),
    outputs: [{ id: "decision", field: "decision", name: "decision" }],
    rules: [...RULES, ["direct", {}]].map(([decision, when], index) => ({
      _id: `${index}`,
      ...Object.fromEntries(Object.keys(FACTS).map((key) => [key, JSON.stringify(when[key]) ?? ""])),
      decision: JSON.stringify(decision),
    })),
  };
  const decision = new ZenEngine().createDecision({
    nodes: [
      { id: "in", name: "in", type: "inputNode" },
      { id: "table", name: "table", type: "decisionTableNode", content: table },
      { id: "out", name: "out", type: "outputNode" },
    ],
    edges: [
      { id: "a", sourceId: "in", targetId: "table" },
      { id: "b", sourceId: "table", targetId: "out" },
    ],
  });
  return async (rows) =>
    (await Promise.all(rows.map((row) => decision.evaluate(row)))).map(({ result }) => result.decision);
}

function cedar({ preparsePolicySet, statefulIsAuthorized }) {
  const policy = ([decision, when]) => {
    const tests = Object.entries(when).map(([key, value]) => `context.${key} == ${JSON.stringify(value)}`);
    return `${decision === "deny" ? "forbid" : "permit"}(principal, action, resource) when { ${tests.join(" && ")} };`;
  };
  assert.equal(
    preparsePolicySet("bench", {
      staticPolicies: Object.fromEntries(RULES.map((rule, index) => [index, policy(rule)])),
    }).type,
    "success",
  );
  const request = {
    principal: { type: "Agent", id: "a" },
    action: { type: "Action", id: "offer" },
    resource: { type: "Tool", id: "t" },
    entities: [],
    preparsedPolicySetId: "bench",
  };
  return (rows) =>
    rows.map((context) =>
      firstOf(statefulIsAuthorized({ ...request, context }).response.diagnostics.reason.map(Number)),
    );
}

function loadPeers() {
  return [
    ["GoRules ZEN", "@gorules/zen-engine", zen, 10],
    ["Cedar (WASM)", CEDAR, cedar, 5],
  ].flatMap(([name, id, make, least]) => {
    const module = peer(id);
    return module ? [[name, make(module), least]] : [];
  });
}

export async function engines(folder) {
  const rules = RULES.map(([decision, when], index) => ({
    name: `bench/${index}`,
    phase: decision === "deny" ? "admission" : "override",
    conditions: conditions(when),
    event: decision === "deny" ? { type: "deny" } : { type: "setExposure", params: { exposure: decision } },
  }));
  const layer = saved("engines.json", { facts: { "attributes.role": { type: "string" } }, rules });
  const planner = await createPlanner({ rules: [layer], toggles: { rules: { "mcp/not-for-the-model": false } } });
  const plain = catalogs(1000, folder);
  const mcp = prepared(plain);
  const ours = async (turn) =>
    (await planner.plan(stepFor(turn, mcp))).entries.filter(({ source }) => source === "mcp");
  const wholePlan = async (turn) => (await planner.plan(newStepFor(turn, mcp))).request();

  // The other engines get their facts ready-made, in the plan's order.
  const rows = [];
  for (const turn of [0, 1, 2]) {
    const row = ({ server, rawName: name }) => {
      const { readOnlyHint: readOnly = false, destructiveHint } =
        plain[server].tools.find((tool) => tool.name === name).annotations ?? {};
      return {
        role: stepFor(turn).attributes.role,
        server,
        name,
        readOnly,
        destructive: !readOnly && destructiveHint !== false,
      };
    };
    rows.push((await ours(turn)).map(row));
  }
  for (const [name, decide, least] of [["json-rules-engine, once a tool", library(), 20], ...loadPeers()]) {
    for (const turn of [0, 1, 2])
      assert.deepEqual(
        await decide(rows[turn]),
        (await ours(turn)).map(({ exposure }) => exposure ?? "deny"),
      );
    await sideBySide([wholePlan]);
    const [theirs, whole] = await sideBySide([(turn) => decide(rows[turn % 3]), wholePlan], { rounds: 21, warmUp: 6 });
    report(`Decisions by ${name}, against a whole plan of a new step`, `${ms(theirs)} / ${ms(whole)}`, theirs / whole, {
      least,
    });
  }
}
