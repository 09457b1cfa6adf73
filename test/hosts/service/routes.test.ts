import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { createPlanner } from "../../../src";
import { folder, until } from "../../support/files";
import { ask, deny, denyCall, is, layer, rule, SEARCH, server, tool } from "../../support/plans";
import { cli, serve } from "../../support/processes";

const facts = { "attributes.role": { type: "string", default: "", description: "The role." } };
const cwd = folder({
  "rules.json": {
    facts,
    rules: [deny("acme/no-put", is("attributes.role", "support"), is("tool.key", "gh/put*", "glob"))],
  },
  "gh.json": server("get", "put"),
});
const step = {
  model: SEARCH,
  attributes: { role: "support", key: "sk-secret" },
  config: { token: "sk-secret" },
  mcp: { gh: "gh" },
};
const args = "--rules portable --rules rules.json --mcp gh.json --max-body 0.1".split(" ");

let service: Awaited<ReturnType<typeof serve>>;
beforeAll(async () => (service = await serve(args, { cwd, env: { SPECPLAN_OPERATOR_TOKEN: "boss" } })));

test("a plan of a named catalog is the library's plan of that catalog", async () => {
  const planner = await createPlanner({ rules: ["portable", `${cwd}/rules.json`] });
  expect((await service.ask("/v1/plan", step)).text).toBe(
    JSON.stringify(await planner.plan({ ...step, mcp: { gh: server("get", "put") } })),
  );
});

test("apply merges the plan into a stored request, and returns the warnings of the plan and of the merge", async () => {
  const tools = ["mine", "mcp__gh__put"].map((name) => ({ type: "function", function: { name } }));
  const chat = { ...step, provider: { api: "chat" }, model: { toolMode: "direct" } };
  const { json } = await service.ask("/v1/apply", {
    step: chat,
    request: { model: "m", tools, tool_choice: tools[1] },
  });
  expect(json).toEqual({
    revision: (await service.ask("/v1/policy")).json.revision,
    request: {
      model: "m",
      tools: [tools[0], ...(await service.ask("/v1/plan", chat)).json.request.tools],
      tool_choice: "none",
    },
    warnings: ["tool_mode", "tool_choice"].map((word) => ({
      rule: null,
      tool: null,
      message: expect.stringContaining(word),
    })),
  });
  expect(await service.ask("/v1/apply", { step: chat, request: { input: [] } })).toMatchObject({ status: 422 });
  const deep = `{"step":{},"request":{"input":${"[".repeat(9_000)}${"]".repeat(9_000)}}}`;
  for (const body of [{ step }, { step, request: [] }]) expect((await service.ask("/v1/apply", body)).status).toBe(400);
  expect((await service.ask("/v1/apply", deep)).json.code).toBe("limit_exceeded");
});

test("authorize decides a call, and its log and metrics contain no argument", async () => {
  const echoing = rule("acme/own", "call", is("arguments.owner", "acme", "notEqual"), "deny", {
    message: "Not {{arguments.owner}}.",
  });
  const own = await serve([
    "--rules",
    "portable",
    "--rules",
    layer([echoing], { facts: { "arguments.owner": { type: "string" } } }),
  ]);
  const call = { step: { mcp: { gh: server("get") } }, namespace: "mcp__gh" };
  const answer = async (given: unknown) =>
    (await own.ask("/v1/authorize", { ...call, name: "get", arguments: given })).json;
  expect(await answer('{"owner":"acme"}')).toMatchObject({
    decision: "allow",
    entry: { key: "gh/get" },
    arguments: { owner: "acme" },
  });
  expect(await answer({ owner: "sk-secret" })).toMatchObject({ code: "refused", message: "Not sk-secret." });
  expect(await answer(JSON.parse('{"__proto__":"sk-secret"}'))).toMatchObject({ code: "invalid_arguments" });
  expect((await own.ask("/v1/resolve", { ...call, name: "get" })).json.code).toBe("needs_authorize");
  expect((await own.ask("/v1/explain", { ...call, tool: "get", arguments: {} })).json.text).toContain(
    "arguments.owner is unknown",
  );

  const calls = () => own.log().filter(({ msg }) => msg === "call");
  await until(() => calls().length === 4);
  expect(calls()[3]).toMatchObject({ code: "needs_authorize", rule: "acme/own" });
  expect(calls()[1]).toMatchObject({
    tool: "get",
    caller: "model",
    decision: "deny",
    code: "refused",
    rule: "acme/own",
  });
  const metrics = (await own.ask("/metrics")).text;
  expect(metrics).toContain('specplan_calls_total{outcome="refused"} 1');
  expect(own.lines.join() + metrics).not.toContain("sk-secret");
  expect((await own.ask("/openapi.json")).json.paths["/v1/authorize"].post.requestBody).toBeDefined();
});

