import { layer, planWith, portable, SEARCH, server } from "../../support/plans";

const mcp = { gh: server("get", "erase") };

test("a layer or a toggle rewords what the model is told", async () => {
  const german = layer([], { values: { "wording.denied": "{name} ist gesperrt. {unknown}" } });
  const plan = await planWith(["portable", german], { mcp }, { deny: ["erase"] });
  expect(plan.resolve({ name: "erase" })).toMatchObject({ message: '"erase" ist gesperrt. {unknown}' });

  const searching = await portable("chat", { mcp, model: SEARCH }, { values: { "wording.nothingFound": "Nichts." } });
  expect(searching.answerSearch({ id: "1", function: { arguments: '{"query":"zzz"}' } }).reply.content).toBe("Nichts.");
});
