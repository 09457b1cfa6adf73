import { check } from "../../src/authoring/check";
import { folder } from "../support/files";
import { all, deny, entry, is, layer, planWith, portable, rule, SEARCH, server } from "../support/plans";

const mcp = { gh: server("get", "erase") };

test("a layer or a toggle rewords what the model is told", async () => {
  const german = layer([], { values: { "wording.denied": "{name} ist gesperrt. {unknown}" } });
  const plan = await planWith(["portable", german], { mcp }, { deny: ["erase"] });
  expect(plan.resolve({ name: "erase" })).toMatchObject({ message: '"erase" ist gesperrt. {unknown}' });

  const searching = await portable("chat", { mcp, model: SEARCH }, { values: { "wording.nothingFound": "Nichts." } });
  expect(searching.answerSearch({ id: "1", function: { arguments: '{"query":"zzz"}' } }).reply.content).toBe("Nichts.");
});

test("a layer that has its own fact, value, condition or phase under a newly shipped name keeps it, with a warning", async () => {
  const own = folder({
    "pack.json": { files: ["r.json"], phases: [{ name: "recount", scope: "step", events: ["warn"], after: "wire" }] },
    "r.json": {
      facts: { "tool.deniedAs": { type: "boolean", from: "attributes.mine" } },
      values: { "wording.denied": { type: "number", default: 7 } },
      conditions: { "direct-tool-bypasses-code": is("tool.rawName", "get") },
      rules: [
        deny("mine", is("tool.deniedAs", true), { condition: "direct-tool-bypasses-code" }),
        rule("tell", "recount", all(), "warn", { message: "{{values.wording.denied}}" }),
      ],
    },
  });
  const plan = await planWith(
    ["portable", own],
    { mcp: { gh: server("get", "erase", "put") }, attributes: { mine: true } },
    { deny: ["erase"] },
  );
  expect(["get", "erase"].map((name) => entry(plan, `gh/${name}`).reason.rule)).toEqual(["mine", "toggles/deny"]);
  expect(entry(plan, "gh/put").listed).toBe(true);
  expect(plan.warnings).toMatchObject([{ message: "7" }]);
  expect(plan.resolve({ name: "erase" })).toMatchObject({ message: '"erase" is not available. Do not call it again.' });

  const { diagnostics } = await check(["portable", own]);
  expect(diagnostics.map(({ severity, code }) => `${severity} ${code}`)).toEqual(
    Array(4).fill("warning shadowed_name"),
  );
});
