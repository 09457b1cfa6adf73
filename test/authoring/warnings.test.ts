import { checkMarked, leaf, ruleFile } from "../support/diagnostics";
import { file } from "../support/files";
import { server } from "../support/plans";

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

test("unlisted_file", async () => {
  const { diagnostics, places, marks } = await checkMarked({
    "pack.json": '{ "files": ‸[] }',
    "forgotten.json": ruleFile(source("mcp")),
  });
  expect(diagnostics).toMatchObject([
    { message: '"forgotten.json" holds rules, but "files" does not list it, so they do not apply.' },
  ]);
  expect(places).toEqual(marks);
});

test("a deny in the toggles that matches nothing", async () => {
  const { diagnostics } = await checkMarked({}, { catalogs, toggles: [file('{ "deny": ["github/create_isue"] }')] });
  expect(diagnostics).toMatchObject([
    { code: "matches_nothing", line: 1, column: 12, suggestion: "github/create_issue" },
  ]);
});