test("the verdict, its explanation, the log and the metrics have every rule that asks", async () => {
  const names = ["acme/one", "acme/two"];
  const own = await serve(["--rules", "portable", "--rules", layer(names.map((name) => ask(name)))]);
  const call = { step: { mcp: { gh: server("get") } }, arguments: {} };
  const { reasons } = (await own.ask("/v1/authorize", { ...call, name: "get" })).json;
  expect(reasons).toMatchObject(names.map((rule) => ({ rule })));
  expect((await own.ask("/v1/explain", { ...call, tool: "get" })).json.text).toMatch(/ask +acme\/one.*ask +acme\/two/s);
  await until(() => own.log().some(({ msg }) => msg === "call"));
  expect(own.log().find(({ msg }) => msg === "call")).toMatchObject({ rule: "acme/one", rules: names });
  expect((await own.ask("/metrics")).text.match(/rule="acme\/(one|two)"} 1$/gm)).toHaveLength(2);
});

test("the inspector resolves the names in a typed history, and reports a name that matches no tool", async () => {
  const rules = layer([denyCall("acme/after", is("calledTools", "gh/get", "contains"))]);
  const own = await serve(["--rules", "portable", "--rules", rules]);
  const body = { step: JSON.stringify({ mcp: { gh: server("get", "put") } }), toggles: "", tool: "gh/put" };
  const call = { calledTools: ["mcp__gh__get", "gh/putt"] };
  expect((await own.ask("/inspect", { ...body, call })).json.details.call).toMatchObject({
    verdict: { code: "refused" },
    notes: [expect.stringContaining('Did you mean "gh/put"?')],
  });
});

test("?fields selects the fields of the response, which always has revision", async () => {
  const { revision, request, warnings } = (await service.ask("/v1/plan", step)).json;
  for (let turn = 0; turn < 3; turn++)
    expect((await service.ask("/v1/plan?fields=request", step)).json).toEqual({ revision, request });
  expect((await service.ask("/v1/plan?fields=warnings,request", step)).json).toEqual({ revision, request, warnings });
  expect(await service.ask("/v1/plan?fields=reqest", step)).toMatchObject({
    status: 400,
    json: { code: "invalid_call", detail: 'A plan has no field "reqest". Did you mean "request"?' },
  });
});

test("an inline catalog is served from the cache only if it is identical to an earlier catalog", async () => {
  for (const type of ["string", "number", "string"]) {
    const inputSchema = { type: "object", properties: { id: { type } } };
    const { json } = await service.ask("/v1/plan?fields=request", { mcp: { s: [tool("get", { inputSchema })] } });
    expect(json.request.tools[0].tools[0].parameters).toEqual(inputSchema);
  }
  const { json } = await service.ask("/v1/plan", { mcp: { s: { tools: 7 } } });
  expect(json.problems).toMatchObject([{ path: ["mcp", "s", "tools"] }]);
});

test("a response lists the first hundred diagnostics, and counts the rest", async () => {
  const rules = Object.fromEntries(Array.from({ length: 150 }, (_, index) => [`no/${index}`, false]));
  const { json } = await service.ask("/v1/preview", { step, toggles: { rules } });
  expect([json.diagnostics.length, json.diagnosticCount]).toEqual([100, 150]);
});

test("explain, search and resolve answer from the step's plan", async () => {
  const explained = await service.ask("/v1/explain", { step, tool: "put" });
  expect(explained.json.text).toContain('attributes.role = "support"');
  expect(explained.text).not.toContain("sk-secret");
  expect((await service.ask("/v1/search", { step, query: "get put" })).json.entries).toMatchObject([{ key: "gh/get" }]);
  const call = { type: "tool_search_call", call_id: "1", arguments: { query: "get" } };
  expect((await service.ask("/v1/search", { step, call })).json).toMatchObject({
    reply: { call_id: "1" },
    loadedTools: ["gh/get"],
  });
  expect(await service.ask("/v1/resolve", { step, name: "put" })).toMatchObject({
    status: 200,
    json: { ok: false, code: "denied" },
  });
});

test("a preview changes nothing", async () => {
  const before = await service.ask("/v1/plan", step);
  expect((await service.ask("/v1/preview", { step, toggles: { deny: ["gh/get"] } })).json.changes).toContainEqual(
    expect.objectContaining({ tool: "gh/get", lost: ["searchable"] }),
  );
  expect(await service.ask("/v1/plan", step)).toEqual(before);
});

test.each([
  ["/v1/plan", { sesion: {} }, 400, "invalid_step"],
  ["/v1/plan", { mcp: { gh: "./gh.json" } }, 400, "invalid_step"],
  ["/v1/plan", "{", 400, "invalid_call"],
  ["/v1/plan", { attributes: { large: "x".repeat(110_000) } }, 413, "limit_exceeded"],
  ["/v1/plan?revision=old", {}, 409, "revision_mismatch"],
  ["/v1/resolve", { step, name: "get", revision: "old" }, 409, "revision_mismatch"],
  ["/v1/explain", { step }, 400, "invalid_call"],
  ["/v1/preview", { step, toggles: "./toggles.json" }, 400, "invalid_call"],
  ["/v1/policy", {}, 404, "not_found"],
])("%s (%#) is problem JSON", async (path, body, status, code) => {
  expect(await service.ask(path, body)).toMatchObject({
    status,
    type: expect.stringContaining("application/problem+json"),
    json: { status, code },
  });
});

