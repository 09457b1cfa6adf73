// A server's prompts, resource templates and resources, and when each list is read again.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { cliInProcess } from "../../support/cli";
import { folder, until } from "../../support/files";
import { names } from "../../support/mcp";
import { inProcessServer } from "../../support/in-process-server";
import { ERAS, scriptedPool } from "../../support/server-pool";

const serves = { prompts: { listChanged: true }, resources: { listChanged: true, subscribe: true } };
const promptsNamed = (name: string) => () => ({ prompts: [{ name }] });

describe.each(ERAS)("in the %s era", (era) => {
  test("a catalog has the prompts and templates, and follows their changes", async () => {
    const onResourcesChanged = jest.fn();
    const { mock, servers } = await scriptedPool(
      era,
      { "prompts/list": promptsNamed("a") },
      { serves, onResourcesChanged },
    );
    await until(() => servers.catalogs.s.prompts!.length > 0 && mock.filters().length > 0);
    expect(servers.catalogs.s).toMatchObject({ prompts: [{ name: "a" }], resourceTemplates: [] });
    mock.handlers["prompts/list"] = promptsNamed("b");
    mock.handlers["resources/templates/list"] = () => ({ resourceTemplates: [{ uriTemplate: "a:{b}" }] });
    for (const list of ["prompts", "resources"]) mock.notify({ method: `notifications/${list}/list_changed` });
    await until(() => servers.catalogs.s.prompts![0].name === "b" && servers.catalogs.s.resourceTemplates!.length > 0);
    expect([onResourcesChanged.mock.calls, mock.got("tools/list").length]).toEqual([[["s"]], 1]);
  });

  test("slow prompts and endless templates do not hold the tools back", async () => {
    const endless = () => ({ resourceTemplates: [], nextCursor: "again" });
    const handlers = { "prompts/list": () => undefined, "resources/templates/list": endless };
    const { mock, servers, call } = await scriptedPool(era, handlers, { serves, extraListsMs: 50 });
    expect(servers.catalogs.s).toMatchObject({ status: "ready", prompts: [], resourceTemplates: [] });
    expect(await call()).toEqual({ content: [] });
    await until(() => mock.got("prompts/list").length > 0);
    mock.got("prompts/list")[0].reply({ prompts: [{ name: "late" }] });
    await until(() => servers.catalogs.s.prompts!.length === 1);
  });

  test("all pages of the resources are read, up to a limit", async () => {
    const page = ({ params: { cursor } }) => ({ resources: [{ uri: cursor ?? "a" }], nextCursor: cursor ? null : "b" });
    const { mock, servers } = await scriptedPool(era, { "resources/list": page }, { serves });
    expect(await servers.listResources("s")).toEqual([{ uri: "a" }, { uri: "b" }]);
    mock.handlers["resources/list"] = ({ id }) => ({ resources: Array(60_000).fill({}), nextCursor: `${id}` });
    await expect(servers.listResources("s")).rejects.toThrow("limit of 100,000 resources");
  });

  test("listeners share a subscription, which is restored after a reconnection and ends with the last of them", async () => {
    const held = new Set<string>();
    const { mock, servers, call } = await scriptedPool(
      era,
      {
        "resources/subscribe": ({ params }) => held.add(params.uri) && {},
        "resources/unsubscribe": ({ params }) => held.delete(params.uri) && {},
      },
      { serves: { resources: { subscribe: true } } },
    );
    const uris = () => [...held, ...mock.filters().flatMap((filter) => filter.resourceSubscriptions ?? [])].join();
    const [first, second] = [jest.fn(), jest.fn()];
    const stops = await Promise.all([first, second].map((listener) => servers.subscribe("s", "a:/b", listener)));
    expect(mock.got("resources/subscribe").length + mock.got("subscriptions/listen").length).toBe(1);
    await until(() => mock.filters().length > 0);
    stops[0]();
    for (const uri of ["a:/bc", "a:/b/c"]) mock.notify({ method: "notifications/resources/updated", params: { uri } });
    await until(() => second.mock.calls.length > 0);
    expect([first.mock.calls, second.mock.calls]).toEqual([[], [["a:/b/c"]]]);

    held.clear();
    mock.session++;
    mock.dropStreams();
    await call();
    await until(() => uris() === "a:/b" && second.mock.calls.length === 2);
    stops[1]();
    await until(() => uris() === "");
  });

  test("a server without subscriptions refuses one", async () => {
    const { servers } = await scriptedPool(era, {}, { serves: { resources: {} } });
    await expect(servers.subscribe("s", "a:b", jest.fn())).rejects.toMatchObject({ code: -32601 });
  });
});

