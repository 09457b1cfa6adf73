// The bytes between a client and the gateway: ids, batches, bad messages, headers and subscriptions.
import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { file, ROOT, until } from "../../support/files";
import { callersFile, ERAS, httpGateway, replicatedGateway } from "../../support/gateway";
import { stdio } from "../../support/mcp";
import {
  cancellation,
  flooding,
  follow,
  initialize,
  messagesOf,
  MODERN_META,
  post,
  rawHttpClient,
  rawStdioClient,
  rpc,
} from "../../support/raw-clients";

const BIG = "9007199254740993";
const withBigNumbers = (body: string) => body.replace(/("(?:id|progressToken|n)":)\d+/g, `$1${BIG}`);
const floodCall = (id: unknown, args: object) => rpc(id, "tools/call", { name: "s__flood", arguments: args });
const WITH_PROGRESS = { name: "s__flood", arguments: { progress: 1 }, _meta: { progressToken: 1 } };

const WATCHED = "test://watched-resource";
const resourceServer = { command: process.execPath, args: [join(ROOT, "test/support/conformance-server.mjs")] };
const servesResources = { values: { "gateway.resources": ["r"] } };
const UPDATE = { name: "r__test_trigger_resource_update" };
const LISTEN = { notifications: { resourceSubscriptions: [WATCHED, "other://nowhere"] } };
const deniesOtherUris = {
  rules: [
    {
      name: "acme/only-test",
      phase: "call",
      conditions: { all: [{ fact: "arguments.uri", operator: "equal", value: "other://nowhere" }] },
      event: { type: "deny" },
    },
  ],
  facts: { "arguments.uri": { type: "string", default: "" } },
};

