import { join } from "node:path";
import { ROOT } from "../../support/files";
import { keys, planWith, portable, server } from "../../support/plans";

const step = { attributes: { role: "support", apiKey: "sk-secret" }, mcp: { github: server("create_issue") } };

test("a denied tool's explanation has the rule, its file and line, and only the facts that decided", async () => {
  const { text } = (await planWith(join(ROOT, "examples/read-only-by-role"), step)).explain("create_issue");
  expect(text).toMatch(/^mcp__github\.create_issue +not registered\n +offered +MCP server "github", as create_issue\n/);
  expect(text).toMatch(/denied +acme\/support-is-read-only +\S*rules\.json:8\n/);
  expect(text).toMatch(/attributes\.role = "support".*tool\.readOnly = false/);
  expect(text).not.toContain("sk-secret");
});

test("an unregistered built-in tool's explanation has the condition that failed", async () => {
  const { matches, text } = (await planWith([], {})).explain("view_image");
  expect(matches).toMatchObject([{ registered: false }]);
  expect(text).toMatch(/environments\.\w+ = 0/);
});

test("an explanation names the toggle that decided", async () => {
  const local = { environments: [{}] };
  expect((await planWith([], local, { features: { view_image: false } })).explain("view_image").text).toMatch(
    /toggle +features.view_image = false/,
  );
  expect((await planWith([], local, { deny: ["view_*"] })).explain("view_image").text).toContain("view_*");
});

test("explain takes a glob, and suggests a name for a typo", async () => {
  const plan = await portable("chat", { mcp: { s: server("get_a", "get_b", "put_a") } });
  expect(keys(plan.explain("s/get_*").matches)).toEqual(["s/get_a", "s/get_b"]);
  expect(plan.explain("putt_a")).toMatchObject({ matches: [], suggestions: expect.arrayContaining(["put_a"]) });
});
