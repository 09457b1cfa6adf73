// The warnings of `check` on stacks that give the solver nothing to do. The others are in the slow tier.
import { checkMarked, leaf, ruleFile } from "../../support/diagnostics";
import { file } from "../../support/files";
import { server } from "../../support/plans";

const catalogs = { mcp: { github: server("create_issue") } };
const source = (name: string) => leaf('"tool.source"', '"equal"', `"${name}"`);

test("a condition that says that it replaces a built-in one gets no warning", async () => {
  const conditions = { "tool-is-mcp": { all: [JSON.parse(source("mcp"))], replaces: true } };
  expect((await checkMarked({ "rules.json": JSON.stringify({ conditions }) })).diagnostics).toEqual([]);
});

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

test("that warning points at its own glob, after a bad item and in a scoped entry", async () => {
  const toggles = file(`{ "deny": [7,
    "github/*",
    "nothing/*"],
  "scoped": [{ "name": "n", "ask": [null,
    "nobody/*"] }] }`);
  const { diagnostics } = await checkMarked({}, { catalogs, toggles: [toggles] });
  expect(diagnostics.map(({ code, line }) => `${line} ${code}`)).toEqual([
    "1 wrong_type",
    "3 matches_nothing",
    "4 wrong_type",
    "5 matches_nothing",
  ]);
});