describe("over HTTP", () => {
  let gateway: Awaited<ReturnType<typeof httpGateway>>;
  beforeAll(async () => {
    const servers = { s: flooding(), r: resourceServer, q: stdio("plain") };
    gateway = await httpGateway({ servers, toggles: servesResources, rules: deniesOtherUris });
  });

  test.each(ERAS)("%s: a long id, progress token and argument keep their digits", async (era) => {
    const { send } = await rawHttpClient(gateway.url, era);
    const body = await text(await send("tools/call", WITH_PROGRESS, withBigNumbers));
    for (const key of ["id", "progressToken"]) expect(body).toContain(`"${key}":${BIG}`);
    const echo = await send("tools/call", { name: "s__raw", arguments: { n: 1 } }, withBigNumbers);
    expect((await messagesOf(echo))[0].result.content[0].text).toContain(`"n":${BIG}`);
  });

  test.each(ERAS)("%s: the trace headers reach the server", async (era) => {
    const trace = { traceparent: `00-${"a".repeat(32)}-${"b".repeat(16)}-01`, tracestate: "a=1", baggage: "b=2" };
    const [{ result }] = await messagesOf(await (await rawHttpClient(gateway.url, era, trace)).call("s__raw"));
    expect(JSON.parse(result.content[0].text).params._meta).toMatchObject(trace);
  });

  test("a body that is not JSON gets a parse error, and another method gets 405", async () => {
    for (const body of ['{"password": sesame}', ""]) {
      const response = await post(gateway.url, body);
      expect([response.statusCode, await messagesOf(response)]).toEqual([
        400,
        [{ jsonrpc: "2.0", id: null, error: { code: -32700, message: "The message is not JSON." } }],
      ]);
    }
    expect((await post(gateway.url, `\uFEFF${JSON.stringify(initialize())}`)).statusCode).toBe(200);
    const chunked = await post(gateway.url, initialize(), { "transfer-encoding": "chunked" });
    expect((await messagesOf(chunked))[0].result.protocolVersion).toBe("2025-11-25");
    const { statusCode, headers } = await post(gateway.url, {}, {}, "PUT");
    expect([statusCode, headers.allow]).toEqual([405, "POST, GET, DELETE"]);
  });

  test("pipelined requests are answered in order", async () => {
    const socket = connect(Number(new URL(gateway.url).port), "127.0.0.1");
    const get = (path: string, more = "") => `GET ${path} HTTP/1.1\r\nhost: localhost\r\n${more}\r\n`;
    socket.write(get("/metrics") + get("/none") + get("/healthz", "connection: close\r\n"));
    expect((await text(socket)).match(/(?<=HTTP\/1\.1 )\d+/g)).toEqual(["200", "404", "200"]);
  });

  test("in a session, an id that is in use is refused, and a cancellation leaves the rest of its batch alone", async () => {
    const { headers } = await rawHttpClient(gateway.url, "legacy", {}, initialize("2025-03-26"));
    const send = (body: unknown) => post(gateway.url, body, headers);
    const batch = await send([floodCall(1, { ms: 60_000 }), floodCall(2, { ms: 600, bytes: 2 })]);
    const single = await send(floodCall(3, { ms: 60_000 }));
    expect((await send(rpc(1, "ping"))).statusCode).toBe(400);
    await send([cancellation(1), cancellation(3)]);
    expect(await messagesOf(single)).toEqual([]);
    expect((await messagesOf(batch)).find(({ id }) => id === 2).result.content[0].text).toBe("xx");
  });

  test("on 2026-07-28, no list or resource may go in a shared cache, and no schema asks for headers", async () => {
    const { send } = await rawHttpClient(gateway.url, "modern");
    const lists = ["server/discover", "tools/list", "prompts/list", "resources/list", "resources/templates/list"];
    for (const response of [...lists.map((method) => send(method)), send("resources/read", { uri: WATCHED })]) {
      const [{ result }] = await messagesOf(await response);
      expect([result.cacheScope, (await response).headers["cache-control"]]).toEqual(["private", "no-store"]);
      expect(JSON.stringify(result)).not.toContain("x-mcp-header");
    }
  });

  test("on 2026-07-28, a stream reports updates to the resources that the caller may read", async () => {
    const { send } = await rawHttpClient(gateway.url, "modern");
    const messages = follow(await send("subscriptions/listen", LISTEN));
    await until(() => messages.length === 1);
    await send("tools/call", UPDATE);
    await until(() => messages.length === 2);
    expect(messages.map(({ params }) => params)).toMatchObject([
      { notifications: { resourceSubscriptions: [WATCHED] } },
      { uri: WATCHED },
    ]);
  });

  test("the log names a tool whose server has failed, and no name that the model made up", async () => {
    const { call } = await rawHttpClient(gateway.url, "legacy");
    const isFailed = ({ server, status }: any) => server === "q" && status === "failed";
    const refusals = () => gateway.log().filter(({ code }) => code === "unknown");
    await until(async () => {
      for (const name of ["q__quit", "q__one", "q__sesame"]) await text(await call(name));
      return gateway.log().some(isFailed) && refusals().some(({ tool }) => tool === "q/one");
    });
    expect(gateway.lines.join()).not.toContain("sesame");
  });
});

test("a session's capabilities and subscriptions hold on another replica", async () => {
  const { replicas } = await replicatedGateway({ servers: { r: resourceServer }, toggles: servesResources });
  const [first, second] = replicas.map(({ url }) => url);
  const capabilities = { elicitation: {}, experimental: { large: { text: "x".repeat(100_000) } } };
  const { headers, send } = await rawHttpClient(first, "legacy", {}, initialize("2025-06-18", capabilities));
  const onSecond = (id: number, params: object) => post(second, rpc(id, "tools/call", params), headers);
  await text(await send("resources/subscribe", { uri: WATCHED }));
  const updates = follow(await post(second, "", headers, "GET"));
  let id = 100;
  await until(async () => (await text(await onSecond(id++, UPDATE))) && updates.length > 0);
  expect(updates[0]).toMatchObject({ method: "notifications/resources/updated", params: { uri: WATCHED } });

  await text(await send("resources/unsubscribe", { uri: WATCHED }));
  await text(await onSecond(id++, { name: "r__test_tool_with_progress" }));
  const count = updates.length;
  await text(await onSecond(id++, UPDATE));
  const asked = follow(await onSecond(id++, { name: "r__test_elicitation" }));
  await until(() => asked.length > 0);
  expect([asked[0].method, updates.length]).toEqual(["elicitation/create", count]);
});

