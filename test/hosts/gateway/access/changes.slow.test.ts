// Subscriptions to resources, and changes to the lists of resources and prompts.
import { until } from "../../../support/files";
import { CONNECTIONS, ERAS, gateway, httpGateway, replicatedGateway } from "../../../support/gateway";
import { library, requestLog } from "../../../support/mcp";
import { denyCall, is } from "../../../support/plans";

const values = { "gateway.resources": ["*"], "gateway.prompts": ["*"] };
const facts = { uri: { type: "string", from: "arguments.uri", default: "" } };
const denying = (glob: string) => ({ facts, rules: [denyCall("acme/no", is("uri", glob, "glob"))] });
const [INTRO, OWN] = ["docs://site/intro", "docs://a/own"];

/** Subscribes as the client's revision does, and collects the notifications. */
async function watching(client: any, era: string, uris: string[]) {
  const seen = { updates: [] as string[], resources: 0, prompts: 0 };
  client.setNotificationHandler("notifications/resources/updated", ({ params }) => void seen.updates.push(params.uri));
  for (const list of ["resources", "prompts"])
    client.setNotificationHandler(`notifications/${list}/list_changed`, () => void seen[list]++);
  if (era === "modern") {
    const filter = { resourceSubscriptions: uris, resourcesListChanged: true, promptsListChanged: true };
    const stream = await client.listen(filter);
    return { seen, stop: () => stream.close() };
  }
  for (const uri of uris) await client.subscribeResource({ uri });
  return { seen, stop: () => Promise.all(uris.map((uri) => client.unsubscribeResource({ uri }))) };
}

test.each(CONNECTIONS)("a client hears of updates and list changes ($transport, $era)", async (connection) => {
  const servers = { a: library("a", connection.transport === "HTTP" ? "legacy" : "modern") };
  const { client, call, listed, swap } = await gateway(connection, {
    servers,
    rules: denying("x"),
    toggles: { values },
  });
  await listed();
  const { seen } = await watching(client, connection.era, [INTRO, OWN]);
  await call("a__touch", { uri: INTRO });
  await until(() => seen.updates.length > 0);
  expect(seen).toEqual({ updates: [INTRO], resources: 0, prompts: 0 });

  await call("a__add_resource");
  await until(() => seen.resources > 0);
  await call("a__add_prompt");
  await until(() => seen.prompts > 0);
  expect((await client.listPrompts()).prompts.map(({ name }) => name)).toContain("a__new");

  const { resources } = seen;
  await swap("rules", denying("docs://site/*"));
  await until(() => seen.resources > resources);
  for (const uri of [INTRO, OWN]) await call("a__touch", { uri });
  await until(() => seen.updates.length > 1);
  expect(seen.updates).toEqual([INTRO, OWN]);
});

test.each(ERAS)("callers share a server's subscription, and each hears only of its own (%s)", async (era) => {
  const ledger = requestLog();
  const servers = { a: library("a", "legacy", { env: ledger.env }), b: library("b") };
  const { join } = await httpGateway({ servers, callers: { ann: {}, bob: {} }, toggles: { values } });
  const [ann, bob] = await Promise.all(["ann", "bob"].map((token) => join({ token, era })));
  await ann.listed();
  const [ofA, ofB] = ["a", "b"].map((server) => `specplan://${server}/${INTRO}`);
  const [annWatches, bobWatches] = [
    await watching(ann.client, era, [ofA, ofB]),
    await watching(bob.client, era, [ofA]),
  ];
  for (const server of ["b", "a"]) await ann.call(`${server}__touch`, { uri: INTRO });
  await until(() => annWatches.seen.updates.length === 2 && bobWatches.seen.updates.length > 0);
  expect(bobWatches.seen.updates).toEqual([ofA]);

  await annWatches.stop();
  await ann.call("a__touch", { uri: INTRO });
  await until(() => bobWatches.seen.updates.length === 2);
  expect(annWatches.seen.updates).toHaveLength(2);
  await bobWatches.stop();
  await until(() => ledger.read("unsubscribe").length > 0);
  expect(ledger.read().map(({ name }) => name)).toEqual(["subscribe", "unsubscribe"]);
});

test("a subscription holds on the replica that has the session's stream", async () => {
  const { join } = await replicatedGateway({ servers: { a: library("a") }, toggles: { values } });
  const { client, call, listed } = await join();
  await listed();
  const { seen } = await watching(client, "legacy", [INTRO, OWN]);
  // The two subscriptions went to different replicas, and so do two calls in a row.
  while (new Set(seen.updates).size < 2) for (const uri of [INTRO, INTRO, OWN, OWN]) await call("a__touch", { uri });
  expect(new Set(seen.updates)).toEqual(new Set([INTRO, OWN]));
});

test("a server's flood of list changes reaches the client as a few notices", async () => {
  const connection = { transport: "stdio", era: "legacy" };
  const { client, call, listed } = await gateway(connection, { servers: { a: library("a") }, toggles: { values } });
  await listed();
  const { seen } = await watching(client, connection.era, []);
  await call("a__add_resource", { notices: 500 });
  await until(() => seen.resources > 0);
  expect(seen.resources).toBeLessThan(100);
});
