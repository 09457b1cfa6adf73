// The cases of field-reports.test.ts that run the solver.
import { check } from "../../../src/tooling/author/check";
import { deny, is, layer, server } from "../../support/plans";

test("21. a rule that uses the prefixed name is flagged, with the key to use", async () => {
  const rules = layer([deny("acme/wrong", is("tool.key", "mcp__github.create_issue"))]);
  const { diagnostics } = await check(["portable", rules], { catalogs: { mcp: { github: server("create_issue") } } });
  expect(diagnostics).toMatchObject([{ code: "matches_nothing", suggestion: "github/create_issue" }]);
});
