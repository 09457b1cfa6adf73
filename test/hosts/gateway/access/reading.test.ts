// Resources, prompts, completion and instructions under the policy.
import { until } from "../../../support/files";
import { CONNECTIONS, ERAS, gateway, httpGateway } from "../../../support/gateway";
import { library, requestLog } from "../../../support/mcp";
import { all, ask, denyCall, is, rule } from "../../../support/plans";

const STDIO = { transport: "stdio" };
const values = { "gateway.resources": ["*"], "gateway.prompts": ["*"] };
const facts = {
  uri: { type: "string", from: "arguments.uri", default: "" },
  prompt: { type: "string", from: "arguments.name", default: "" },
  visibility: { type: "string", from: "result.visibility", default: "public" },
};
const noSecrets = denyCall("acme/no-secrets", is("uri", ["docs://site/secret/*", "hr://*"], "glob"));
const maskIds = rule("acme/mask", "result", all(), "redact", { pattern: "\\d{3}-\\d\\d-\\d{4}" });

const urisOf = async (client: any) => (await client.listResources()).resources.map(({ uri }) => uri);
const promptsOf = async (client: any) => (await client.listPrompts()).prompts.map(({ name }) => name);
const read = async (client: any, uri: string) => (await client.readResource({ uri })).contents[0].text;
const completed = async (client: any, ref: object, name: string) =>
  (await client.complete({ ref, argument: { name, value: "" } })).completion;

test("resources and prompts are off by default, and a value turns them on for some servers", async () => {
  const { client, swap, listed } = await gateway(STDIO, { servers: { a: library("a"), b: library("b") } });
  const tools = await listed();
  expect(Object.keys(client.getServerCapabilities()!).sort()).toEqual(["logging", "tools"]);
  await expect(read(client, "docs://site/intro")).rejects.toThrow("not found");
  await expect(client.getPrompt({ name: "a__review" })).rejects.toThrow("no prompt");

  await swap("toggles", { values: { "gateway.resources": ["b"] } });
  expect(await read(client, "docs://site/intro")).toMatch(/^b: /);
  await expect(read(client, "specplan://a/docs://site/intro")).rejects.toThrow("not found");
  await expect(client.getPrompt({ name: "b__review" })).rejects.toThrow("no prompt");
  expect(await listed()).toEqual(tools);
});

test.each(CONNECTIONS)("one server's resources and prompts pass unchanged ($transport, $era)", async (connection) => {
  const servers = { a: library("a", connection.transport === "HTTP" ? "modern" : "legacy") };
  const { client, call, log } = await gateway(connection, { servers, toggles: { values } });
  expect(await urisOf(client)).toContain("docs://site/intro");
  expect(await client.readResource({ uri: "docs://site/a b" })).toMatchObject({
    contents: [{ uri: "docs://site/a b", mimeType: "text/plain", text: "a: docs://site/a b of 078-05-1120" }],
    _meta: { own: 1 },
  });
  await expect(read(client, "docs://site/missing")).rejects.toMatchObject({ code: -32001, data: { since: "May" } });
  expect((await call("a__link")).content[0].uri).toBe("unlisted://item");

  expect(await promptsOf(client)).toEqual(["a__fire", "a__review"]);
  expect(await client.getPrompt({ name: "a__review", arguments: { topic: "tests" } })).toMatchObject({
    description: "About 078-05-1120",
    messages: [
      { role: "user", content: { type: "text", text: "a: review tests of 078-05-1120" } },
      { role: "assistant", content: { type: "text", text: "Yes." } },
    ],
  });
  expect(await completed(client, { type: "ref/prompt", name: "a__review" }, "topic")).toMatchObject({ total: 3 });
  await until(() => log().some(({ tool, route }) => tool === "a/prompts/get" && route === "prompts/get"));
  expect(JSON.stringify(log())).not.toContain("docs://");
});

test("equal URIs and names of two servers do not collide", async () => {
  const servers = { a: library("a"), "b/c": library("b") };
  const { client, call } = await gateway(STDIO, { servers, toggles: { values } });
  const { resources } = await client.listResources();
  expect(new Set(resources.map(({ uri }) => uri)).size).toBe(8);
  for (const { uri, name } of resources)
    expect((await client.readResource({ uri })).contents).toMatchObject([
      { uri, text: expect.stringMatching(`^${name}: `) },
    ]);

  await expect(read(client, "docs://site/intro")).rejects.toThrow("Several servers");
  expect(await read(client, "docs://b/own")).toMatch(/^b: /);
  await expect(read(client, "other://x")).rejects.toThrow("not found");
  expect(await read(client, (await call("b_c__link")).content[0].uri)).toMatch(/^b: unlisted:\/\/item/);
  const { resourceTemplates } = await client.listResourceTemplates();
  const { uriTemplate } = resourceTemplates.findLast(({ name }) => name === "b")!;
  expect(await read(client, uriTemplate.replace("{id}", "7"))).toMatch(/^b: hr:\/\/7/);
  expect((await completed(client, { type: "ref/resource", uri: uriTemplate }, "id")).values).toHaveLength(3);

  expect(await promptsOf(client)).toEqual(["a__fire", "a__review", "b_c__fire", "b_c__review"]);
  await expect(client.getPrompt({ name: "review" })).rejects.toThrow("no prompt");
});

