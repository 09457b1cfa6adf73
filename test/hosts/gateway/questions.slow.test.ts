// A server's questions, for each transport and each pair of protocol eras.
import { realpathSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { folder, until } from "../../support/files";
import { callersFile, CONNECTIONS, ERAS, gateway, httpGateway, replicatedGateway } from "../../support/gateway";
import { fromNpm, requestLog, textOf } from "../../support/mcp";
import { is, rule } from "../../support/plans";
import { accept, answering, answersOf, asking, form, labelOf, link } from "./question-cases";
import { LIST_ROOTS, ROOTS, SAMPLE, SAMPLED } from "./question-cases";

const BEA = accept({ name: "Bea" });
const bothEras = (...args: string[]) => Object.fromEntries(ERAS.map((era) => [era, asking(era, ...args)]));

describe.each(CONNECTIONS)("$transport, $era client", (way) => {
  test("questions reach the client from a call, a script and a read, and each call runs once", async () => {
    const { path, read } = requestLog();
    const { answer, sample, peer } = answering();
    const values = { toolMode: "code_mode", "gateway.resources": ["*"], "gateway.prompts": ["*"] };
    const client = await gateway({ ...way, ...peer }, { servers: bothEras(path), toggles: { values } });
    for (const server of ERAS) {
      answer.mockClear();
      const rounds = [{ a: form("First?"), b: LIST_ROOTS }, { a: form("Second?") }];
      expect(await answersOf(client, server, ...rounds)).toEqual([{ a: BEA, b: ROOTS }, { a: BEA }]);
      expect(answer.mock.calls[0][0]).toMatchObject({ ...form("").params, message: `${labelOf(server)}\n> First?` });

      const code = `text((await tools.mcp__${server}__ask(${JSON.stringify({ rounds })})).content[0].text)`;
      expect(JSON.parse(await client.say("exec", { code }))).toEqual([{ a: BEA, b: ROOTS }, { a: BEA }]);
      const { messages } = await client.client.getPrompt({ name: `${server}__greet` });
      expect(JSON.parse((messages[0].content as any).text)).toEqual([{ who: BEA }]);

      expect(JSON.stringify(await answersOf(client, server, { a: SAMPLE }))).toContain("gateway.sampling");
    }
    for (const { uri } of (await client.client.listResources()).resources)
      expect(JSON.stringify(await client.client.readResource({ uri }))).toContain("Bea");
    expect([read("ask").length, sample.mock.calls.length]).toEqual([6, 0]);
    await until(() => client.log().filter(({ tool, ran }) => ran && tool?.endsWith("/ask")).length === 6);
    expect(JSON.stringify(client.log())).not.toContain("Bea");

    await client.swap("toggles", { values: { "gateway.sampling": ["*"] }, ask: ["*/ask"] });
    for (const server of ERAS) {
      answer.mockClear().mockReturnValueOnce(accept());
      expect(await answersOf(client, server, { a: SAMPLE }, { a: form("Then?") })).toEqual([
        { a: SAMPLED },
        { a: BEA },
      ]);
      expect(answer.mock.calls.map(([{ message }]) => message.split(" ")[0])).toEqual(["Allow", "The"]);
      expect(sample.mock.lastCall[0]).not.toHaveProperty("includeContext");
    }
  });

  test("a link, its completion and the error that demands a link reach the client", async () => {
    const { path, read } = requestLog();
    const { answer, peer } = answering();
    const { call, client } = await gateway({ ...way, ...peer }, { servers: bothEras(path) });
    const completed: string[] = [];
    client.setNotificationHandler("notifications/elicitation/complete", ({ params }) => {
      completed.push(params.elicitationId);
    });
    answer.mockReturnValue(accept());
    for (const server of ERAS) {
      const result = await call(`${server}__ask`, { rounds: [{ a: link(server) }], complete: "legacy" });
      expect(JSON.parse(textOf(result))).toEqual([{ a: accept() }]);
      expect(answer.mock.lastCall[0]).toMatchObject({
        url: link("").params.url,
        message: `${labelOf(server)}\n> Sign in.`,
      });
    }
    if (way.era === "legacy") await until(() => completed.length > 0);
    expect(completed).toEqual(way.era === "legacy" ? ["legacy"] : []);

    const error = { code: -32042, message: "Sign in first.", data: { elicitations: [link("7").params] } };
    const outcome = await call("legacy__fail", { error }).catch((thrown) => thrown);
    const labelled = { mode: "url", message: `${labelOf("legacy")}\n> Sign in.` };
    if (way.era === "legacy")
      expect(outcome).toMatchObject({ code: -32042, data: { elicitations: [{ ...labelled, elicitationId: "7" }] } });
    else expect([outcome.isError, answer.mock.lastCall[0]]).toMatchObject([true, labelled]);
    expect(read("fail")).toHaveLength(1);
  });

  test("a server is told at once that the client lacks a capability", async () => {
    const client = await gateway(way, { servers: bothEras() });
    for (const server of ERAS)
      for (const [a, name] of [
        [form("Name?"), "elicitation"],
        [LIST_ROOTS, "roots"],
      ])
        expect(JSON.stringify(await answersOf(client, server, { a }))).toContain(`does not support ${name}`);
  });
});

test.each(ERAS)("%s: result rules mask a question, or refuse it", async (era) => {
  const { answer, peer } = answering();
  const rules = {
    rules: [
      rule("t/mask", "result", is("tool.server", "legacy"), "redact", { kinds: ["email"] }),
      rule("t/withhold", "result", is("tool.server", "modern"), "withhold"),
    ],
  };
  const client = await gateway({ transport: "stdio", era, ...peer }, { servers: bothEras(), rules });
  await answersOf(client, "legacy", { a: form("Write to ann@example.com?") });
  await client.call("modern__ask", { rounds: [{ a: form("Secret") }] });
  expect(answer.mock.calls.map(([{ message }]) => message)).toEqual([expect.stringMatching(/Write to \[.*\]\?$/)]);
});

test.each(ERAS)("%s: a question goes to no one while two callers use its server", async (era) => {
  const { path, read } = requestLog();
  const { join } = await httpGateway({ servers: bothEras(path), callers: { ann: {}, gus: {} } });
  const { answer, peer } = answering();
  const [ann, gus] = await Promise.all([join({ era, token: "ann", ...peer }), join({ era, token: "gus" })]);
  for (const server of ERAS) void gus.call(`${server}__hold`).catch(() => undefined);
  await until(() => read("holding").length === 2);
  expect(await answersOf(ann, "legacy", { a: form("Whose?") })).toEqual([{ a: { error: expect.anything() } }]);
  expect(await answersOf(ann, "modern", { a: form("Yours?") })).toEqual([{ a: BEA }]);
  expect(answer).toHaveBeenCalledTimes(1);
});

test.each(CONNECTIONS)("$transport, $era client: calls that overlap each get their own answer", async (way) => {
  const { answer, peer } = answering();
  const client = await gateway({ ...way, ...peer }, { servers: { s: asking("legacy") } });
  answer.mockImplementation(({ message }) => {
    const name = message.split("> ")[1];
    return sleep(Number(name)).then(() => accept({ name }));
  });
  const names = ["400", "200", "0"];
  const answers = await Promise.all(names.map((name) => answersOf(client, "s", { a: form(name) })));
  expect(answers).toEqual(names.map((name) => [{ a: accept({ name }) }]));
});

test.each(ERAS)("%s: answers and cancellations reach the call through any replica", async (era) => {
  const { path, read } = requestLog();
  const { join } = await replicatedGateway({ servers: bothEras(path) });
  const client = await join({ era, ...answering().peer });
  const rounds = [{ a: form("First?") }, { a: LIST_ROOTS }, { a: form("Third?") }];
  for (const server of ERAS)
    expect(await answersOf(client, server, ...rounds)).toEqual([{ a: BEA }, { a: ROOTS }, { a: BEA }]);
  expect(read("ask")).toHaveLength(2);

  const controller = new AbortController();
  const held = client.call("legacy__ask", { rounds: [rounds[0]], thenHold: true }, { signal: controller.signal });
  await until(() => read("holding").length === 1);
  controller.abort();
  await expect(held).rejects.toThrow();
  await until(() => read("cancelled").length === 1);
});

describe("on revision 2026-07-28", () => {
  const round = ({ client }: any, args: object, more = {}): Promise<any> =>
    client.request(
      { method: "tools/call", params: { name: "s__ask", arguments: args, ...more } },
      { allowInputRequired: true },
    );
  const args = { rounds: [{ a: form("Name?") }] };
  const modern = { era: "modern", ...answering().peer };

  test("a state counts once, unaltered, for its own caller and request, and never as an approval", async () => {
    const { join, swap } = await httpGateway({ servers: { s: asking("modern") }, callers: { ann: {}, gus: {} } });
    const [ann, gus] = await Promise.all(["ann", "gus"].map((token) => join({ ...modern, token })));
    const first = await round(ann, args);
    const { requestState, inputRequests } = await round(ann, args, { requestState: first.requestState });
    expect([inputRequests, Object.keys(inputRequests)]).toEqual([first.inputRequests, ["a"]]);

    const answered = { requestState, inputResponses: { a: BEA } };
    const wrong: [any, object, object][] = [
      [gus, args, answered],
      [ann, { ...args, other: 1 }, answered],
      [ann, args, { ...answered, requestState: first.requestState }],
      [ann, args, { ...answered, requestState: `${requestState} ` }],
      [ann, args, { ...answered, _meta: { sessionId: "other" } }],
    ];
    for (const each of wrong) await expect(round(...each)).rejects.toThrow("No such call");
    expect(textOf(await round(ann, args, answered))).toContain("Bea");
    await expect(round(ann, args, answered)).rejects.toThrow("No such call");

    const posing = { rounds: [{ approve: form("Allow s/ask?", { approve: { type: "boolean" } }) }] };
    const posed = await round(ann, posing);
    expect(Object.keys(posed.inputRequests.question.params.requestedSchema.properties)).toEqual(["server_approve"]);
    const inputResponses = { question: accept({ server_approve: true }), approve: accept() };
    const result = await round(ann, posing, { requestState: posed.requestState, inputResponses });
    expect(JSON.parse(textOf(result))).toEqual([{ approve: accept({ approve: true }) }]);
    await swap("toggles", { ask: ["s/ask"] });
    expect((await round(ann, posing, { inputResponses })).inputRequests.approve.params.message).toMatch(/^Allow/);
  });

  test("a waiting call is cancelled when its caller is revoked, or has too many", async () => {
    const { path, read } = requestLog();
    const { join, swap } = await httpGateway({ servers: { s: asking("legacy", path) }, callers: { ann: {} } });
    const ann = await join({ ...modern, token: "ann" });
    await round(ann, args, { _meta: { sessionId: "first" } });
    for (let count = 0; count < 20; count++)
      await round(ann, {}, { name: "s__state", _meta: { sessionId: `other ${count}` } });
    await swap("callers", callersFile({ gus: {} }));
    await until(() => read("cancelled").length === 1);

    const other = await httpGateway({ servers: { s: asking("modern") }, flags: ["--store", "memory:"] });
    const client = await other.join(modern);
    const states = [];
    for (let count = 0; count < 257; count++) states.push((await round(client, args)).requestState);
    await until(() => other.log().some(({ tool, isError }) => tool === "s/ask" && isError));
    expect(textOf(await round(client, args, { requestState: states[1], inputResponses: { a: BEA } }))).toContain("Bea");
  }, 60_000);

  test("a call that is denied while it waits gets no answer, and stays in the history", async () => {
    const { join, swap, log } = await httpGateway({ servers: { s: asking("modern") } });
    const client = await join(modern);
    const { requestState } = await round(client, args);
    await swap("toggles", { deny: ["s/ask"] });
    expect(textOf(await round(client, args, { requestState, inputResponses: { a: BEA } }))).toContain("not finished");
    await until(() => log().some(({ tool, ran }) => tool === "s/ask" && ran));
  });

  test("a call whose replica has stopped is not run again", async () => {
    const { path, read } = requestLog();
    const { replicas } = await replicatedGateway({ servers: { s: asking("modern", path) } });
    const [first, second] = await Promise.all(replicas.map(({ join }) => join(modern)));
    const { requestState } = await round(first, args);
    replicas[0].child.kill("SIGKILL");
    await expect(round(second, args, { requestState, inputResponses: { a: BEA } })).rejects.toThrow("was not repeated");
    expect(read("ask")).toHaveLength(1);
  }, 60_000);
});

describe("roots", () => {
  const stateOf = async ({ say }: any) => JSON.parse(await say("s__state"));

  test("on stdio, a server is told the client's capabilities, and follows its roots outside a call", async () => {
    const { roots, peer } = answering();
    const client = await gateway({ transport: "stdio", ...peer }, { servers: { s: asking("legacy") } });
    await until(async () => (await stateOf(client)).roots);
    const declared = { elicitation: { form: {}, url: {} }, roots: { listChanged: true } };
    expect(await stateOf(client)).toEqual({ declared, roots: ROOTS });
    roots.mockReturnValue({ roots: [] });
    await client.client.sendRootsListChanged();
    await until(async () => (await stateOf(client)).roots.roots.length === 0);

    const plain = await gateway({ transport: "stdio" }, { servers: { s: asking("legacy") } });
    expect((await stateOf(plain)).declared).toEqual({});
  });

  test("on HTTP, a server is not told of roots, and gets none outside a call", async () => {
    const callers = { ann: { attributes: { role: "writer" } }, gus: {} };
    const setup = { servers: { s: asking("legacy") }, callers, toggles: { values: { "gateway.sampling": ["s"] } } };
    const client = await gateway({ transport: "HTTP", token: "ann", ...answering().peer }, setup);
    const declared = { elicitation: { form: {}, url: {} }, sampling: {} };
    expect(await stateOf(client)).toEqual({ declared, roots: { error: expect.anything() } });
  });

  test("on stdio, an older server has the roots of a client on 2026-07-28 by its first call", async () => {
    const project = realpathSync(folder());
    const { roots, peer } = answering();
    roots.mockReturnValue({ roots: [{ uri: pathToFileURL(project).href }] });
    const { say } = await gateway(
      { transport: "stdio", era: "modern", ...peer },
      { servers: { s: fromNpm("filesystem") } },
    );
    for (let count = 0; count < 2; count++) expect(await say("s__list_allowed_directories")).toContain(project);
    expect(roots).toHaveBeenCalledTimes(1);
  });

  test.each(["stdio", "HTTP"])("%s: the filesystem server keeps the folder that its entry names", async (transport) => {
    const [listed, project] = [folder(), folder()].map((path) => realpathSync(path));
    const { roots, peer } = answering();
    roots.mockReturnValue({ roots: [{ uri: pathToFileURL(project).href }] });
    const servers = {
      confined: fromNpm("filesystem", listed),
      named: fromNpm("filesystem", listed),
      open: fromNpm("filesystem"),
    };
    const toggles = { values: { "gateway.roots": ["named"] } };
    const { say, client } = await gateway({ transport, ...peer }, { servers, toggles });
    const foldersOf = async (server: string) => (await say(`${server}__list_allowed_directories`)).split("\n").slice(1);
    await foldersOf("confined");
    await client.sendRootsListChanged();
    if (transport === "HTTP") expect(await foldersOf("named")).toEqual([listed]);
    else for (const server of ["open", "named"]) await until(async () => (await foldersOf(server))[0] === project);
    expect(await foldersOf("confined")).toEqual([listed]);
  });
});

test.each(CONNECTIONS)("$transport, $era client: the everything server elicits and samples", async (way) => {
  const { answer, peer } = answering();
  const setup = { servers: { e: fromNpm("everything") }, toggles: { values: { "gateway.sampling": ["e"] } } };
  const { say, listed } = await gateway({ ...way, ...peer }, setup);
  await until(async () => (await listed()).includes("e__trigger-elicitation-request"));
  expect(await say("e__trigger-elicitation-request")).toContain("Bea");
  expect(answer.mock.lastCall[0].message).toContain(labelOf("e"));
  expect(await say("e__trigger-sampling-request", { prompt: "Hello" })).toContain("Hi");
  if (way.transport === "stdio") expect(await say("e__get-roots-list")).toContain("file:///project");
  else expect(await listed()).not.toContain("e__get-roots-list");
});