test("a list that ends the session each time is put off", async () => {
  const { mock, servers, call } = await scriptedPool(
    "legacy",
    { "prompts/list": ({ response }) => void response.writeHead(404).end() },
    { serves },
  );
  await until(() => servers.catalogs.s.status === "ready");
  expect(await call()).toEqual({ content: [] });
  expect(mock.got("prompts/list")).toHaveLength(2);
});

describe("a list's time to live", () => {
  const toolsNamed = (name: string, ttlMs: number) => () => ({ tools: [{ name }], ttlMs });

  test("makes the list be read again when it is next needed, and not before", async () => {
    const { mock, servers } = await scriptedPool("modern", { "tools/list": toolsNamed("old", 0) });
    mock.handlers["tools/list"] = toolsNamed("new", 2 ** 40);
    await sleep(1200);
    expect(mock.got("tools/list")).toHaveLength(1);
    await until(() => names(servers.catalogs.s)[0] === "new");
    await sleep(50);
    await servers.refresh();
    expect(mock.got("tools/list")).toHaveLength(2);
  });

  test("lets `refresh` wait for the new list", async () => {
    const { mock, servers } = await scriptedPool("modern", { "tools/list": toolsNamed("old", 100) });
    mock.handlers["tools/list"] = toolsNamed("new", 100);
    await until(() => servers.refresh().then(() => mock.got("tools/list").length === 2));
    expect(names(servers.catalogs.s)).toEqual(["new"]);
  });
});

test("`specplan catalog` declares what the gateway may, saves prompts and templates, and reports their changes", async () => {
  const handlers = {
    "prompts/list": () => sleep(600, { prompts: [{ name: "a", description: "New." }, { name: "b" }] }),
    "resources/templates/list": () => ({ resourceTemplates: [] }),
  };
  const mock = await inProcessServer("legacy", handlers, serves);
  const tools = [{ name: "one", inputSchema: { type: "object" } }];
  const cwd = folder({
    "mcp.json": { mcpServers: { s: { url: mock.url } } },
    "saved/s.json": { tools, prompts: [{ name: "a" }], resourceTemplates: [{ uriTemplate: "a:{b}" }] },
  });
  const save = (...flags: string[]) => cliInProcess(["catalog", "mcp.json", "--out", "saved", ...flags], { cwd });
  expect((await save()).stdout).toContain("added prompts b; changed prompts a; removed resource templates a:{b}");
  expect(JSON.parse(readFileSync(join(cwd, "saved/s.json"), "utf8")).prompts).toHaveLength(2);
  expect((await save("--sampling")).stdout).toContain("no change");
  expect(mock.got("initialize").map(({ params }) => Object.keys(params.capabilities))).toEqual([
    ["elicitation", "roots"],
    ["elicitation", "roots", "sampling"],
  ]);
});

test("before 2026-07-28, a subscription that is refused after a reconnection is tried again", async () => {
  const { mock, servers, call } = await scriptedPool("legacy", { "resources/subscribe": () => ({}) }, { serves });
  const onUpdate = jest.fn();
  await servers.subscribe("s", "a:b", onUpdate);
  mock.handlers["resources/subscribe"] = ({ id, send }) =>
    mock.got("resources/subscribe").length > 2 ? {} : send({ id, error: { code: -32603, message: "Starting." } });
  mock.session++;
  await call();
  await until(() => onUpdate.mock.calls.length > 0);
  expect(mock.got("resources/subscribe")).toHaveLength(3);
});
