import { join } from "node:path";
import { folder, until, write } from "../../support/files";
import { deny, is, numbered } from "../../support/plans";
import { cli, serve } from "../../support/processes";

const step = { mcp: { s: numbered(6) } };
const ARGS = "--rules portable --rules rules.json --toggles toggles.json".split(" ");

test("two servers follow the same files to the revision that toggle prints, and give the same bytes", async () => {
  const rules = [deny("acme/one", is("tool.key", "s/t0"))];
  const cwd = folder({ "rules.json": { rules }, "toggles.json": { deny: ["s/t0"] } });
  const servers = [await serve(ARGS, { cwd }), await serve(ARGS, { cwd })];
  const { stdout } = await cli(["toggle", "deny", "s/t5", ...ARGS], { cwd });
  const revision = /^revision +(\w+)/m.exec(stdout)![1];
  for (const { ask } of servers) await until(async () => (await ask("/v1/policy")).json.revision === revision);
  const [one, other] = await Promise.all(servers.map(({ ask }) => ask("/v1/plan", step)));
  expect(other.text).toBe(one.text);
  expect(one.json.denyMatches).toContainEqual({ glob: "s/t5", tools: ["s/t5"] });
});

test("an invalid edit shows in the status and the metrics, and the server stays ready", async () => {
  const cwd = folder({ "rules.json": { rules: [] }, "toggles.json": {}, "s.json": numbered(1) });
  const { ask } = await serve([...ARGS, "--mcp", "s.json"], { cwd });
  write(join(cwd, "toggles.json"), { denny: [] });
  write(join(cwd, "s.json"), numbered(2));
  await until(async () => (await ask("/metrics")).text.includes('specplan_policy_stale{part="toggles"} 1'));
  await until(async () => (await ask("/v1/policy")).json.catalogs.s.tools === 2);
  expect((await ask("/v1/policy")).json.lastError).toMatchObject({
    failed: ["toggles"],
    diagnostics: [{ file: "toggles.json", line: 2 }],
  });
  expect((await ask("/readyz")).status).toBe(200);
});
