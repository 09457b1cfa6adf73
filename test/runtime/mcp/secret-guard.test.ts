// A server that quotes its own token does not give the token to a caller.
import { until } from "../../support/files";
import type { Exchange } from "../../support/in-process-server";
import { ERAS, scriptedPool } from "../../support/server-pool";

const token = "s3cret-token";
const entry = { headers: { Authorization: `Bearer ${token}`, "X-Bucket": "reports-2024" } };
const [said, masked] = [token, "[redacted]"].map((secret) => `No reports-2024 for ${secret}.`);
const resultOf = (text: string, isError: boolean) => ({
  content: [{ type: "text", text }],
  structuredContent: { reasons: [text] },
  isError,
});
const respondentOf = (answer: any) => ({ owner: {}, capabilities: { elicitation: {} }, answer });

describe.each(ERAS)("in the %s era", (era) => {
  test("a failed result is masked, and a successful result is unchanged", async () => {
    const handlers = { "tools/call": ({ params }: Exchange) => resultOf(said, params.arguments.fails) };
    const { call } = await scriptedPool(era, handlers, { entry });
    expect(await call({}, { fails: true })).toEqual(resultOf(masked, true));
    expect(await call({}, { fails: false })).toEqual(resultOf(said, false));
  });

  test("a shared server's successful result loses the token, and keeps an id from the server's settings", async () => {
    const id = "4f9d2c7be1a05638";
    const headers = { ...entry.headers, "X-Workspace": id };
    const handlers = { "tools/call": () => resultOf(`${said} ${id}`, false) };
    const { call } = await scriptedPool(era, handlers, { entry: { headers }, isShared: true });
    expect(await call({})).toEqual(resultOf(`${masked} ${id}`, false));
  });

  test.each(["server", "call"])("progress and log messages lose the token of the %s", async (holder) => {
    function work({ params: { _meta }, send }: Exchange) {
      const { progressToken } = _meta;
      send({ method: "notifications/progress", params: { progressToken, progress: 1, message: said } });
      send({ method: "notifications/message", params: { level: "info", logger: token, data: { said } } });
      return { content: [] };
    }
    const [onProgress, onLog] = [jest.fn(), jest.fn()];
    const { call } = await scriptedPool(era, { "tools/call": work }, { onLog, ...(holder === "server" && { entry }) });
    await call({ onProgress, ...(holder === "call" && entry) });
    expect(onProgress.mock.calls).toEqual([[{ progress: 1, message: masked }]]);
    expect(onLog.mock.calls).toEqual([["s", { level: "info", logger: "[redacted]", data: { said: masked } }]]);
  });

  test("a tool's description and defaults are masked", async () => {
    const toolOf = (text: string) => ({
      name: "one",
      description: text,
      inputSchema: { type: "object", properties: { key: { type: "string", default: text } } },
    });
    const { servers } = await scriptedPool(era, { "tools/list": () => ({ tools: [toolOf(said)] }) }, { entry });
    expect(servers.catalogs.s.tools).toEqual([toolOf(masked)]);
  });

  test("a call does not get the token of another running call", async () => {
    const { call, mock } = await scriptedPool(era, { "tools/call": () => undefined });
    void call(entry);
    await until(() => mock.got("tools/call").length > 0);
    mock.handlers["tools/call"] = () => resultOf(said, true);
    expect(await call()).toEqual(resultOf(masked, true));
  });
});

test("a question in a result is masked", async () => {
  const inputRequests = { q: { method: "elicitation/create", params: { message: said } } };
  const work = ({ params }: Exchange) =>
    params.inputResponses ? { content: [] } : { resultType: "input_required", inputRequests };
  const answer = jest.fn().mockResolvedValue({ action: "decline" });
  const { call } = await scriptedPool("modern", { "tools/call": work }, { entry });
  await call({ respondent: respondentOf(answer) });
  expect(answer.mock.calls[0][0].params).toEqual({ message: masked });
});

test("the instructions and a question outside any call are masked", async () => {
  const serverInfo = { name: "s", version: "1" };
  const initialize = ({ params }: Exchange) => ({ ...params, serverInfo, instructions: said });
  const answer = jest.fn().mockResolvedValue({ action: "decline" });
  const options = { entry, capabilities: () => ({ elicitation: {} }), respondent: () => respondentOf(answer) };
  const { mock, servers } = await scriptedPool("legacy", { initialize }, options);
  await until(() => mock.filters().length > 0);
  await mock.ask("elicitation/create", { message: said });
  expect(answer.mock.calls[0][0].params).toEqual({ message: masked });
  expect(servers.catalogs.s.instructions).toBe(masked);
});
