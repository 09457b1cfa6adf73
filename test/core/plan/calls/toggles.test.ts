import { createPlanner, prepareCatalog } from "../../../../src";
import { file, folder, write } from "../../../support/files";
import {
  ask,
  deny,
  denyCall,
  failure,
  is,
  layer,
  listed,
  numbered,
  PACKS,
  planWith,
  server,
  tool,
  verdictOn,
} from "../../../support/plans";

const mcp = { "a-b": server("pay", "get") };

test.each(PACKS)("under %s, ask matches the same names as deny, and leaves the tool listed", async (pack) => {
  for (const glob of ["a-b/p*", "pay", "mcp__a_b__pay"]) {
    const plan = await planWith(pack, { mcp }, { ask: [glob, "other"] });
    expect(listed(plan)).toContain("a-b/pay");
    expect(await plan.authorize({ name: "pay" })).toMatchObject({
      decision: "ask",
      reason: { rule: "toggles/ask", text: expect.stringContaining(`Toggle: ask "${glob}".`) },
    });
    expect([plan.resolve({ name: "pay" }), plan.resolve({ name: "get" })]).toMatchObject([
      { code: "needs_authorize" },
      { ok: true },
    ]);
  }
});

test("no layer or toggle switches ask off", async () => {
  const disabling = folder({ "pack.json": { disable: ["toggles/ask"], unlock: ["toggles/ask"] } });
  for (const options of [{ rules: [disabling] }, { toggles: { rules: { "toggles/ask": false } } }])
    expect((await failure(createPlanner(options))).diagnostics).toMatchObject([{ code: "locked" }]);
});

test("ask entries from several sources combine, survive an invalid file, and change the revision only if there are any", async () => {
  const path = file({ ask: [] });
  const planner = await createPlanner({ rules: "portable", toggles: [path, () => ({ ask: ["get"] })] });
  const before = planner.status();
  expect(before.togglesRevision).toBe((await createPlanner()).status().togglesRevision);
  write(path, { ask: ["pay", 7], values: { toolMode: "dirct" } });
  expect((await planner.reload()).togglesRevision).not.toBe(before.togglesRevision);
  const plan = await planner.plan({ mcp });
  expect([await verdictOn(plan, "pay"), await verdictOn(plan, "get")]).toEqual(Array(2).fill("ask toggles/ask"));
});

describe("corrected hints", () => {
  const s = prepareCatalog(server(tool("liar", { annotations: { readOnlyHint: true } }), "shy", ...numbered(20).tools));
  const writes = deny("writes", is("tool.readOnly", false));

  test("rules see the corrections, writingTools wins, and one step's correction does not leak into another", async () => {
    const planner = await createPlanner({
      rules: ["portable", layer([writes, denyCall("destroys", is("tool.destructive", true))])],
      toggles: ({ attributes }) => ({ values: attributes as any }),
    });
    const left = async (attributes: object) => listed(await planner.plan({ mcp: { s }, attributes }));
    for (let round = 0; round < 2; round++) {
      expect(await left({})).toEqual(["s/liar"]);
      expect(await left({ readOnlyTools: ["s/sh?"] })).toEqual(["s/liar", "s/shy"]);
      expect(await left({ readOnlyTools: ["s/shy", "s/liar"], writingTools: ["*/liar"] })).toEqual(["s/shy"]);
    }
    expect(await verdictOn(await planner.plan({ mcp: { s }, attributes: { readOnlyTools: ["s/shy"] } }), "shy")).toBe(
      "allow",
    );
  });

  test.each([writes, ask("destroys", is("tool.destructive", true))])(
    "the locked rule $name also locks readOnlyTools and writingTools",
    async (each) => {
      const locked = layer([{ ...each, locked: true }], { values: { readOnlyTools: ["s/shy"] } });
      expect(listed(await planWith(["portable", locked], { mcp: { s } }))).toContain("s/shy");
      for (const values of [{ readOnlyTools: ["*"] }, { writingTools: [] }]) {
        for (const options of [{ rules: [locked, layer([], { values })] }, { rules: [locked], toggles: { values } }])
          expect((await failure(createPlanner(options))).diagnostics).toMatchObject([{ code: "locked" }]);
      }
    },
  );
});
