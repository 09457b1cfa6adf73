import { portable, SEARCH, server, tool } from "../support/plans";

test("cost counts the request's own bytes, listed against offered, by source", async () => {
  const plan = await portable(
    "chat",
    { mcp: { a: server("x", "é"), b: server("y") }, dynamicTools: [tool("d")] },
    { deny: ["b/*"] },
  );
  const bytes = plan.request().tools!.reduce((sum, each) => sum + Buffer.byteLength(JSON.stringify(each)), 0);
  expect(plan.cost).toMatchObject({
    listed: { tools: 3, bytes, tokens: Math.ceil(bytes / 4.5) },
    offered: { tools: 4 },
  });
  const sizes = plan.cost.bySource.map((each) => [each.server || each.source, each.listed.tools, each.offered.tools]);
  expect(sizes).toEqual([
    ["a", 2, 2],
    ["b", 0, 1],
    ["dynamic", 1, 1],
  ]);
});

test("churn names each change and its cause, also against a plan's JSON", async () => {
  const before = await portable("responses", { mcp: { s: server("kept", "reworded", "killed") } });
  const after = await portable(
    "responses",
    { mcp: { s: server("kept", tool("reworded", { description: "New." }), "killed", "new") } },
    { deny: ["killed"] },
  );
  const churn = after.changesSince(JSON.parse(JSON.stringify(before)));
  expect(churn).toEqual(after.changesSince(before));
  expect(churn).toMatchObject({
    changed: true,
    revisionChanged: true,
    added: [{ key: "s/new", why: "It is newly offered." }],
    removed: [{ key: "s/killed", why: expect.stringContaining("toggles/deny") }],
    modified: [{ key: "s/reworded", why: "Its description changed." }],
  });
});

test("loading a tool changes the request only on Chat", async () => {
  const step = { model: SEARCH, mcp: { s: server("x") } };
  const changes = async (api: string) =>
    (await portable(api, { ...step, loadedTools: ["s/x"] })).changesSince(await portable(api, step)).changed;
  expect([await changes("responses"), await changes("anthropic"), await changes("chat")]).toEqual([false, false, true]);
});
