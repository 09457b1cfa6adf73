// What a call sends, what its caller gets, and when it is sent again.
import { setTimeout as sleep } from "node:timers/promises";
import { ServerError } from "../../../src/runtime/mcp/server-error";
import { until } from "../../support/files";
import { names, textOf } from "../../support/mcp";
import type { Exchange } from "../../support/in-process-server";
import { ERAS, poolOf, scriptedPool } from "../../support/server-pool";

const failWith =
  (error: object) =>
  ({ id, send, response }: Exchange) => {
    send({ id, error });
    response.end();
  };
const turnAway =
  (seconds: string) =>
  ({ response }: Exchange) =>
    void response.writeHead(429, { "retry-after": seconds }).end();

describe.each(ERAS)("a call in the %s era", (era) => {
  test("gets its result as the server sent it, even if the result breaks the protocol's or the tool's schema", async () => {
    const result = {
      content: [{ type: "text", text: "Done.", annotations: null }, { type: "hologram" }],
      structuredContent: { count: "many" },
      isError: null,
      extra: 1,
    };
    const outputSchema = { type: "object", properties: { count: { type: "number" } } };
    const { call } = await scriptedPool(era, {
      "tools/list": () => ({ tools: [{ name: "one", description: null, inputSchema: {}, outputSchema }] }),
      "tools/call": () => ({ ...result, _meta: { "specplan/error": { code: 1 } } }),
    });
    expect(await call()).toEqual(result);
  });

  test("gets an error's data, with the configured secrets masked", async () => {
    const error = { code: -32002, message: "Not for s3cret-token.", data: { uri: "a:b", sent: ["s3cret-token"] } };
    const handlers = { "tools/call": failWith(error), "resources/read": failWith(error) };
    const entry = { headers: { Authorization: "Bearer s3cret-token" } };
    const { call, servers } = await scriptedPool(era, handlers, { entry });
    const masked = { code: -32002, message: "Not for [redacted].", data: { uri: "a:b", sent: ["[redacted]"] } };
    expect(await call()).toEqual({
      content: [{ type: "text", text: `${masked.message}\n${JSON.stringify(masked.data)}` }],
      isError: true,
      _meta: { "specplan/error": masked },
    });
    const thrown = await servers.request("s", "resources/read", { uri: "a:b" }, {}).catch((each) => each);
    expect(thrown).toBeInstanceOf(ServerError);
    expect(thrown).toMatchObject(masked);
  });

  test("asks for progress under its own token, and sends the caller's other metadata", async () => {
    function work({ params: { _meta }, send }: Exchange) {
      send({ method: "notifications/progress", params: { progressToken: _meta.progressToken, progress: 1 } });
      return { content: [] };
    }
    const { call, mock } = await scriptedPool(era, { "tools/call": work });
    const onProgress = jest.fn();
    await call();
    await call({ meta: { traceparent: "00-1", progressToken: "of the caller" }, onProgress });
    expect(mock.got("tools/call").map(({ params }) => params._meta)).toMatchObject([
      { progressToken: expect.any(Number) },
      { progressToken: expect.any(Number), traceparent: "00-1" },
    ]);
    expect(onProgress.mock.calls).toEqual([[{ progress: 1 }]]);
  });

  test("that a busy server turns away is confirmed and sent again after the delay", async () => {
    const { call, mock } = await scriptedPool(era, { "tools/call": turnAway("0.3") });
    const events: string[] = [];
    async function confirm() {
      events.push("confirm");
      return delete mock.handlers["tools/call"];
    }
    expect(await call({ confirm, onUnsent: () => events.push("unsent") })).toEqual({ content: [] });
    const [first, second] = mock.got("tools/call");
    expect(second.at - first.at).toBeGreaterThan(290);
    expect([events, mock.got("tools/list").length]).toEqual([["unsent", "confirm"], 1]);
  });

  test("that waits is not sent again if it is denied, is cancelled or has too little time", async () => {
    const { call, mock } = await scriptedPool(era, { "tools/call": turnAway("0.2") });
    const controller = new AbortController();
    const results = await Promise.all([
      call({ confirm: async () => false }),
      call({ signal: controller.signal, onUnsent: () => controller.abort(new Error("Stopped.")) }),
    ]);
    mock.handlers["tools/call"] = turnAway("3600");
    expect([...results, await call()].map(textOf)).toEqual([
      expect.stringContaining("the policy has changed"),
      "Stopped.",
      expect.stringContaining("It asks to wait 3600 s."),
    ]);
    expect(mock.got("tools/call")).toHaveLength(3);
  });

  test("that finds its server down is sent when the server is back", async () => {
    const { call, mock } = await scriptedPool(era);
    mock.stop();
    await sleep(50);
    const result = call();
    await sleep(300);
    await mock.start();
    expect([await result, mock.got("tools/call").length]).toEqual([{ content: [] }, 1]);
  });
});

