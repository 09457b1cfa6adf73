import { LIMITS, prepareCatalog } from "../../../src";
import { entry, failure, listed, numbered, PACKS, planWith, requestText, server, tool } from "../../support/plans";

const plan = (step: unknown) => planWith("codex-0.163", step);

test.each(PACKS)("%s plans an empty step", async (pack) => expect((await planWith(pack, {})).warnings).toEqual([]));

test.each([
  [{ sesion: {} }, 'sesion: Unknown key "sesion". Did you mean "session"?'],
  [{ session: { source: "gaurdian" } }, 'Did you mean "guardian"?'],
  [
    { dynamicTools: [{ name: "a", defer_loading: true }] },
    'dynamicTools[0].defer_loading: Unknown key "defer_loading". Did you mean "deferLoading"?',
  ],
  [
    { config: { features: { shell_tool: "false" } } },
    'config.features.shell_tool: Expected true or false, not the string "false". Remove the quotes.',
  ],
  [
    { config: { mcp_servers: { a: { disabled_tools: "x" } } }, mcp: { a: [] } },
    "config.mcp_servers.a.disabled_tools: Expected a list of strings",
  ],
  [{ config: { mcp_servers: { a: false } }, mcp: { a: [] } }, "config.mcp_servers.a: Expected an object"],
  [{ mcp: { a: { tools: [], disabled_tools: ["x"] } } }, "A server's settings go under config.mcp_servers."],
  [
    { mcp: { a: { jsonrpc: "2.0", error: { message: "Not found" } } } },
    'This is a JSON-RPC error, not a list of tools: "Not found".',
  ],
  [[], "Expected an object, not a list."],
])("%j is refused with its path and cause", async (step, message) => {
  expect(await failure(plan(step))).toMatchObject({ code: "invalid_step", message: expect.stringContaining(message) });
});

test("unknown keys are ignored in the model, the config, the attributes and what a server sent", async () => {
  const odd = { whatever: 1 };
  expect(
    listed(await plan({ model: odd, config: odd, attributes: odd, mcp: { a: { ...odd, tools: [tool("x", odd)] } } })),
  ).toContain("a/x");
});

test("a catalog may be a bare list, a JSON-RPC response, a prepared catalog, or a prepared catalog's JSON", async () => {
  const { tools } = server("x", "y");
  const forms = [
    tools,
    { jsonrpc: "2.0", id: 1, result: { tools } },
    prepareCatalog(tools),
    JSON.parse(JSON.stringify(prepareCatalog(tools))),
  ];
  for (const a of forms)
    expect(requestText(await plan({ mcp: { a } }))).toBe(requestText(await plan({ mcp: { a: { tools } } })));
});

test("a plain catalog is read again for each step, and a prepared catalog never changes", async () => {
  const a = server("x");
  const prepared = prepareCatalog(a);
  const pending = plan({ mcp: { a } });
  const before = await pending;
  (a.tools[0] as any).description = "Changed.";
  expect(entry(await plan({ mcp: { a } }), "a/x").description).toBe("Changed.");
  expect([entry(before, "a/x").description, entry(await plan({ mcp: { a: prepared } }), "a/x").description]).toEqual([
    "About x.",
    "About x.",
  ]);
});

describe.each(["codex-0.163", "portable"])("under %s, one malformed tool does not affect the others", (pack) => {
  const nested = (depth: number) =>
    Array.from({ length: depth }).reduce((inner) => ({ type: "object", properties: { a: inner } }), {});
  const doubling = Object.fromEntries(
    Array.from({ length: 60 }, (_, n) => [
      `D${n}`,
      { properties: { a: { $ref: `#/$defs/D${n + 1}` }, b: { $ref: `#/$defs/D${n + 1}` } } },
    ]),
  );
  const cyclic: any = { type: "object" };
  cyclic.properties = { self: cyclic };
  const withOdd = (odd: unknown) =>
    planWith(
      pack,
      { model: { tool_mode: "code_mode" }, mcp: { a: { tools: [odd, tool("fine")] } } },
      pack === "portable" ? { values: { "responses.schemaRefs": false } } : undefined,
    );

  test.each([
    ["a schema 20,000 deep", tool("odd", { inputSchema: nested(20_000) }), "128 levels"],
    ["a cyclic object", tool("odd", { inputSchema: cyclic }), "128 levels"],
    ["megabytes of description", tool("odd", { description: "x".repeat(5_000_000) }), "1,048,576 bytes"],
    ["a schema that is text", tool("odd", { inputSchema: "none" }), "cannot be used"],
    ["a huge name", tool("x".repeat(5000)), "1024 characters"],
    ["no name", {}, "no name"],
    ["no object", null, "where an object belongs"],
  ])("%s is skipped with a warning", async (_, odd, cause) => {
    const result = await withOdd(odd);
    expect(listed(result).filter((key) => key.startsWith("a/"))).toEqual(["a/fine"]);
    expect(result.warnings.map(({ message }) => message)).toEqual([expect.stringContaining(cause)]);
  });

  test.each([
    ["no schema", { name: "odd" }],
    [
      "a cycle of references",
      tool("odd", {
        inputSchema: {
          properties: { a: { $ref: "#/$defs/A" } },
          $defs: { A: { $ref: "#/$defs/B" }, B: { $ref: "#/$defs/A" } },
        },
      }),
    ],
    [
      "references that double at each level",
      tool("odd", { inputSchema: { properties: { a: { $ref: "#/$defs/D0" } }, $defs: doubling } }),
    ],
  ])("a tool with %s is accepted", async (_, odd) => {
    const result = await withOdd(odd);
    expect(listed(result)).toContain("a/odd");
    expect(requestText(result).length).toBeLessThan(500_000);
  });

  test.each(["__proto__", "constructor"])("%s is an ordinary name", async (name) => {
    const text = `{ "mcp": { "NAME": [{ "name": "NAME", "inputSchema": { "properties": { "NAME": { "type": "string" } } } }, { "name": "off" }] },
      "config": { "mcp_servers": { "NAME": { "disabled_tools": ["off"] } } } }`;
    const result = await planWith(pack, JSON.parse(text.replaceAll("NAME", name)));
    expect(listed(result).filter((key) => key.includes("/"))).toEqual([`${name}/${name}`]);
    expect(requestText(result)).toContain(`"properties":{"${name}":{"type":"string"}}`);
    expect(result.resolve({ name, namespace: `mcp__${name}` }).ok).toBe(true);
  });
});

test("10,000 tools are within the limits", async () =>
  expect(listed(await plan({ mcp: { a: numbered(10_000) } })).length).toBeGreaterThan(10_000));

test.each([
  ["tools", () => ({ mcp: { a: new Array(LIMITS.tools + 1).fill(tool("x")) } })],
  ["MCP servers", () => ({ mcp: Object.fromEntries(Array.from({ length: LIMITS.servers + 1 }, (_, n) => [n, []])) })],
  ["bytes", () => ({ mcp: { a: new Array(200).fill(tool("x", { description: "x".repeat(1_000_000) })) } })],
  ["levels of nesting", () => ({ attributes: JSON.parse(`${'{"a":'.repeat(200)}1${"}".repeat(200)}`) })],
])("too many %s in the whole step is limit_exceeded", async (unit, step) => {
  expect(await failure(plan(step()))).toMatchObject({ code: "limit_exceeded", message: expect.stringContaining(unit) });
});
