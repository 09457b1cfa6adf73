// Facts that read arguments, against the schemas of a catalog.
import { loadPolicy } from "../../../src/runtime/planner/load/load";
import { unmatchedArguments } from "../../../src/tooling/author/argument-checks";
import { file } from "../../support/files";
import { planWith, server, taking, tool } from "../../support/plans";

const TEXT = { type: "string" };
const listOf = (items: object) => ({ type: "array", items });
const edit = {
  type: "object",
  properties: { path: TEXT, kind: { enum: ["add", "delete"] }, force: { type: "boolean" } },
};
const tree = {
  type: "object",
  properties: { root: { anyOf: [{ $ref: "#/$defs/node" }, { type: "null" }] } },
  $defs: { node: { type: "object", properties: { name: TEXT, children: listOf({ $ref: "#/$defs/node" }) } } },
};
const mcp = {
  fs: server(
    taking("read", { path: TEXT, paths: listOf(TEXT), limit: { type: "integer" }, method: { enum: ["get", "head"] } }),
    taking("edit", {
      edits: listOf(edit),
      env: { type: "object", additionalProperties: TEXT },
      extra: { type: "object" },
    }),
    tool("tree", { inputSchema: tree }),
    tool("status"),
    tool("ping", { inputSchema: { type: "object" } }),
  ),
  mail: server(taking("send", { to: TEXT })),
};

const ask = (name: string, when: object) => ({ name, phase: "call", when, event: { type: "ask" } });

async function warningsOf(content: object) {
  const policy = loadPolicy(["portable", file(content)]);
  const own = [...policy.rules.values(), ...policy.invariants].filter(({ place }) => !place.layer.shipped);
  return unmatchedArguments(own, policy, (await planWith("portable", { mcp })).result);
}

function reading(fact: { type: string; [key: string]: unknown }) {
  const test = { "string[]": { contains: "a" }, string: "a", number: 1, boolean: true }[fact.type];
  return warningsOf({ facts: { f: fact }, rules: [ask("r", { "tool.server": "fs", f: test })] });
}

const list = (source: object) => ({ type: "string[]", ...source });
const count = (where: object) => ({ type: "number", from: "arguments.edits", read: "count", where });

test.each<[any, string, string?]>([
  [list({ from: "arguments.edits.*.pth" }), 'has "arguments.edits.*.pth"', "arguments.edits.*.path"],
  [list({ gather: "arguments.edits.path" }), 'has "arguments.edits.path"', "arguments.edits.*.path"],
  [list({ gather: ["arguments.path", "arguments.pathes"] }), 'has "arguments.pathes"', "arguments.paths"],
  [list({ gather: "arguments.to.*" }), 'has the parameter "to"'],
  [list({ gather: "arguments.path.*" }), 'has "arguments.path.*"'],
  [list({ gather: "arguments.root.children.*.nme" }), "No tool", "arguments.root.children.*.name"],
  [list({ from: "arguments.edits" }), "is a list of objects in each tool that it is read for. To read a key of each"],
  [list({ gather: "arguments.edits.*.force" }), "is a boolean"],
  [list({ from: "arguments.path" }), "is a string"],
  [{ type: "string", from: "arguments.paths", read: "host" }, "is a list of strings"],
  [{ type: "string", from: "arguments.limit" }, "is a number"],
  [{ type: "number", from: "arguments.path", read: "count" }, "is a count, but"],
  [count({ knd: "add" }), 'have no key "knd"', "kind"],
  [count({ kind: ["add", "Delete"] }), 'is never "Delete"', "delete"],
  [count({ force: "true" }), 'is never "true"'],
])("%j is reported", async (fact, message, suggestion = undefined) => {
  const warnings = await reading(fact);
  expect(warnings).toMatchObject([{ code: "matches_nothing", message: expect.stringContaining(message) }]);
  expect(warnings[0]!.suggestion).toBe(suggestion);
});

test.each<any>([
  list({ gather: ["arguments.path", "arguments.paths", "arguments.edits.*.path"] }),
  list({ gather: ["arguments.env.*", "arguments.env.HOME", "arguments.extra.a.*.b", "arguments.*.*.kind"] }),
  list({ gather: ["arguments.path", "arguments.to", "arguments.edits.*.destination"] }),
  list({ gather: ["arguments.method", "arguments.methods"] }),
  list({ from: "arguments.root.children.*.children.*.name" }),
  { type: "string", from: ["arguments.file_path", "arguments.path"] },
  { type: "string", from: "arguments.edits.0.path" },
  { type: "string", from: "arguments.{tool.rawName}" },
  { type: "number", from: "arguments.limit" },
  { type: "boolean", from: "arguments.edits", read: "present" },
  count({ kind: ["delete", null], force: true }),
])("%j fits", async (fact) => {
  expect(await reading(fact)).toEqual([]);
});

test("the paths of one fact may be for the tools of different rules", async () => {
  const facts = { f: list({ gather: ["arguments.path", "arguments.to"] }) };
  const rules = ["fs", "mail"].map((name) => ask(name, { "tool.server": name, f: { contains: "a" } }));
  expect(await warningsOf({ facts, rules })).toEqual([]);
});

test("a value that is close to one in the schema's enum is reported", async () => {
  const rules = [ask("r", { "arguments.method": ["GET", "head", "options"] })];
  expect(await warningsOf({ facts: { "arguments.method": TEXT }, rules })).toMatchObject([{ suggestion: "get" }]);
});

test("an invariant's arguments are checked, at their key in a when", async () => {
  const invariants = [{ name: "i", never: "allowed", when: { "arguments.pth": "a" } }];
  const [{ source, column, sourceColumn = 1, suggestion }] = await warningsOf({
    facts: { "arguments.pth": TEXT },
    invariants,
  });
  expect([source!.slice(column - sourceColumn), suggestion]).toEqual([
    expect.stringMatching(/^"arguments.pth"/),
    "path",
  ]);
});

test("a setAction must name, for each of its keys, a parameter that the tools have", async () => {
  const event = { type: "setAction", params: { kind: "read", paths: ["file", "path"], directory: "pth" } };
  const warnings = await warningsOf({
    rules: [{ name: "r", phase: "override", when: { "tool.server": "fs" }, event }],
  });
  expect(warnings.map(({ message }) => message)).toEqual([expect.stringContaining('has the parameter "pth"')]);
});