test("a request may name the revision in force", async () => {
  const { revision } = (await service.ask("/v1/policy")).json;
  expect((await service.ask("/v1/plan", {}, { "if-match": `"${revision}"` })).status).toBe(200);
});

test("If-Match accepts * and lists of revisions", async () => {
  const { ask } = service;
  const { revision } = (await ask("/v1/policy")).json;
  const given = ["*", `"a", "${revision}"`, `${revision},b`, '"a", "b"', '"*"', `W/"${revision}"`];
  const answers = await Promise.all(given.map((tags) => ask("/v1/plan", {}, { "if-match": tags })));
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 200, 409, 409, 409]);
});

test("the inspector's page is served, and /inspect applies edits and reports an error with its position", async () => {
  for (const path of ["/", "/main.js", "/inspector.css"]) expect((await service.ask(path)).status).toBe(200);
  const edits = [{ section: "deny", name: "gh/get", value: true }];
  const { json } = await service.ask("/inspect", { step: JSON.stringify(step), toggles: "", edits, tool: "gh/get" });
  expect(json).toMatchObject({
    trial: { value: { deny: ["gh/get"] } },
    changes: expect.arrayContaining([expect.objectContaining({ tool: "gh/get", lost: ["searchable"] })]),
    details: { matches: [{ denied: true }] },
  });
  expect((await service.ask("/inspect", { step: '{ "sesion": {} }', toggles: "" })).json.problem).toMatch(
    /^step:1:3: /,
  );
});

test("every path of the OpenAPI document answers", async () => {
  const { paths } = (await service.ask("/openapi.json")).json;
  expect(Object.keys(paths)).toEqual(
    expect.arrayContaining(["/v1/plan", "/v1/policy", "/healthz", "/readyz", "/metrics"]),
  );
  expect(paths["/v1/plan"].post.responses[429].headers).toHaveProperty("Retry-After");
  expect(paths["/healthz"].get.responses[429]).toBeUndefined();
  const headers = { authorization: "Bearer boss" };
  for (const [path, methods] of Object.entries<any>(paths))
    expect([200, 400]).toContain((await service.ask(path, methods.post && {}, headers)).status);
});

test("the log has one line per plan, with no secret or control character, and the metrics count the plan", async () => {
  await service.ask("/v1/plan", { ...step, attributes: { role: ["sk-secret"] } });
  await service.ask("/v1/plan", { ...step, mcp: { gh: server(tool("put\x9b2J")) } });
  await until(() => service.lines.at(-1)!.includes("2J"));
  expect(service.log().at(-1)).toMatchObject({
    revision: expect.any(String),
    counts: { denied: 1 },
    denies: [{ rule: "acme/no-put" }],
    ms: expect.any(Number),
  });
  expect(service.lines.join()).not.toMatch(/sk-secret|\x9b/);
  expect((await service.ask("/metrics")).text).toMatch(/specplan_denied_tools_total\{rule="acme\/no-put"\} [1-9]/);
});

test("on loopback, a foreign Host is refused", async () => {
  const [response] = await once(
    request(`${service.url}/v1/policy`, { headers: { host: "elsewhere.example" } }).end(),
    "response",
  );
  expect([response.statusCode, JSON.parse(await text(response)).code]).toEqual([403, "forbidden_host"]);
});

test("a non-loopback address needs a token, which every route but the probes then requires", async () => {
  expect(await cli(["serve", "--host", "0.0.0.0", "--port", "0"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("SPECPLAN_TOKEN"),
  });
  const { ask } = await serve([], { env: { SPECPLAN_TOKEN: "open-sesame" } });
  const status = async (path: string, token?: string) =>
    (await ask(path, undefined, token ? { authorization: `Bearer ${token}` } : {})).status;
  expect([
    await status("/v1/policy"),
    await status("/metrics", "wrong"),
    await status("/v1/policy", "open-sesame"),
    await status("/readyz"),
  ]).toEqual([401, 401, 200, 200]);
});

test("on SIGTERM the service answers the request in progress, and exits 0", async () => {
  const { url, child, lines } = await serve([]);
  const pending = request(`${url}/v1/plan`, {
    method: "POST",
    headers: { "content-type": "application/json", expect: "100-continue" },
  });
  await once(pending, "continue");
  const exited = once(child, "exit");
  child.kill("SIGTERM");
  await until(() => lines.join().includes("draining"));
  const [response] = await once(pending.end("{}"), "response");
  expect([response.statusCode, JSON.parse(await text(response)).api, await exited]).toEqual([
    200,
    "responses",
    [0, null],
  ]);
});
