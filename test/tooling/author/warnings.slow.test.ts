import { checkMarked, leaf, ruleFile } from "../../support/diagnostics";
import { server } from "../../support/plans";

const catalogs = { mcp: { github: server("create_issue") } };
const DENY = '{ "type": "deny" }';
const marked = (text: string) => text.replace('"conditions"', '‸"conditions"');
const both = (a: string, b: string) => `{ "all": [${a}, ${b}] }`;
const source = (name: string) => leaf('"tool.source"', '"equal"', `"${name}"`);

test.each([
  [
    "never_fires",
    marked(ruleFile(both(source("mcp"), source("dynamic")))),
    'The rule "acme/rule" can never fire: its conditions cannot all hold at once.',
  ],
  [
    "never_fires",
    marked(ruleFile(both(source("hosted"), leaf('"tool.server"', '"equal"', '"github"')))),
    'no tool in the phase "admission" can meet its conditions',
  ],
  ["never_fires", marked(ruleFile(leaf('"tool.key"', '"glob"', "[]"))), "can never fire"],
  [
    "never_fires",
    marked(ruleFile(both(leaf('"tool.server"', '"equal"', '"github"'), leaf('"tool.key"', '"not:glob"', '"*b/*"')))),
    'no tool in the phase "admission"',
  ],
  [
    "never_fires",
    marked(ruleFile(leaf('"tool.status"', '"equal"', '"registered"'))),
    'no tool in the phase "admission"',
  ],
  [
    "never_fires",
    marked(ruleFile(both(leaf('"model.slug"', '"glob"', '"gpt-5*"'), leaf('"model.slug"', '"not:glob"', '"gpt-*"')))),
    "its conditions cannot all hold at once",
  ],
  [
    "never_fires",
    ruleFile(source("mcp"), '{ "type": "patch", "params": { ‸"allowedDomains": ["a.example"] } }', '"override"'),
    '"allowedDomains" does nothing here: it is for hosted web search',
  ],
  [
    "never_fires",
    ruleFile(source("mcp"), '{ "type": "patch", "params": { ‸"grammar": "start: /./" } }', '"override"'),
    "it is for a custom tool",
  ],
  [
    "never_fires",
    `{ "invariants": [{ "name": "i", "never": "listed", ‸"conditions": ${both(source("hosted"), leaf('"tool.generated"', '"equal"', "true"))} }] }`,
    "so it claims nothing",
  ],
  [
    "matches_nothing",
    ruleFile(source("mcp"), '{ "type": "patch", "params": { "omitParameters": [‸"ownr"] } }', '"override"'),
    'has the parameter "ownr"',
  ],
  [
    "shadowed_name",
    `{ "conditions": { ‸"tool-is-mcp": ${source("dynamic")} } }`,
    'This replaces the built-in condition "tool-is-mcp"',
  ],
  [
    "broad_deny",
    marked(ruleFile(leaf('"tool.key"', '"notIn"', '["github/create_issue"]'), DENY)),
    "also denies exec, wait, tool_search",
  ],
  [
    "matches_nothing",
    ruleFile(leaf('"tool.key"', '"glob"', '["github/*", ‸"gitlab/*"]')),
    '"gitlab/*" matches the tool.key of no tool in the packs or the given catalogs.',
  ],
  [
    "matches_nothing",
    ruleFile(leaf('"tool.key"', '"equal"', '‸"github/*"')),
    'Only the operator "glob" reads * and ?.',
  ],
])("%s: %#", async (code, text, message) => {
  const { diagnostics, places, marks } = await checkMarked({ "rules.json": text }, { catalogs });
  expect(diagnostics).toMatchObject([{ severity: "warning", code, message: expect.stringContaining(message) }]);
  expect(places).toEqual(marks);
});

test.each([leaf('"tool.name"', '"equal"', '"exec"'), source("mcp")])(
  "a deny that names its tools or spares the generated ones is not broad: %s",
  async (condition) => {
    expect((await checkMarked({ "rules.json": ruleFile(condition, DENY) })).diagnostics).toEqual([]);
  },
);

test("a rule that can never fire is found beside an error", async () => {
  const rules = [both(source("mcp"), source("dynamic")), leaf('"tool.kee"', '"equal"', '"a"')].map(
    (conditions, at) => `{ "name": "r${at}", "conditions": ${conditions}, "event": { "type": "setFact" } }`,
  );
  const { diagnostics } = await checkMarked({ "rules.json": `{ "phase": "eligibility", "rules": [${rules}] }` });
  expect(diagnostics.map(({ code }) => code)).toEqual(
    expect.arrayContaining(["never_fires", "unknown_fact", "missing_key"]),
  );
});

test.each<[object, string]>([
  [{ facts: { odd: { type: "boolean", from: "model.slug", matches: "tool.names" } } }, "invalid_fact"],
  [{ tools: { exec: { namespaceFrom: "tool.key" } } }, "wrong_type"],
])("an error in %j is reported, though there is a rule to ask the solver about", async (content, code) => {
  const text = JSON.stringify({ ...content, ...JSON.parse(ruleFile(source("mcp"))) });
  expect((await checkMarked({ "rules.json": text })).diagnostics.map((each) => each.code)).toContain(code);
});
