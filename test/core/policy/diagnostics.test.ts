import { createPlanner, formatDiagnostic } from "../../../src";
import { checkMarked, leaf, ruleFile } from "../../support/diagnostics";
import { file } from "../../support/files";
import { all, deny, failure, is, layer } from "../../support/plans";

const ALWAYS = '{ "all": [] }';
const when = (...parts: Parameters<typeof leaf>) => ({ "rules.json": ruleFile(leaf(...parts)) });
const event = (text: string, phase = '"override"') => ({ "rules.json": ruleFile(ALWAYS, text, phase) });
const declaring = (text: string) => ({ "rules.json": `{\n${text} }` });
const pack = (text: string) => ({ "pack.json": `{ "extends": "portable",\n${text} }` });
const SAME = `{ "name": "acme/a", "conditions": ${ALWAYS}, "event": { "type": "warn" } }`;

test.each([
  [
    "unknown_fact",
    when('‸"tool.readonly"', '"equal"', "true"),
    'Unknown fact "tool.readonly". Did you mean "tool.readOnly"?',
  ],
  [
    "unknown_fact",
    when('‸"attributes.team"', '"equal"', '"a"'),
    'Unknown fact "attributes.team". Declare it under "facts".',
  ],
  ["unknown_operator", when('"tool.name"', '‸"equals"', '"a"'), 'Unknown operator "equals". Did you mean "equal"?'],
  ["unknown_operator", when('"tool.name"', '‸"matches"', '"a"'), 'Unknown operator "matches". Did you mean "regex"?'],
  ["unknown_phase", event('{ "type": "deny" }', '‸"admision"'), 'Unknown phase "admision". Did you mean "admission"?'],
  ["unknown_event", event('{ "type": ‸"pinn" }'), 'Unknown event "pinn". Did you mean "pin"?'],
  [
    "unknown_parameter",
    event('{ "type": "setExposure", "params": { ‸"exposur": "hidden" } }'),
    'Unknown parameter "exposur" of "setExposure". Did you mean "exposure"?',
  ],
  [
    "unknown_condition",
    { "rules.json": ruleFile('{ "condition": ‸"tool-is-mpc" }') },
    'Unknown condition "tool-is-mpc". Did you mean "tool-is-mcp"?',
  ],
  ["unknown_key", declaring('‸"rule": []'), 'Unknown key "rule". Did you mean "rules"?'],
  [
    "unknown_value",
    declaring('"values": { ‸"toolmode": "direct" }'),
    'Unknown value "toolmode". To declare one, give it a "type" and a "default". Did you mean "toolMode"?',
  ],
  [
    "unknown_tool",
    event('{ "type": "register", "params": { "tools": [‸"exek"] } }', '"builtins"'),
    'Unknown tool "exek". Did you mean "exec"?',
  ],
  ["unknown_rule", pack('"disable": [‸"mcp/disabeld"]'), 'Unknown rule "mcp/disabeld". Did you mean "mcp/disabled"?'],
  [
    "unknown_pack",
    { "pack.json": '{ "extends": ‸"portible" }' },
    /^There is no pack or rule file "portible"\..* Did you mean "portable"\?$/,
  ],
  ["missing_key", event('‸{ "type": "setExposure" }'), 'The key "exposure" is missing.'],
  [
    "wrong_type",
    when('"tool.readOnly"', '"equal"', '‸"false"'),
    'Expected true or false, not the string "false". Remove the quotes. The type of "tool.readOnly" is boolean.',
  ],
  [
    "wrong_type",
    when('"tool.key"', '"equal"', '‸{ "fact": "session.depth" }'),
    '"equal" on "tool.key" takes string, and "session.depth" is number.',
  ],
  [
    "wrong_type",
    when('"tool.name"', '‸"contains"', '"delete"'),
    '"contains" does not apply to "tool.name", whose type is string. Did you mean "glob"?',
  ],
  [
    "not_in_enum",
    when('"tool.source"', '"in"', '["mcp", ‸"dynamc"]'),
    /^Expected one of "builtin", .* not the string "dynamc"\. Did you mean "dynamic"\?$/,
  ],
  [
    "in_with_string",
    when('"tool.server"', '"in"', '‸"github"'),
    '"in" takes a list, since a string would match by substring: write ["github"].',
  ],
  [
    "empty_any",
    { "rules.json": ruleFile('{ "any": ‸[] }') },
    'An empty "any" would always hold. Add a condition, or write { "all": [] } if that is meant.',
  ],
  [
    "json_path",
    { "rules.json": ruleFile('{ "fact": "tool", ‸"path": "$.readOnly", "operator": "notEqual", "value": true }') },
    /^JSONPath is not supported.* use "fact": "tool.readOnly"\.$/,
  ],
  [
    "fact_read_too_early",
    { "rules.json": ruleFile(leaf('‸"search.isRunning"', '"equal"', "true")) },
    /^"search.isRunning" is read in the phase "admission", but "tool-search\/add.*" sets it in "tool-search"\./,
  ],
  [
    "fact_not_in_phase",
    { "rules.json": ruleFile(leaf('‸"tool.name"', '"equal"', '"a"'), undefined, '"settings"') },
    '"tool.name" is a tool fact, and the phase "settings" runs once a step, and sees no tool.',
  ],
  [
    "fact_not_in_phase",
    { "rules.json": ruleFile(leaf('‸"tool.id"', '"equal"', '"a.b"'), undefined, '"selection"') },
    /runs before tools are named; use "tool.key"/,
  ],
  [
    "event_not_in_phase",
    event('{ "type": ‸"deny" }'),
    'The phase "override" takes setExposure, pin, patch, bind, setAction, warn, fail, and not "deny". That belongs in "admission" or "call".',
  ],
  [
    "duplicate_rule",
    declaring(`"phase": "admission", "rules": [${SAME},\n${SAME.replace('"acme', '‸"acme')}]`),
    /^The rule "acme\/a" is already defined at .*rules.json:2\.$/,
  ],
  [
    "duplicate_key",
    declaring('"phase": "admission",\n‸"phase": "override"'),
    'The key "phase" appears twice in this object.',
  ],
  [
    "duplicate_declaration",
    {
      ...pack('"files": ["rules.json"], "facts": { "attributes.a": { "type": "string" } }'),
      ...declaring('"facts": { ‸"attributes.a": { "type": "number" } }'),
    },
    /is declared differently at .*pack.json:2\.$/,
  ],
  [
    "extends_cycle",
    { "pack.json": '{ "name": "a", "extends": ["portable", ‸"."] }' },
    "A cycle of packs, each of which extends the next: a → a.",
  ],
  [
    "condition_cycle",
    declaring('"conditions": { "a": { "condition": "b" }, "b": { "condition": ‸"a" } }'),
    "A cycle of named conditions: a → b → a.",
  ],
  [
    "invalid_fact",
    declaring('"facts": { ‸"atributes.role": { "type": "string" } }'),
    'A step has no "atributes". Your own facts go under "attributes". Did you mean "attributes.role"?',
  ],
  [
    "invalid_phase",
    pack('"phases": [{ "name": "late", "scope": "tool", "events": [‸"deny"] }]'),
    '"deny" needs a phase whose scope is offer or call.',
  ],
  ["invalid_value", pack('"files": [‸"gone.json"]'), /gone.json: Cannot read the file: no such file or directory\.$/],
  [
    "locked",
    pack('"disable": [‸"guardian/reviewer-tools-only"]'),
    /^This disables the rule .* name the rule under "unlock" in pack.json\.$/,
  ],
  [
    "newer_format",
    declaring('"formatVersion": ‸2, "novel": 1'),
    "This is format version 2, and this release of specplan reads up to version 1. Upgrade specplan.",
  ],
  ["syntax", declaring('"phase" ‸"admission"'), 'Invalid JSON: colon expected (found "\\"").'],
])("%s %#", async (code, files, message) => {
  const { diagnostics, places, marks, path } = await checkMarked(files);
  expect(diagnostics).toMatchObject([
    { severity: "error", code, message: typeof message === "string" ? message : expect.stringMatching(message) },
  ]);
  expect(places).toEqual(marks);
  expect(await failure(createPlanner({ rules: [path] }))).toMatchObject({ code: "invalid_policy", diagnostics });
});