test("removing a caller ends its streams and calls in both eras, while the step file is broken", async () => {
  const { url, swap } = await httpGateway({ servers: { s: flooding() }, callers: { ann: {} }, step: {} });
  const token = { authorization: "Bearer ann" };
  const [legacy, modern] = await Promise.all(ERAS.map((era) => rawHttpClient(url, era, token)));
  const open = await Promise.all([
    post(url, "", legacy.headers, "GET"),
    modern.send("subscriptions/listen", { notifications: { toolsListChanged: true } }),
    ...[legacy, modern].map(({ call }) => call("s__flood", { progress: 1, ms: 600_000 })),
  ]);
  const closed = Promise.all(open.map((response) => once(response.resume(), "close")));
  await swap("step", "{");
  await swap("callers", callersFile({}));
  await closed;
  expect((await modern.call("s__raw")).statusCode).toBe(401);
});

describe("on stdio", () => {
  test("a batch gets one answer, a bad message gets an error, and long numbers keep their digits", async () => {
    const { read, ask, send, lines } = rawStdioClient({ s: flooding() });
    read();
    await ask(initialize("2025-03-26"));
    const batch = [rpc(1, "ping"), floodCall(2, { ms: 60_000 }), floodCall(3, { bytes: 1 }), 7, cancellation(2)];
    expect(await ask(batch)).toMatchObject([{ id: null, error: { code: -32600 } }, { id: 1, result: {} }, { id: 3 }]);
    expect(await ask("{ sesame")).toMatchObject({ id: null, error: { code: -32700 } });
    expect(await ask([])).toMatchObject({ id: null, error: { code: -32600 } });
    expect(await ask({ id: 4, method: "ping" })).toMatchObject({ id: 4, error: { code: -32600 } });
    expect(await ask(`\r\n${JSON.stringify(rpc(5, "ping"))}\r`)).toMatchObject({ id: 5, result: {} });

    const count = lines.length;
    send(withBigNumbers(JSON.stringify(rpc(6, "tools/call", WITH_PROGRESS))));
    await until(() => lines.length === count + 2);
    expect(lines.slice(count)).toEqual(
      ["progressToken", "id"].map((key) => expect.stringContaining(`"${key}":${BIG}`)),
    );
  });

  test("on 2026-07-28, each request's _meta is checked, and a subscription lasts until it is cancelled", async () => {
    const flags = ["--toggles", file(servesResources), "--rules", file(deniesOtherUris)];
    const { read, ask, send, lines } = rawStdioClient({ r: resourceServer }, ...flags);
    const modern = (id: number, method: string, params = {}) => rpc(id, method, { _meta: MODERN_META, ...params });
    read();
    const acknowledged = await ask(modern(1, "subscriptions/listen", LISTEN));
    expect(acknowledged.params.notifications).toEqual({ resourceSubscriptions: [WATCHED] });
    await ask(modern(2, "tools/call", UPDATE));
    await until(() => lines.length === 3);
    send(cancellation(1));
    await ask(modern(3, "tools/call", UPDATE));

    const future = { ...MODERN_META, "io.modelcontextprotocol/protocolVersion": "2099-01-01" };
    expect(await ask(modern(4, "tools/list", { _meta: {} }))).toMatchObject({ error: { code: -32602 } });
    expect(await ask(modern(5, "tools/list", { _meta: future }))).toMatchObject({ error: { code: -32022 } });
    expect(lines.filter((line) => line.includes("resources/updated"))).toHaveLength(1);
  });
});