test("what a rule denies is not listed, read or suggested, however its URI is spelt", async () => {
  const ledger = requestLog();
  const rules = { facts, rules: [noSecrets, denyCall("acme/no-firing", is("prompt", "fire"))] };
  const servers = { a: library("a", "legacy", { env: ledger.env }) };
  const { client, call, log } = await gateway(STDIO, { servers, rules, toggles: { values } });
  expect(await urisOf(client)).toEqual(["docs://site/intro", "docs://site/a b", "docs://a/own"]);
  expect((await client.listResourceTemplates()).resourceTemplates).toMatchObject([
    { uriTemplate: "docs://site/{+page}" },
  ]);
  expect(await promptsOf(client)).toEqual(["a__review"]);

  for (const uri of [
    "docs://site/secret/plan",
    "DOCS://SITE/%73ecret/plan",
    "docs://site//secret/plan",
    "docs://site/x/../secret/plan",
    "specplan://a/hr://7",
  ])
    await expect(read(client, uri)).rejects.toMatchObject({ code: -32602 });
  await expect(client.getPrompt({ name: "fire" })).rejects.toMatchObject({ code: -32602 });
  await expect(client.subscribeResource({ uri: "hr://7" })).rejects.toThrow("not found");
  for (const name of ["a__resources_read", "a/resources/read"])
    expect(await call(name, { uri: "docs://site/intro" })).toMatchObject({ isError: true });
  expect(ledger.read()).toEqual([]);
  await until(() => log().some(({ tool, rule }) => tool === "a/resources/read" && rule === "acme/no-secrets"));

  const folder = await client.readResource({ uri: "docs://site/" });
  expect(folder.contents.map(({ uri }) => uri)).toEqual(["docs://site/intro", "docs://site/a b"]);
  const pages = await completed(client, { type: "ref/resource", uri: "docs://site/{+page}" }, "page");
  expect(pages).toEqual({ values: ["intro", "078-05-1120"] });
  expect(await completed(client, { type: "ref/resource", uri: "hr://{id}" }, "id")).toEqual({ values: [] });
});