test("all problems come at once, in order, each with its source line", async () => {
  const { diagnostics, places, marks } = await checkMarked({
    ...pack('"files": ["rules.json"], ‸"disabel": []'),
    "rules.json": ruleFile(
      `{ "all": [\n${leaf('‸"tool.nam"', '‸"eq"', "1")},\n{ "any": ‸[] }] }`,
      '{ "type": ‸"denny" }',
    ),
  });
  expect(places).toEqual(marks);
  expect(formatDiagnostic(diagnostics[3]).split("\n").slice(1)).toEqual([
    '  7 | { "any": [] }] },',
    "    |          ^",
  ]);
});

test("format version 1 is what a file without one has", async () => {
  await expect(
    createPlanner({ rules: [file({ formatVersion: 1 })], toggles: { formatVersion: 1 } }),
  ).resolves.toBeDefined();
});

test.each([
  ["rules", () => layer(Array.from({ length: 5001 }, (_, n) => deny(`r${n}`, is("tool.name", "a"))))],
  [
    "parts",
    () =>
      file({
        conditions: Object.fromEntries(
          Array.from({ length: 60 }, (_, n) => [
            `c${n}`,
            n ? all({ condition: `c${n - 1}` }, { condition: `c${n - 1}` }) : all(),
          ]),
        ),
      }),
  ],
  ["levels of nesting", () => file(`${"[".repeat(20_000)}${"]".repeat(20_000)}`)],
])("too many %s in a policy is limit_exceeded", async (unit, path) => {
  expect(await failure(createPlanner({ rules: [path()] }))).toMatchObject({
    code: "limit_exceeded",
    message: expect.stringContaining(unit),
  });
});