test("a call outlasts a new session that the server first asks to put off", async () => {
  const { call, mock } = await scriptedPool("legacy");
  mock.session++;
  mock.handlers["server/discover"] = (exchange) => {
    delete mock.handlers["server/discover"];
    turnAway("0.6")(exchange);
  };
  expect(await call()).toEqual({ content: [] });
  const [, refused, accepted] = mock.got("server/discover");
  expect(accepted.at - refused.at).toBeGreaterThan(590);
  expect(mock.got("initialize")).toHaveLength(2);
});

test("only eight replaced sessions stay open for their calls", async () => {
  const { call, mock } = await scriptedPool("legacy", {
    "tools/call": ({ params }) => (params.arguments.hangs ? undefined : { content: [] }),
  });
  const ended: number[] = [];
  for (let at = 0; at < 10; at++) {
    void call({}, { hangs: true }).then(() => ended.push(at));
    await until(() => mock.got("tools/call").length > 2 * at);
    mock.session++;
    await call();
  }
  expect(ended).toEqual([0, 1]);
});

describe("arguments that a schema marks for headers", () => {
  const marked = (header: unknown, type: unknown = "string") => ({ type, "x-mcp-header": header });
  const tools = Object.entries({
    one: { zone: marked("Zone"), id: marked("Id", "integer"), deep: { properties: { on: marked("On", "boolean") } } },
    named: { "x-mcp-header": { type: "string", default: marked("not a mark") } },
    space: { zone: marked("My Zone") },
    twice: { a: marked("Zone"), b: marked("zone") },
    float: { a: marked("A", "number") },
    item: { a: { type: "array", items: marked("A") } },
  }).map(([name, properties]) => ({ name, inputSchema: { type: "object", properties } }));
  const listed = { "tools/list": () => ({ tools }) };

  test("are repeated in headers, and a tool with an invalid mark is left out", async () => {
    const { call, mock, servers } = await scriptedPool("modern", listed);
    expect(names(servers.catalogs.s)).toEqual(["one", "named"]);
    expect(servers.catalogs.s.leftOut!.map(({ name }) => name)).toEqual(["space", "twice", "float", "item"]);
    await call({}, { zone: " Zürich", id: 2n ** 60n, deep: { on: false } });
    const sent = Object.entries(mock.got("tools/call")[0].headers).filter(([name]) => name.startsWith("mcp-param"));
    expect(Object.fromEntries(sent)).toEqual({ "mcp-param-zone": "=?base64?IFrDvHJpY2g=?=", "mcp-param-on": "false" });
  });

  test("mean nothing before 2026-07-28", async () => {
    expect((await scriptedPool("legacy", listed)).servers.catalogs.s.tools).toHaveLength(6);
  });

  test("that the server finds wrong cause a new listing, and no second call", async () => {
    const { call, mock } = await scriptedPool("modern", { "tools/call": failWith({ code: -32020, message: "No." }) });
    expect(textOf(await call())).toBe("No.");
    await until(() => mock.got("tools/list").length === 2);
    expect(mock.got("tools/call")).toHaveLength(1);
  });
});

describe("the error of a failed server", () => {
  test("gives only the code of a JSON-RPC error once the server has had a call", async () => {
    const { call, mock, servers } = await scriptedPool("legacy");
    await call({}, { password: "hunter2" });
    mock.handlers["tools/list"] = mock.handlers.initialize = failWith({ code: -32050, message: "Bad hunter2" });
    await until(() => mock.filters().length > 0);
    mock.notify({ method: "notifications/tools/list_changed" });
    await until(() => mock.got("initialize").length === 3);
    expect(servers.catalogs.s.error).toBe("The server answered with the JSON-RPC error -32050.");
  });

  test("quotes a server that has had no call, without its secrets", async () => {
    const args = ["-e", "console.error('Bad key', process.env.API_KEY); process.exit(3)"];
    const { servers } = await poolOf({ command: process.execPath, args, env: { API_KEY: "abcd-1234" } });
    expect(servers.catalogs.s.error).toBe(
      "The server's process exited with code 3. Its last output: Bad key [redacted]",
    );
  });
});