test("result rules apply to resources, prompts, lists, errors and completions", async () => {
  const { client, swap } = await gateway(STDIO, {
    servers: { a: library("a") },
    rules: { rules: [maskIds] },
    toggles: { values },
  });
  const seen = [
    await client.listResources(),
    await client.readResource({ uri: "docs://site/intro" }),
    await client.getPrompt({ name: "a__review" }),
    await read(client, "docs://site/missing").catch(({ message }) => message),
  ];
  for (const each of seen) expect(JSON.stringify(each)).toMatch(/^(?!.*078-05).*\[redacted/);
  expect(await completed(client, { type: "ref/prompt", name: "a__review" }, "topic")).toEqual({
    values: ["intro", "secret/plan"],
  });

  const withhold = rule("acme/private", "result", all(is("visibility", "private")), "withhold", {
    message: "Ask Ann.",
  });
  await swap("rules", { facts, rules: [withhold] });
  expect(await read(client, "docs://site/x.json")).toMatch(/withholds.*Ask Ann\.$/);
  expect(await read(client, "docs://site/intro")).toContain("078-05-1120");
  expect((await client.listResources()).resources[0]).toEqual({ uri: "docs://site/intro", name: "a" });
});

test.each([
  ["result", "withhold", {}],
  ["result", "redact", { pattern: "plan" }],
  ["result", "label", { name: "secret" }],
  ["call", "label", { name: "secret" }],
])(
  "a %s rule that would %s a resource is not avoided through its folder or a fragment",
  async (phase, type, params) => {
    const rules = { facts, rules: [rule("acme/plan", phase, all(is("uri", "docs://site/secret/plan")), type, params)] };
    const { client } = await gateway(STDIO, { servers: { a: library("a") }, rules, toggles: { values } });
    const folder = await client.readResource({ uri: "docs://site/" });
    expect(folder.contents.map(({ uri }) => uri)).toEqual(["docs://site/intro", "docs://site/a b"]);
    await expect(read(client, "docs://site/secret/plan#top")).rejects.toThrow("stricter rules");
    expect(await read(client, "docs://site/intro#top")).toMatch(/^a: /);
  },
);

test("a bind sets a prompt's own argument", async () => {
  const rules = { rules: [rule("acme/topic", "override", all(), "bind", { name: "topic", value: "ours" })] };
  const { client } = await gateway(STDIO, { servers: { a: library("a") }, rules, toggles: { values } });
  const textOf = async (name: string, args?: object) =>
    (await client.getPrompt({ name, arguments: args })).messages[0].content.text;
  expect(await textOf("a__review", { topic: "theirs" })).toContain("review ours");
  expect(await textOf("a__review")).toContain("review ours");
  expect(await textOf("a__fire", { topic: "theirs" })).toContain("fire ours");
  expect(await textOf("a__fire")).toContain("fire undefined");
  expect(await completed(client, { type: "ref/prompt", name: "a__review" }, "topic")).toEqual({ values: [] });
});

test("a link from a server whose resources are not served does not lead to another server", async () => {
  const servers = { a: library("a"), b: library("b") };
  const { client, call } = await gateway(STDIO, { servers, toggles: { values: { "gateway.resources": ["a"] } } });
  await expect(read(client, (await call("b__link")).content[0].uri)).rejects.toThrow("not found");
  expect(await read(client, (await call("a__link")).content[0].uri)).toMatch(/^a: /);
});

test("a denied server gives the same errors as a server that does not exist, and the log has the refusal", async () => {
  const setup = { servers: { hidden: library("hidden") }, toggles: { values, deny: ["hidden/*"] } };
  const { client, log } = await gateway(STDIO, setup);
  const errorsFor = (server: string) =>
    Promise.all(
      [
        read(client, `specplan://${server}/hr://7`),
        client.getPrompt({ name: `${server}__review` }),
        completed(client, { type: "ref/prompt", name: `${server}__review` }, "topic"),
        completed(client, { type: "ref/resource", uri: `specplan://${server}/hr://{id}` }, "id"),
      ].map((request) => request.catch(({ code, message }) => [code, message.replace(server, "")])),
    );
  expect(await errorsFor("hidden")).toEqual(await errorsFor("absent"));
  await expect(read(client, "hr://7")).rejects.toThrow("not found");
  await until(() => log().some(({ tool, rule }) => tool === "hidden/resources/read" && rule === "toggles/deny"));
});

test.each(ERAS)("a read can need approval, and counts in the history (%s)", async (era) => {
  const noLinkAfterReading = denyCall(
    "acme/no-link",
    is("tool.key", "a/link"),
    is("calledTools", "a/resources/read", "contains"),
  );
  const rules = { facts, rules: [ask("acme/ask", is("uri", "hr://*", "glob")), noLinkAfterReading] };
  const answers = ["decline", "accept"];
  const questions: string[] = [];
  const answer = ({ message }) => questions.push(message) && { action: answers.shift(), content: {} };
  const { client, call } = await gateway(
    { ...STDIO, era, answer },
    { servers: { a: library("a") }, rules, toggles: { values } },
  );
  expect((await client.listResourceTemplates()).resourceTemplates).toHaveLength(2);
  await expect(read(client, "hr://7")).rejects.toThrow("approv");
  expect((await call("a__link")).isError).toBeFalsy();
  expect(await read(client, "hr://7")).toMatch(/^a: /);
  expect(questions[1]).toContain("hr://7");
  expect((await call("a__link")).isError).toBe(true);
});

test("each caller gets the instructions, resources and prompts of only the servers that it may use", async () => {
  const rules = {
    facts: { role: { type: "string", from: "attributes.role", default: "" } },
    rules: [rule("acme/staff-only", "admission", all(is("tool.server", "b"), is("role", "staff", "notEqual")), "deny")],
  };
  const callers = { guest: {}, staff: { attributes: { role: "staff" } } };
  const { join } = await httpGateway({
    servers: { a: library("a"), b: library("b") },
    rules,
    callers,
    toggles: { values },
  });
  await (await join({ token: "staff" })).listed();
  for (const era of ERAS) {
    const [guest, staff] = await Promise.all(
      ["guest", "staff"].map(async (token) => (await join({ token, era })).client),
    );
    expect(guest.getInstructions()).toBe('# Instructions of the server "a"\nAsk a first.');
    expect(staff.getInstructions()).toContain("Ask b first.");
    expect([(await urisOf(guest)).length, (await urisOf(staff)).length]).toEqual([4, 8]);
    expect(await promptsOf(guest)).toEqual(["a__fire", "a__review"]);
    await expect(read(guest, "specplan://b/docs://site/intro")).rejects.toMatchObject({ code: -32602 });
    await expect(guest.getPrompt({ name: "b__review" })).rejects.toMatchObject({ code: -32602 });
  }
});
