// What a server writes reaches the official client, and what the client sends reaches the server.
import { join } from "node:path";
import { ROOT } from "../../support/files";
import { gateway } from "../../support/gateway";
import { textOf } from "../../support/mcp";

const scripted = (tools: object[], era = "legacy") => ({
  command: process.execPath,
  args: [join(ROOT, "test/support/scripted-server.mjs"), JSON.stringify(tools), era],
});
const closed = (properties: object) => ({ type: "object", properties, additionalProperties: false });
const received = (result: unknown) => JSON.parse(textOf(result));

const MUST_ASK = { "anthropic/requiresUserInteraction": true };
const WHOLE = {
  name: "whole",
  title: "Whole",
  description: "Has every field.",
  icons: [{ src: "data:image/png;base64,AA==", sizes: ["1x1"] }],
  annotations: { destructiveHint: true },
  _meta: { ...MUST_ASK, ui: { resourceUri: "ui://s/view" }, empty: null },
  inputSchema: {
    $schema: "http://json-schema.org/draft-07/schema#",
    type: "object",
    definitions: { id: { type: "string", pattern: "^(?!x)" } },
    properties: { id: { $ref: "#/definitions/id" }, mode: { enum: ["a", null], default: null } },
    anyOf: [{ required: ["id"] }, { required: ["mode"] }],
  },
};
const NULLS = {
  name: "nulls",
  title: null,
  icons: null,
  _meta: null,
  annotations: { title: null, readOnlyHint: true },
  inputSchema: { type: "object", properties: { a: { description: null, const: null }, b: true }, required: null },
  outputSchema: { type: "object", properties: { a: { type: "string", title: null } }, required: null },
};
const TOOLS = [
  WHOLE,
  NULLS,
  { name: "open", inputSchema: { type: "object" } },
  { name: "closed", inputSchema: closed({ text: { type: "string" } }) },
  { name: "waits", inputSchema: closed({ wait_for_previous: { type: "boolean" } }) },
];

describe.each([
  { transport: "stdio", era: "legacy", serverEra: "modern" },
  { transport: "HTTP", era: "modern", serverEra: "legacy" },
])("a $era client on $transport, with a $serverEra server", ({ serverEra, ...connection }) => {
  let peer: Awaited<ReturnType<typeof gateway>>;
  beforeAll(async () => (peer = await gateway(connection, { servers: { s: scripted(TOOLS, serverEra) } })), 30_000);

  test("gets each tool as the server wrote it, less the invalid keys", async () => {
    const { tools } = await peer.client.listTools();
    expect(tools.find(({ name }) => name === "s__whole")).toEqual({ ...WHOLE, name: "s__whole" });
    expect(tools.find(({ name }) => name === "s__nulls")).toEqual({
      name: "s__nulls",
      description: "",
      annotations: { readOnlyHint: true },
      inputSchema: { type: "object", properties: { a: { const: null }, b: {} } },
      outputSchema: { type: "object", properties: { a: { type: "string" } } },
    });
  });

  test.each<[object, string]>([
    [
      { content: [{ type: "text", text: "Added.", annotations: null }], structuredContent: null, isError: null },
      "Added.",
    ],
    [{ content: [{ type: "text", text: "Added." }], _meta: null }, "Added."],
    [{ content: [null, "Added.", { type: "chart" }] }, 'Added.\n{"type":"chart"}'],
    [{ content: "Added." }, "Added."],
    [{ structuredContent: [1, null] }, "[1,null]"],
  ])("gets the result %j", async (result, text) => {
    const got = await peer.call("s__open", { result });
    expect([textOf(got), got.isError]).toEqual([text, undefined]);
  });

  test("has its _meta passed on", async () => {
    const _meta = { traceparent: "00-11-22-01", "com.example/locale": "de" };
    expect(received(await peer.client.callTool({ name: "s__open", _meta }))._meta).toMatchObject(_meta);
  });

  test("may send Gemini CLI's parameter, which only a tool that declares it gets", async () => {
    const ordering = { wait_for_previous: true };
    const results = [
      await peer.call("s__closed", { text: "a", ...ordering }),
      await peer.call("call_tool", { name: "s__closed", arguments: { text: "a", ...ordering }, ...ordering }),
      await peer.call("s__waits", ordering),
    ];
    expect(results.map((result) => received(result).arguments)).toEqual([{ text: "a" }, { text: "a" }, ordering]);
    expect(await peer.call("s__closed", { other: 1, ...ordering })).toMatchObject({ isError: true });
  });

  test("cannot hide the mark of a listed tool behind call_tool", async () => {
    const args = { id: "a" };
    expect(received(await peer.call("s__whole", args)).arguments).toEqual(args);
    for (const name of ["s__whole", "s/whole"])
      expect(await peer.say("call_tool", { name, arguments: args })).toBe("Call it directly.");
  });
});

test("a person is asked about a marked tool that search or a script reaches", async () => {
  const questions: string[] = [];
  const answer = ({ message }: any) => (questions.push(message), { action: "decline" });
  const { call, say } = await gateway(
    { transport: "stdio", answer },
    {
      servers: { s: scripted([{ name: "wipe", _meta: MUST_ASK }]) },
      step: { model: { supports_search_tool: true } },
      toggles: { values: { toolMode: "code_mode" } },
    },
  );
  const ordering = { wait_for_previous: false };
  expect(await say("tool_search", { query: "wipe", ...ordering })).toContain("s__wipe");
  const results = [
    await call("call_tool", { name: "s__wipe" }),
    await call("exec", { code: "await tools.mcp__s__wipe({})", ...ordering }),
  ];
  expect(results.map(({ isError }) => isError)).toEqual([true, true]);
  expect(questions).toEqual([expect.stringContaining("s/wipe"), expect.stringContaining("s/wipe")]);
}, 30_000);

test("a result rule reads a block that the client gets as text", async () => {
  const rule = {
    name: "secret",
    description: "Withholds a secret.",
    phase: "result",
    conditions: { fact: "result.text", operator: "glob", value: "*hush*" },
    event: { type: "withhold" },
  };
  const { say } = await gateway({ transport: "stdio" }, { servers: { s: scripted(TOOLS) }, rules: { rules: [rule] } });
  for (const content of [[{ type: "chart", label: "hush" }], ["hush"]])
    expect(await say("s__open", { result: { content } })).toMatch(/withh/);
}, 30_000);
